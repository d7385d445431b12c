"""Every notebook runs in a real kernel, and finds what its data were simulated from."""

import json
import re
import runpy
from pathlib import Path

import nbformat
import pytest

FOLDER = Path(__file__).resolve().parents[1] / "notebooks"
execute = runpy.run_path(str(FOLDER / "refresh.py"))["execute"]

# Fits that would take minutes to converge are cut short, and their notebooks must then say so.
SHORT = """
import functools, ppl_lang
ppl_lang.fit = functools.partial(ppl_lang.fit, chains=1, draws=300)
"""
NOT_CONVERGED = "NOT CONVERGED: do not rely on these figures."


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def text_of(notebook):
    return "\n".join(
        each.get("text") or each.data.get("text/html") or each.data["text/plain"]
        for each in outputs(notebook)
    )


def pictures(notebook):
    kinds = {"image/png", "image/svg+xml"}
    return sum(bool(kinds & each.get("data", {}).keys()) for each in outputs(notebook))


@pytest.fixture
def ran(tmp_path, monkeypatch):
    """Gives the text that a notebook shows, and then the value of an expression in its kernel."""
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))

    def ran(name, figures, expression, first=""):
        notebook = nbformat.read(FOLDER / name, as_version=4)
        last = f"import json; print(json.dumps({expression}))"
        before, after = map(nbformat.v4.new_code_cell, (first, last))
        notebook.cells = [before, *notebook.cells, after]
        execute(notebook, tmp_path)
        value = json.loads("".join(each.text for each in notebook.cells.pop().outputs))
        assert pictures(notebook) == figures
        assert not [each for each in outputs(notebook) if each.get("name") == "stderr"]
        return text_of(notebook), value

    return ran


def covers(estimate, truth):
    return abs(estimate["mean"] - truth) < 3.5 * estimate["sd"]


def test_dating(ran, tmp_path):
    text, root = ran("1-dating.ipynb", 3, 'run.summary["parameters"]["root_age"]')
    assert "12 languages by 600 binary traits" in text
    assert "Converged." in text
    assert f"{root['mean']:,.0f} (" in text
    assert covers(root, 6000)
    assert root["sd"] < 1500
    (figure,) = tmp_path.glob("run-*/tree.pdf")
    assert figure.read_bytes().startswith(b"%PDF")


def test_homoplasy_and_contact(ran):
    text, contacts = ran("2-homoplasy-and-contact.ipynb", 3, 'run.summary["contacts"]', SHORT)
    assert NOT_CONVERGED in text
    assert re.search(r"In conflict: meaning\d+", text)
    sides = [({*each["a"]}, {*each["b"]}, each["probability"]) for each in contacts]
    lenders = {"Heron", "Finch"}
    assert sum(p for a, b, p in sides if {"Lark"} in (a, b) and a | b <= {"Lark", *lenders}) > 0.5


def test_your_own_model(ran):
    text, found = ran("3-your-own-model.ipynb", 1, 'run.summary["parameters"]')
    assert "Converged." in text
    assert "The punctuated model" in text
    assert covers(found["root_age"], 6000)
    assert covers(found["burst_years"], 0)
    assert found["burst_years"]["hpd95"][1] < 900


def test_sensitivity(ran):
    text, result = ran("4-sensitivity.ipynb", 1, "result")
    assert result["derivatives"][0]["sentence"] in text
    mild, drastic = result["what_if"]
    assert mild["mean"] < result["mean"]
    assert f"If max_root_age=7000: {mild['mean']:.0f} (" in text
    assert f"If {drastic['change']}: the draws cannot tell" in text


def test_departures(ran):
    asked = """[
        outcomes[0].run.summary["parameters"],
        *((each.run.tables[0].coded.cells == 1).mean() for each in outcomes),
    ]"""
    text, (control, inherited, with_loans) = ran("5-departures.ipynb", 2, asked, SHORT)
    assert "within the model: NOT CONVERGED" in text
    assert "global, b = 0.5: NOT CONVERGED" in text
    assert int(re.search(r"(\d+) of 10 clades found", text)[1]) >= 8
    assert covers(control["root_age"], 6000)
    assert covers(control["death_rate"], 2.23e-4)
    # Loans spread each trait over more languages.
    assert with_loans > inherited


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.ipynb")), ids=lambda path: path.stem)
def test_what_is_stored_is_small_and_converged_and_its_links_hold(path):
    notebook = nbformat.read(path, as_version=4)
    assert f'ran("{path.name}"' in Path(__file__).read_text(encoding="utf-8")
    assert path.stat().st_size < 250_000
    text = text_of(notebook)
    assert "converged" in text.lower()
    assert "not converged" not in text.lower()
    assert not re.search(r"(?<![\w<./])/\w+/", text), "an output has a path in it"
    prose = " ".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    for file, heading in re.findall(r"\]\(([^)#]+)#?([^)]*)\)", prose):
        titles = re.findall(r"(?m)^#+ (.*)", (FOLDER / file).read_text(encoding="utf-8"))
        assert heading in ["", *(title.lower().replace(" ", "-") for title in titles)]
