"""Bad input gets exit status 2 and one message, and leaves nothing behind."""

import pytest

import ppl_lang

HEADER = "name,kind,min,max,taxa\n"
FILES = {
    "nested.csv": HEADER + "inner,clade,3000,,Alder Birch\nbystander,clade,,,Elm Fir\n"
    "outer,clade,,2000,Alder Birch Cedar\n",
    "overlap.csv": HEADER + "one,clade,,,Alder Birch\nother,clade,,,Birch Cedar\n",
    "typo.csv": HEADER + "pair,clade,,,Alder Brich\n",
    "typo.toml": "chain = 2\n",
    "broken.toml": "chains = \n",
    "list.json": "[1]",
    "partial.json": '{"observed_fraction": {"Alder": 1}}',
    "tree.nwk": "(((((((((((Alder:1,Birch:1):1,Cedar:1):1,Elm:1):1,Fir:1):1,Hazel:1):1,Juniper:1)"
    ":1,Larch:1):1,Maple:1):1,Oak[&catastrophes=1]:1):1,Rowan:1):1,Yew:1);",
}


@pytest.fixture
def refusal(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        (tmp_path / name).write_text(text)

    def refuse(*arguments):
        before = set(tmp_path.rglob("*"))
        outcome = command(*arguments, "--json")
        assert (outcome.status, outcome.out) == (2, "")
        assert set(tmp_path.rglob("*")) == before
        (message,) = outcome.err.splitlines()
        assert "bystander" not in message
        return message

    return refuse


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--calibrations nested.csv", ["cannot all hold", "inner", "outer"]),
        ("--calibrations overlap.csv", ["one", "other", "overlap"]),
        ("--max-root-age 2100", ["highland", "max_root_age"]),
        ("--set root_age=2100", ["highland", "root_age"]),
        ("--calibrations typo.csv", ["typo.csv", "line 2", "did you mean 'Birch'"]),
        ("--calibrations absent.csv", ["absent.csv"]),
        ("--exclude Juniperus", ["did you mean 'Juniper'"]),
        ("--set deathrate=1e-4", ["'death_rate'"]),
        ("--set death_rate", ["NAME=VALUE"]),
        ("--set death_rate=fast", ["'fast'"]),
        ("--set death_rate=nan", ["'nan'"]),
        ("--set death_rate=-1", ["death_rate cannot be -1"]),
        ("--no-catastrophes --set catastrophe_strength=0.3", ["'catastrophe_strength'"]),
        ("--parameters list.json", ["list.json", "object"]),
        ("--parameters partial.json", ["observed_fraction", "Birch"]),
        ("--config typo.toml", ["did you mean 'chains'"]),
        ("--config broken.toml", ["broken.toml", "line 1"]),
        ("--config absent.toml", ["absent.toml"]),
        ("--min-present 13", ["No trait"]),
        ("--chains 0", ["chains"]),
        ("--model dolo", ["'dolo'", "dollo"]),
    ],
)
def test_fit_refuses_before_it_samples(refusal, example, options, words):
    message = refusal("fit", example, "--out", "runs/first", *options.split())
    assert all(word in message for word in words), message


def test_a_model_that_gives_the_data_no_chance_leaves_no_folder(command, write_nexus, tmp_path):
    """This is found only after the folder is claimed."""
    data = write_nexus(tmp_path / "data.nex", {"A": "11?", "B": "101", "C": "011"})
    options = "--no-catastrophes", "--set", "observed_fraction=1"
    outcome = command("fit", data, "--out", tmp_path / "runs" / "first", *options)
    assert outcome.status == 2
    assert "fixed parameters" in outcome.err.splitlines()[-1]
    assert list(tmp_path.iterdir()) == [data]


@pytest.mark.parametrize("out", [".", "tree.nwk", "tree.nwk/run"])
def test_fit_writes_over_nothing(refusal, example, out):
    assert out in refusal("fit", example, "--out", out)


def test_data_that_are_absent_or_too_few(refusal, write_nexus, tmp_path):
    assert "absent.nex" in refusal("fit", "absent.nex", "--out", "run")
    pair = write_nexus(tmp_path / "pair.nex", {"A": "11", "B": "11"})
    assert "three languages" in refusal("fit", pair, "--out", "run")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--set catastrophe_strength=0.3", "--set death_rate=VALUE"),
        ("--set death_rate=1e-4", "--set catastrophe_strength=VALUE"),
        ("--set death_rate=1e-4 --no-catastrophes", "the tree has catastrophes"),
    ],
)
def test_loglik_guesses_no_rate(refusal, example, options, words):
    assert words in refusal("loglik", example, "--tree", "tree.nwk", *options.split())


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "not a run"),
        ({"run.toml": "format_version = 1"}, "no draws yet"),
        ({"run.toml": "format_version = 1", "summary.json": "{"}, "cannot be read"),
        ({"run.toml": "format_version = 99", "summary.json": "{}"}, "newer ppl-lang"),
    ],
)
def test_summary_of_what_is_not_a_finished_run(refusal, tmp_path, files, words):
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert words in refusal("summary", ".")


@pytest.mark.parametrize("arguments", [[], ["--out", "run", "--missing", "guess"]])
def test_bad_usage(command, example, arguments):
    outcome = command("fit", example, *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert outcome.err.count("Error") == 1


def test_python_callers_get_the_nearest_option(example):
    with pytest.raises(ppl_lang.InputError, match="did you mean 'max_minutes'"):
        ppl_lang.fit(example, max_minute=1)
