"""`check` and `convert` as commands."""

import json
import subprocess
import sys

import pytest
from typer.testing import CliRunner

import ppl_lang
from ppl_lang.cli import app
from ppl_lang.data import InputError, read

NEXUS = """begin data; dimensions nchar=5; charlabels a_1 a_2 b_1 b_2 c_1; matrix
A 10101
B 10101
C 01011
D 0101?
E 00???
; end; begin clades; clade name=ab rootmin=1.5 rootmax=2.5 taxa=A B; end;
"""


def test_check_reports_sizes_coverage_and_doubts(saved):
    arguments = ["check", str(saved(NEXUS)), "--prior-draws", "0"]
    result = json.loads(CliRunner().invoke(app, [*arguments, "--json"]).stdout)
    counts = [result[key] for key in ("characters", "meanings", "kept", "present", "missing")]
    assert (counts, result["duplicates"]) == ([5, 3, 5, 11, 4], [["A", "B"]])
    assert list(result["coverage"].values()) == pytest.approx([1, 1, 1, 2 / 3, 1 / 3])
    for doubt in (
        "may be duplicates: A, B",
        "under half of the data: E (33%)",
        "coded 0 for every class of a meaning: E (1)",
        "Only 0 of 5 traits are present in a single language",
        "a mean under 15 years: ab",
    ):
        assert any(doubt in warning for warning in result["warnings"])
    text = CliRunner().invoke(app, arguments).stdout
    assert "33% E" in text
    assert "1.5 to 2.5" in text


def test_selection_by_name(saved, tmp_path):
    out = tmp_path / "out.tsv"
    choices = "--language A --language B --language E --exclude-meaning c --all-zero missing"
    CliRunner().invoke(app, ["convert", str(saved(NEXUS)), str(out), *choices.split()])
    assert read(out).traits().cells.tolist() == [[1, 0, 1, 0], [1, 0, 1, 0], [-1] * 4]
    assert (tmp_path / "out-calibrations.tsv").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"meaning": ["aa"]}, "no meaning is called 'aa'; did you mean 'a'"),
        ({"meaning": "a", "exclude_character": "#1:2"}, "every character is excluded"),
        ({"loans": "keep"}, "--loans is for wordlists, and this is a NEXUS matrix"),
    ],
)
def test_faulty_choices_are_named(saved, options, message):
    with pytest.raises(InputError, match=message):
        ppl_lang.check(saved(NEXUS), **options)


def test_convert_needs_no_jax(saved, tmp_path):
    call = f"ppl_lang.convert({str(saved(NEXUS))!r}, {str(tmp_path / 'a.nex')!r})"
    script = f"import sys, ppl_lang.cli; {call}; assert 'jax' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
