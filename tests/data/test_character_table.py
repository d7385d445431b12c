from dataclasses import astuple

import pytest

from ppl_lang.data import InputError, read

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
        ("id,", "language,", "line 1: .* one row for each character"),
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


def test_notes_name_a_doubtful_column_and_the_recoding(saved):
    doubt, recoding = read(saved("id,A,B,Checked\nx,1,1,yes\ny,2,3,\n")).notes
    assert doubt.endswith("share no state with any other: Checked.")
    assert "each state as one trait" in recoding


def test_a_binary_table_stays_as_written(saved):
    traits = read(saved("id,A,B\nx,0,1\ny,1,1\nz,?,0\n")).traits()
    assert traits.cells.tolist() == [[0, 1, -1], [1, 1, 0]]


def test_exclusion_drops_unseen_states_unless_they_are_homoplastic(saved):
    characters = read(saved(CLEAN)).without(["Old_Irish"]).characters()
    assert characters.states == (("1", "2"), ("3",), ("0", "2"))
    assert characters.homoplastic == ((), None, (0,))
