"""Options, seen through `check` and `loglik`, which need no sampling."""

import json
import subprocess
import sys
from math import exp

import pytest

import ppl_lang

ROWS = {"A": "1101?0", "B": "110010", "C": "0?1110", "D": "001?01"}


@pytest.fixture
def data(write_nexus, tmp_path):
    return write_nexus(tmp_path / "data.nex", ROWS)


@pytest.fixture
def tree(tmp_path):
    (tmp_path / "tree.nwk").write_text("((A:500,B:500):700,(C:900,D:900):300);")
    return tmp_path / "tree.nwk"


@pytest.mark.parametrize("index", [2, 7, 23])
def test_loglik_gives_the_reference_values(command, shared, write_nexus, tmp_path, index):
    case = json.loads((shared / "reference" / "dollo.json").read_text())[index]
    data = write_nexus(tmp_path / "data.nex", dict(zip(case["taxa"], case["matrix"], strict=True)))
    tree, parameters = tmp_path / "tree.nwk", tmp_path / "parameters.json"
    tree.write_text(case["newick"])
    parameters.write_text(json.dumps(case["parameters"], sort_keys=True))
    options = "--tree", tree, "--parameters", parameters, "--min-present", case["min_present"]
    found = command("loglik", data, *options, "--json").json
    for name in "log_likelihood", "per_character":
        assert found[name] == pytest.approx(case[name], abs=1e-9, rel=0)


def test_check_counts_the_cells_as_written(command, data):
    found = command("check", data, "--json").json
    assert found == ppl_lang.check(data)
    counts = {"characters": 6, "kept": 5, "present": 11, "missing": 3, "calibrations": 0}
    assert {name: found[name] for name in counts} == counts
    assert found["taxa"] == list(ROWS)


def test_exclusion_comes_before_registration(command, data):
    found = command("check", data, "--exclude", "A", "--json").json
    assert (found["taxa"], found["kept"]) == (["B", "C", "D"], 2)


def test_the_three_readings_of_a_missing_cell(data, tree, write_nexus, tmp_path):
    def chances(rows, **options):
        path = write_nexus(tmp_path / "variant.nex", rows)
        return ppl_lang.loglik(path, tree, set={"death_rate": 3e-4}, **options)["per_character"]

    as_zero = {name: row.replace("?", "0") for name, row in ROWS.items()}
    as_one = {name: row.replace("?", "1") for name, row in ROWS.items()}
    absent, present = chances(as_zero), chances(as_one)
    assert chances(ROWS, missing="absent") == pytest.approx(absent)
    summed = chances(ROWS, missing="ignore")
    for trait in 1, 3, 4:
        assert exp(summed[trait]) == pytest.approx(exp(absent[trait]) + exp(present[trait]))
    assert chances(ROWS) != pytest.approx(summed)


def test_an_impossible_character_is_null(command, data, tmp_path):
    """With no time between them, A and B cannot differ."""
    (tmp_path / "tree.nwk").write_text("((A:0,B:0):1200,(C:900,D:900):300);")
    options = "--tree", tmp_path / "tree.nwk", "--set", "death_rate=3e-4", "--json"
    found = command("loglik", data, *options).json
    assert found["log_likelihood"] is None
    assert [value is None for value in found["per_character"]] == [False] * 3 + [True, False]


@pytest.mark.parametrize(
    "flags",
    [
        ["--set", "death_rate=3e-4"],
        ["--parameters", "right.json"],
        ["--parameters", "wrong.json", "--set", "death_rate=3e-4"],
    ],
)
def test_flags_win_over_the_config_file(command, data, tree, tmp_path, monkeypatch, flags):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "right.json").write_text('{"death_rate": 3e-4}')
    (tmp_path / "wrong.json").write_text('{"death_rate": 1e-3}')
    (tmp_path / "c.toml").write_text(
        "chains = 2\nset = {death_rate = 1e-3, observed_fraction = 0.5}"
    )
    found = command("loglik", data, "--tree", tree, "--config", "c.toml", *flags, "--json").json
    assert found == ppl_lang.loglik(data, tree, set={"death_rate": 3e-4, "observed_fraction": 0.5})


def test_paths_in_a_config_file_are_relative_to_it(data, tmp_path):
    (tmp_path / "ages.csv").write_text("name,kind,min,max,taxa\npair,clade,400,600,A B\n")
    (tmp_path / "options.toml").write_text('calibrations = "ages.csv"\nmin-present = 1\n')
    found = ppl_lang.check(data, config=tmp_path / "options.toml")
    assert (found["calibrations"], found["kept"]) == (1, 6)
    assert not any("years" in each or "priors" in each for each in found["warnings"])


@pytest.mark.parametrize(
    ("row", "warning"),
    [
        ("pair,clade,,,A B", "years cannot be known"),
        ("pair,clade,400,,A B", "from above"),
        ("pair,clade,,600,A B", "from below"),
    ],
)
def test_calibrations_that_cannot_set_the_clock(data, tmp_path, row, warning):
    (tmp_path / "ages.csv").write_text(f"name,kind,min,max,taxa\n{row}\n")
    found = ppl_lang.check(data, calibrations=tmp_path / "ages.csv")
    assert any(warning in each for each in found["warnings"])


@pytest.mark.parametrize("arguments", [["--help"], ["fit", "--help"]])
def test_help_does_not_import_jax(arguments):
    script = "from ppl_lang.cli import main; main()"
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", script, *arguments],
        capture_output=True,
        text=True,
        check=True,
    )
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "Usage" in process.stdout
    assert "typer" in imported
    assert "jax" not in imported
