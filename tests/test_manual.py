"""The manual, checked against the program.

Each page's fenced blocks are taken in order, in a folder that has the bundled data and `run`, the
one real fit. A block is saved as a file if the text before it ends with "`name.ext`:".

Run in full:
    the `fit` that makes `run`; all Python; BEAST's tools; every command that is not named below.
Run with fewer draws:
    the commands in `SHORTENED`.
Run up to the first draw:
    every other `fit`, and `cross-validate`. The real command parses and validates the options,
    reads the data and calibrations, and traces the model and any moves. A copy of `run` then stands
    in for the fit's result. No GPU is sought, and no cluster.
Only looked up:
    `make`'s targets, `pip`'s extras, and the arguments of Dask, Jupyter and the benchmarks.
Read:
    `nexus` blocks, as the calibrations of the bundled matrix. `text` blocks are output.
"""

import inspect
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from contextlib import chdir, suppress
from functools import partial
from importlib import import_module
from pathlib import Path
from unittest.mock import patch

import dendropy
import jax
import numpy as np
import pytest
import typer

import ppl_lang
from ppl_lang import cli, examples
from ppl_lang.api.fit import fit
from ppl_lang.inference.start import start_points

ROOT = Path(__file__).resolve().parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
BLOCK = re.compile(r"(?:`([\w-]+\.\w+)`:\n\n)?^```(\w*)\n(.*?)^```$", re.M | re.S)
BUNDLED = {
    "cognates.nex": examples.COGNATES,
    "characters.csv": examples.CHARACTERS,
    "tree.nex": examples.CHARACTERS_TREE,
}
THE_FIT = ["ppl-lang", "fit", "cognates.nex", "--out", "run"]
SHORTENED = {"check": ["--prior-draws", "0"], "root-ranges": ["--prior-draws", "100"]}
BEAST_TOOLS = "logcombiner", "loganalyser", "treeannotator"


def text_of(page):
    return PAGES[page].read_text(encoding="utf-8")


def prose_of(page):
    return re.sub(r"(?ms)^```.*?^```$", "", text_of(page))


class FirstDraw(Exception):
    """Sampling would begin here."""


def trace_moves(job, *_):
    target = job.study.target
    for move in target.moves:
        (point,) = start_points(target, [np.random.default_rng(0)])
        proposal = jax.eval_shape(move.propose, jax.random.key(0), point)
        assert jax.tree.map(np.shape, proposal) == (jax.tree.map(np.shape, point), ())
    raise FirstDraw


def rehearsed_fit(run, *arguments, out=None, **options):
    stand_ins = {"sample": trace_moves, "best_tree": trace_moves, "find_device": str}
    with patch.multiple("ppl_lang.api.fit", **stand_ins), pytest.raises(FirstDraw):
        fit(*arguments, **options)
    return run._replace(folder=out and shutil.copytree(run.folder, out, dirs_exist_ok=True))


def ppl_lang_command(*arguments):
    with (
        patch.object(sys, "argv", ["ppl-lang", *arguments]),
        patch("ppl_lang.api.cross_validate.workers_for", side_effect=FirstDraw),
        suppress(FirstDraw),
        pytest.raises(SystemExit, check=lambda ending: not ending.code),
    ):
        cli.main()


def output(*arguments):
    done = subprocess.run(arguments, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def shell(words):
    match words:
        case ["ppl-lang", command, *arguments]:
            ppl_lang_command(command, *arguments, *SHORTENED.get(command, []))
        case [tool, *arguments] if tool in BEAST_TOOLS:
            if not shutil.which(tool):
                (pytest.fail if os.environ.get("CI") else pytest.skip)(f"there is no {tool}")
            output(tool, *(x for each in arguments for x in sorted(Path().glob(each)) or [each]))
        case ["make", target]:
            output("make", "--dry-run", "--directory", ROOT, target)
        case ["pip", "install", requirement]:
            project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
            assert requirement in [".", *(f".[{x}]" for x in project["optional-dependencies"])]
        case ["jupyter", "lab", folder]:
            assert any((ROOT / folder).glob("*.ipynb"))
        case ["dask", part, *arguments, "&"]:
            import_module(f"distributed.cli.dask_{part}").main.make_context(part, arguments)
        case ["python", script, *arguments]:
            source = (ROOT / script).read_text(encoding="utf-8")
            assert all(f'"{each}"' in source for each in arguments if each.startswith("--"))
        case _:
            pytest.fail(f"no treatment for {shlex.join(words)}")


def follow(page, run, folder):
    """Do what the page says, and give the names that its Python defines."""
    for name, path in BUNDLED.items():
        shutil.copy(path, folder / name)
    shutil.copytree(run.folder, folder / "run")
    names = {}
    with chdir(folder), patch("ppl_lang.fit", partial(rehearsed_fit, run)):
        for block in BLOCK.finditer(text := text_of(page)):
            file, kind, body = block.groups()
            if file:
                assert file.removesuffix(".py") in text[block.end() :], f"nothing uses {file}"
                Path(file).write_text(body, encoding="utf-8")
            if kind == "python":
                padding = "\n" * text.count("\n", 0, block.start(3))
                exec(compile(padding + body, PAGES[page], "exec"), names)
            elif kind == "sh":
                for line in body.replace("\\\n", "").splitlines():
                    if (words := shlex.split(line, comments=True)) != THE_FIT:
                        shell(words)
            elif kind == "nexus":
                matrix = examples.COGNATES.read_text().partition("BEGIN CLADES")[0]
                Path("calibrated.nex").write_text(matrix + body)
                assert ppl_lang.check("calibrated.nex", prior_draws=0)["calibrations"]
            else:
                assert file or kind == "text", f"no treatment for the block {body!r}"
    return names


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return ppl_lang.fit(examples.COGNATES, out=tmp_path_factory.mktemp("run"), seed=0, workers=1)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(text_of(page)) and page != "files.md"]
)
def test_the_examples_work(page, run, tmp_path):
    follow(page, run, tmp_path)


@pytest.fixture(scope="module")
def elsewhere(run, tmp_path_factory):
    """What the other programs of files.md make of the run: their files, and Python's names."""
    folder = tmp_path_factory.mktemp("elsewhere")
    return folder, follow("files.md", run, folder)


def test_arviz_gives_the_summary_s_figures(run, elsewhere):
    theirs, ours = elsewhere[1]["table"].loc["root_age"], run.summary["parameters"]["root_age"]
    found = theirs[["mean", "hdi95_lb", "hdi95_ub", "ess_bulk", "r_hat"]].tolist()
    assert found == pytest.approx([ours["mean"], *ours["hpd95"], ours["ess"], ours["r_hat"]])


def test_dendropy_gives_the_summary_s_support(run, elsewhere):
    (clade,) = (each for each in run.summary["clades"] if each["taxa"] == ["Elm", "Fir"])
    assert 0.1 < elsewhere[1]["support"] == pytest.approx(clade["probability"])


def test_loganalyser_gives_the_summary_s_figures(run, elsewhere):
    """It prints four decimals, and has one draw fewer."""
    rows = [line.split("\t") for line in (elsewhere[0] / "estimates.txt").read_text().splitlines()]
    table = {row[0]: row[1:] for row in rows}
    for name, ours in run.summary["parameters"].items():
        mean, sd, _, low, high = map(float, table[name][:5])
        expected = ours["mean"], ours["sd"], np.ptp(ours["hpd95"])
        rounding = 1e-4 if mean > 0.01 else 0
        assert (mean, sd, high - low) == pytest.approx(expected, abs=ours["sd"] / 50 + rounding)


def test_treeannotator_gives_the_summary_s_clades(run, elsewhere):
    def inner_nodes(path):
        nodes = dendropy.Tree.get(path=path, schema="nexus").internal_nodes()
        return {tuple(sorted(leaf.taxon.label for leaf in x.leaf_nodes())): x for x in nodes}

    theirs, ours = inner_nodes(elsewhere[0] / "mcc.tree"), inner_nodes(run.folder / "summary.tree")
    assert theirs.keys() == ours.keys()
    for taxa, node in theirs.items():
        assert node.distance_from_tip() == pytest.approx(ours[taxa].distance_from_tip())
    clades = {tuple(each["taxa"]): each for each in run.summary["clades"]}
    for taxa in theirs.keys() - {tuple(sorted(run.summary["taxa"]))}:
        found = [float(theirs[taxa].annotations.get_value(x)) for x in ("posterior", "height")]
        assert found == pytest.approx([clades[taxa]["probability"], clades[taxa]["age"]])


def test_the_api_page_has_every_public_name_and_only_real_arguments():
    _, *parts = re.split(r"(?m)^### `([\w.]+)`$", text_of("api.md"))
    sections = dict(zip(parts[::2], parts[1::2], strict=True))
    setup = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]
    public = {name for name in setup["packages"] if hasattr(import_module(name), "__all__")}
    assert public <= sections.keys()
    for name, section in sections.items():
        module, cells = import_module(name), re.findall(r"(?m)^\| (`.*?) \|", section)
        entries = dict(re.findall(r"`(\w+)(?:\((.*?)\))?`", " ".join(cells)))
        assert entries.keys() == set(getattr(module, "__all__", entries)), name
        for entry, arguments in entries.items():
            thing = getattr(module, entry)
            real = inspect.signature(thing).parameters if arguments else ()
            assert set(re.findall(r"\w+", arguments)) <= set(real), entry


def test_the_manual_has_every_command_and_flag_and_no_other():
    commands = typer.main.get_command(cli.app).commands
    options = [option for command in commands.values() for option in command.params]
    spellings = [{*each.opts, *each.secondary_opts} for each in options if each.opts[0][0] == "-"]
    manual = " ".join(map(text_of, PAGES))
    flags = set(re.findall(r"(?<![\w-])--[a-z][\w-]*", manual))
    assert [each for each in spellings if not each & flags] == []
    assert [name for name in commands if f"ppl-lang {name} " not in manual] == []
    # Another program's flags follow its name inside the quotes, but for one benchmark's.
    quoted = set(re.findall(r"`(--[a-z][a-z-]*)", manual))
    assert quoted - set().union(*spellings) <= {"--help", "--only"}


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(path.name))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def links(page):
    found = re.findall(r"\]\((.*?)\)", prose_of(page))
    for file, _, anchor in (each.partition("#") for each in found if "://" not in each):
        yield (PAGES[page].parent / (file or page)).resolve(), anchor


@pytest.mark.parametrize("page", PAGES)
def test_links_and_paths_lead_somewhere(page):
    for path, anchor in links(page):
        assert path.exists()
        assert not anchor or anchor in anchors(path)
    folders = "benchmarks|docs|inference|models|notebooks|ppl_lang|tests|verification"
    for path in re.findall(rf"`((?:{folders})/[\w./-]*)", prose_of(page)):
        assert (ROOT / path).exists()


def test_the_readme_leads_to_every_page_and_notebook():
    everything = {*PAGES.values(), *(ROOT / "notebooks").glob("*.ipynb")} - {PAGES["README.md"]}
    assert everything <= {path for path, _ in links("README.md")}


def test_the_architecture_page_has_every_package():
    packages = [path.parent.relative_to(ROOT) for path in ROOT.glob("ppl_lang/*/__init__.py")]
    assert [x for x in packages if f"`{x.as_posix()}/`" not in text_of("architecture.md")] == []
