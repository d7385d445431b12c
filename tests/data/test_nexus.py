from math import inf

import numpy as np
import pytest

from ppl_lang.data import Calibration, InputError, read

ROWS = "Old 110?0\nEast 10110\nWest 1-101\n"
CLEAN = f"""#NEXUS
BEGIN DATA;
DIMENSIONS NTAX=3 NCHAR=5;
FORMAT SYMBOLS="01";
MATRIX
{ROWS};
END;
BEGIN CLADES;
CLADE NAME=old ROOTMIN=900 ROOTMAX=1100 TAXA=Old;
CLADE NAME=new ORIGINATEMIN=1500 ORIGINATEMAX=0 TAXA=East,West;
END;
"""
CELLS = [[1, 1, 0, -1, 0], [1, 0, 1, 1, 0], [1, -1, 1, 0, 1]]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r"),
        ("\n", "\r\n"),
        ("#NEXUS", "\ufeff#nexus from Kitchen's '09 paper"),
        ("#NEXUS", "# cite; please\n#NEXUS"),
        ("#NEXUS\n", ""),
        ("\n;\nEND;", "\nend;"),
        ("West;\nEND;", "West;\nEND"),
        ("MATRIX", "matrix [it's; a [nested]\ncomment]"),
        ("East 10110", "'East'[x]1 0 1[y]1 0"),
        ("East 10110", "East\n101\n10"),
        (ROWS, "Old 110\nEast 101\nWest 1-1\n\nEast 10\nOld ?0\nWest 01\n"),
        (f'"01";\nMATRIX\n{ROWS}', '"0 1" matchchar=.;\nMATRIX\nOld 110?0\nEast .011.\nWest .-101'),
        ("ROOTMIN=900 ROOTMAX=1100 TAXA=Old", "taxa = Old rootmax = 1.1e3 rootmin =900"),
        ("East,West", "East  West"),
    ],
)
def test_dialects_read_like_the_clean_file(saved, old, new):
    data = read(saved(CLEAN.replace(old, new)))
    assert data.languages == ("Old", "East", "West")
    assert data.traits().cells.tolist() == CELLS
    assert data.calibrations == (
        Calibration("old", ("Old",), 900, 1100),
        Calibration("new", ("East", "West"), 0, inf, 1500, inf),
    )
    assert data.notes == ()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("NTAX=3", "NTAX=4", "line 5: the matrix has 3 languages, but NTAX is 4"),
        ("NTAX=3", "NTAX=5001", "line 3: 5,001 languages are more than the limit"),
        ("NCHAR=5", "NCHAR=200000000", "line 3: .* limit of 500,000,000 cells"),
        ("10110", "1011", "line 7: 'East' has 4 cells, but NCHAR is 5"),
        ("10110", "10120", "line 7: 'East' has '2' as character 4"),
        ("East 1", "Far East 1", "line 7: .* needs 'quotes'"),
        ("West 1", "East 1", "line 8: the language 'East' appears again"),
        (ROWS, "Old 110\nEast 10\nWest 1-1\nOld ?0\nEast 110\nWest 01\n", "line 7: .* this block"),
        ("FORMAT", "FORMAT TRANSPOSE", "line 4: FORMAT TRANSPOSE is not supported"),
        ("MATRIX", "CHARLABELS a b; MATRIX", "line 5: CHARLABELS has 2 labels"),
        ("MATRIX", "MATRIX [", "line 5: a comment's .* never closed"),
        ("East,West", "East,Wets", "line 13: .*'Wets'; did you mean 'West'"),
        ("ROOTMIN=900", "ROOTMIN=1900", "line 12: .* above its maximum"),
        ("ROOTMIN=900", "ROOTMIN=-900", "line 12: .* never negative"),
        ("ROOTMAX=1100", "ROOTMAX=1,100", "line 12: ROOTMAX takes one value"),
        ("ROOTMIN", "ROTMIN", "line 12: .* did you mean ROOTMIN"),
        ("TAXA=Old;", "TAXA=Old", "line 12: .* is a ';' missing"),
        ("BEGIN CLADES;", "BEGIN CLADES", "line 11: a ';' is missing after BEGIN"),
        ("BEGIN CLADES;", "BEGN CLADES;", "line 12: CLADE stands outside"),
        (",West;\nEND;\n", "", "line 13: the file ends in the middle"),
    ],
)
def test_faults_are_named(saved, old, new, message):
    with pytest.raises(InputError, match=f"input.txt: {message}"):
        read(saved(CLEAN.replace(old, new)))


def test_bytes_that_are_not_utf8_matter_only_in_names(saved):
    assert read(saved(("[thèse]" + CLEAN).encode("latin-1"))).languages[0] == "Old"
    with pytest.raises(InputError, match=r"line 7: 'Mor\?' is not UTF-8"):
        read(saved(CLEAN.replace("East", "Moré").encode("latin-1")))
    with pytest.raises(InputError, match="save it as UTF-8"):
        read(saved(CLEAN.encode("utf-16")))


def test_a_missing_file(tmp_path):
    with pytest.raises(InputError, match=r"absent\.nex: cannot be read"):
        read(tmp_path / "absent.nex")


@pytest.mark.parametrize(
    ("block", "command"),
    [
        ("MRBAYES", "CALIBRATE Old = fixed(9)"),
        ("SETS", "TAXSET x = Old East"),
        ("SETS", "CHARSET x = 1-2"),
        ("SETS", "CHARSET x = 1-3; CHARSET y = 3-5"),
    ],
)
def test_commands_that_are_not_applied_are_named(saved, block, command):
    data = read(saved(CLEAN + f"BEGIN {block}; {command}; END;"))
    assert data.notes == (
        f"These NEXUS commands are not applied: {command.split()[0]!r} in {block}.",
    )
    assert (len(data.calibrations), data.traits().meanings) == (2, None)


BEAST = (
    CLEAN[: CLEAN.index("BEGIN CLADES")]
    + """begin sets; taxset new = East West; taxset 'all three' = 1 - 3; end;
begin assumptions; options scale = years;
calibrate Old = normal(1000,50);
calibrate new = offsetlognormal(1650, 200, 0.9);
calibrate originate(new) = uniform(2000,3000);
end;
"""
)


@pytest.mark.parametrize(("old", "new"), [("", ""), (");", ")"), (");\nc", "),\nC")])
def test_calibrations_as_beast_takes_them(saved, old, new):
    data = read(saved(BEAST.replace(old, new)))
    assert data.calibrations == (
        Calibration("new", ("East", "West"), 0, inf, 2000, 3000, "offsetlognormal(1650, 200, 0.9)"),
        Calibration("all three", ("Old", "East", "West")),
        Calibration("Old", ("Old",), density="normal(1000, 50)"),
    )
    assert data.notes == ()


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ate Old", "ate Olde", "line 13: .* did you mean 'Old'"),
        ("originate(new) = uniform", "new = normal", "line 15: .* its density twice"),
        ("(1000,50)", "1000", "line 13: expected CALIBRATE name"),
        ("1 - 3", "1 - 4", "line 11: 1-4 is not within the 3 languages"),
        ("years", "months", "line 12: .* must be in years"),
    ],
)
def test_faulty_calibrations_are_named(saved, old, new, message):
    with pytest.raises(InputError, match=message):
        read(saved(BEAST.replace(old, new)))


@pytest.mark.parametrize(
    "addition",
    [
        "CHARLABELS a_ascertainment a a b b;",
        "CHARLABELS _ascertainment a_1 a_2 b_1 b_2;",
        "CHARLABELS a_group a_cognate_7 a_lexeme_8 b_cognate_1 b_cognate_2;",
        "END; BEGIN SETS; CHARSET a = 1-3\\2 2; CHARSET both = a 4-.; CHARSET b = 4 - 5; END;",
    ],
)
def test_meanings_beside_an_ascertainment_column(saved, addition):
    text = CLEAN.replace(ROWS + ";", "Old 010??\nEast 00110\nWest 00001;" + addition)
    data = read(saved(text))
    assert data.traits().meanings == tuple("aaabb")
    assert data.with_wordless_missing().traits().cells[2].tolist() == [-1, -1, -1, 0, 1]
    assert data.without_characters(only=["b"]).traits().cells.tolist() == [[-1, -1], [1, 0], [0, 1]]


def test_charsets_too_large_to_be_meanings(saved):
    matrix = f"dimensions nchar=20; matrix\nA {'1' * 20}\nB {'1' * 20};"
    sets = "begin sets; charset words = 1-10; charset sounds = 11-20; end;"
    assert read(saved(f"begin data; {matrix} end; {sets}")).traits().meanings is None


def test_labels_give_meanings(saved):
    labels = "CHARLABELS big_1 big_2 to_go_1 to_go_2 to_go_2; MATRIX"
    data = read(saved(CLEAN.replace("MATRIX", labels)))
    assert data.traits().meanings == ("big", "big", "to_go", "to_go", "to_go")
    assert data.characters().cells == (((0, 1), (0,), (0,)), ((), (0, 1), (0, 2)))


def test_multistate(saved):
    text = """begin data; dimensions nchar=3; format symbols="1~3 a b";
    charstatelabels 1 P1 / no yes, 3 'to go'; matrix
    Ge'ez 1(2,3)a
    Tigre 2{12}A
    Zway ?3b;end;"""
    data = read(saved(text))
    characters = data.characters()
    assert characters.languages == ("Ge'ez", "Tigre", "Zway")
    assert characters.labels == ("P1", "2", "to go")
    assert characters.types == ("phonological", "lexical", "lexical")
    assert characters.cells == (((0,), (1,), ()), ((0, 1), (), (1,)), ((0,), (0,), (1,)))
    assert "Uncertain cells" in data.notes[0]


def test_a_stray_digit_does_not_turn_binary_data_into_cognate_classes(saved):
    data = read(saved(CLEAN.replace('SYMBOLS="01"', "").replace("10110", "10120")))
    with pytest.raises(InputError, match="'East' has 2 for character '4'"):
        data.traits()


def test_registration_and_missing_cells(saved):
    traits = read(saved(CLEAN)).traits()
    kept = traits.registered(2)
    assert (kept.labels, kept.min_present, kept.registered(1).min_present) == (("1", "3"), 2, 2)
    assert np.array_equal(traits.missing_as_absent(), np.maximum(CELLS, 0))


def test_exclusion_and_duplicates(saved):
    data = read(saved(CLEAN.replace("1-101", "10110")))
    assert data.duplicates() == (("East", "West"),)
    rest = data.without(["West"])
    assert (rest.traits().cells.tolist(), rest.duplicates()) == (CELLS[:2], ())
    with pytest.raises(InputError, match="did you mean 'West'"):
        data.without(["west"])
