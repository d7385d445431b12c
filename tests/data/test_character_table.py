from dataclasses import astuple
from datetime import date

import openpyxl
import pytest

from ppl_lang import check
from ppl_lang.data import Coding, InputError, read

CLEAN = """id,type,homoplastic,Old Irish,Moré,West
hand,lexical,none,1,2,1
foot,lexical,,10/2,?,3
P1,phonological,0,1,2,2
"""
EXPECTED = (
    ("Old Irish", "Moré", "West"),
    ("hand", "foot", "P1"),
    ("lexical", "lexical", "phonological"),
    (("1", "2"), ("2", "3", "10"), ("0", "1", "2")),
    (((0,), (1,), (0,)), ((0, 2), (), (1,)), ((1,), (2,), (2,))),
    ((), None, (0,)),
)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (",", ";"),
        (",", "\t"),
        (",", " , "),
        ("\n", ",,\r\n,,,\r\n"),
        ("id,type", "\ufeffCognates, 2024\n\nID,Type"),
        ("lexical,none", "Lexical,None"),
        ("?", ""),
        ("?", "N/A"),
        ("?", "—"),
        ("10/2", '"10, 2"'),
        ("10/2", "10;2"),
        (",1\n", ",1.0\n"),
        (",1\n", ",1.00E+00\n"),
        ("?", "NaN"),
        ("\n", ",Remarks\n"),
    ],
)
def test_spreadsheet_habits_read_like_the_clean_file(saved, old, new):
    assert astuple(read(saved(CLEAN.replace(old, new))).characters()) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("10/2", "10-Feb", "line 3: column 'Old Irish': .* took for a date"),
        ("10/2", "10/2/2024", "line 3: column 'Old Irish': .* took for a date"),
        ("10/2", "10 2", "line 3: column 'Old Irish': '10 2' is not a state"),
        ("10/2", "10,2", "line 3: the row has 7 cells but the header has 6"),
        ("10/2", '"10', "line 3: check the quotation marks"),
        (",?", "", "line 3: the row has 5 cells"),
        ("phonological", "sound", "line 4: the type is 'sound'"),
        ("foot", "hand", "line 3: the id 'hand' is also on line 2"),
        ("West", "Old_Irish", "line 1: the language 'Old_Irish' appears twice"),
        ("Moré", "", "line 2: column 5 holds '2' but has no heading"),
        ("id,", "x,", "found no header row"),
    ],
)
def test_faults_are_named(saved, old, new, message):
    with pytest.raises(InputError, match=f"input.txt: {message}"):
        read(saved(CLEAN.replace(old, new)))


def test_each_state_becomes_a_trait(saved):
    traits = read(saved(CLEAN)).traits()
    assert traits.labels[:5] == ("hand_1", "hand_2", "foot_2", "foot_3", "foot_10")
    assert traits.meanings[:3] == ("hand", "hand", "foot")
    assert traits.cells[:, :5].tolist() == [[1, 0, 1, 0, 1], [0, 1, -1, -1, -1], [1, 0, 0, 1, 0]]


def test_warnings_name_a_doubtful_column_and_the_recoding(saved):
    doubt, _, recoding, *_ = check(saved("id,A,B,Checked\nx,1,1,yes\ny,2,3,\n"))["warnings"]
    assert doubt.endswith("share no state with any other: Checked.")
    assert "each state as one trait" in recoding


def test_a_row_for_each_language(saved):
    data = read(saved("ISO,Family,hand,foot\naal,X,1,10/2\nkbt,X,1,?\n"))
    assert (data.languages, data.coded.labels) == (("aal", "kbt"), ("hand", "foot"))
    assert data.coded.cells == (((0,), (0,)), ((0, 1), ()))
    assert "not used: Family" in data.notes[0]
    with pytest.raises(InputError, match="line 3: the language 'aal' is also on line 2"):
        read(saved("iso,hand,foot\naal,1,2\naal,1,3\n"))


@pytest.mark.parametrize(("synonyms", "states"), [("first", ("3", "10")), ("missing", ("3",))])
def test_synonyms(saved, synonyms, states):
    assert read(saved(CLEAN), Coding(synonyms)).coded.states[1] == states


def test_the_labels_of_a_binary_table_give_meanings(saved):
    traits = read(saved("language,a_1,a_2,b_1\nA,1,0,1\nB,0,1,?\n")).traits()
    assert (traits.meanings, traits.cells.tolist()) == (("a", "a", "b"), [[1, 0, 1], [0, 1, -1]])


def workbook(path, rows, **other_sheets):
    book = openpyxl.Workbook()
    for name, content in {"main": rows, **other_sheets}.items():
        sheet = book.create_sheet(name)
        for row in content:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbook_reads_like_the_clean_file(tmp_path):
    rows = [[int(x) if x.isdigit() else x or None for x in y.split(",")] for y in CLEAN.split("\n")]
    path = workbook(tmp_path / "a.xlsx", [["Cognates"], [], *rows], about=[["By us"]])
    assert astuple(read(path).characters()) == EXPECTED
    workbook(path, rows, old=rows[:2])
    with pytest.raises(InputError, match="'main', 'old' all hold tables; give --sheet"):
        read(path)
    assert read(path, sheet="old").coded.labels == ("hand",)


@pytest.mark.parametrize(
    ("cell", "message"),
    [(date(2024, 8, 13), "line 2: column 'B': .* took for a date"), ("=1+1", "C2 holds a formula")],
)
def test_faults_in_a_workbook(tmp_path, cell, message):
    with pytest.raises(InputError, match=message):
        read(workbook(tmp_path / "a.xlsx", [["id", "A", "B"], ["x", 1, cell]]))


def test_a_file_that_is_no_workbook(tmp_path):
    (tmp_path / "a.xlsx").write_text(CLEAN)
    with pytest.raises(InputError, match="cannot be read as a workbook"):
        read(tmp_path / "a.xlsx")


def test_a_binary_table_stays_as_written(saved):
    traits = read(saved("id,A,B\nx,0,1\ny,1,1\nz,?,0\n")).traits()
    assert traits.cells.tolist() == [[0, 1, -1], [1, 1, 0]]


def test_exclusion_drops_unseen_states_unless_they_are_homoplastic(saved):
    characters = read(saved(CLEAN)).without(["Old_Irish"]).characters()
    assert characters.states == (("1", "2"), ("3",), ("0", "2"))
    assert characters.homoplastic == ((), None, (0,))


def numbered_table(heading):
    rows = (f"{k + 1},m{k},1,{k % 3 + 1},2" for k in range(12))
    return "\n".join([f"{heading},gloss,A,B,C", *rows])


@pytest.mark.parametrize("heading", ["No.", "#", "Nr"])
def test_a_numbering_of_the_rows_is_no_language(saved, heading):
    data = read(saved(numbered_table(heading).replace("\n3,", "\n3.0,")))
    assert data.languages == ("A", "B", "C")
    assert data.notes == (f"These columns are not used: {heading}.",)


def test_a_numbering_is_told_by_its_heading_and_its_cells_together(saved):
    (note,) = read(saved(numbered_table("Swadesh"))).notes
    assert "'Swadesh' is read as a language, but looks like a numbering" in note
    assert read(saved("gloss,no,sv\nhand,1,1\nfoot,1,2\n")).languages == ("no", "sv")


@pytest.mark.parametrize("slip", ["n.d.", "inf", "-2", "l"])
def test_text_among_numbered_classes_is_named(saved, slip):
    data = read(saved(numbered_table("#").replace("m4,1,2", f"m4,1a,{slip}")))
    assert f"a class of its own: {slip!r} (m4, B). Mend" in data.notes[-1]


def test_classes_that_are_all_letters_are_no_slips(saved):
    assert read(saved("gloss,A,B\nhand,a,a\nfoot,b,1\n")).notes == ()


def test_one_error_names_all_the_bad_cells(saved):
    with pytest.raises(InputError, match=r"line 2: column 'B': '2\?' .* '1 2' \(line 3, A\)$"):
        read(saved("gloss,A,B\nhand,1,2?\nfoot,1 2,1\n"))


def test_one_workbook_holds_the_data_and_the_calibrations(tmp_path):
    dates = [["Name", "Kind", "Min", "Max", "Taxa"], ["old", "leaf", 900, 1100, "B"]]
    path = workbook(tmp_path / "a.xlsx", [["gloss", "A", "B"], ["hand", 1, 1]], dates=dates)
    (calibration,) = read(path).with_calibrations(path).calibrations
    assert (calibration.taxa, calibration.min, calibration.max) == (("B",), 900, 1100)


def test_a_heading_between_the_rows_is_no_meaning(saved):
    data = read(saved("gloss,A,B\nhand,1,1\nVERBS,,\ngo,?,?\n"))
    assert data.meanings == ("hand", "go")
    assert data.notes[0].endswith("are skipped: 3.")
