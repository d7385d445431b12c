"""Wordlists, as tables and as CLDF."""

import json
import zipfile
from dataclasses import astuple

import pycldf
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import ppl_lang
from ppl_lang.data import Calibration, Coding, InputError, read

CLEAN = """ID\tDOCULECT\tCONCEPT\tIPA\tCOGID
1\tA\thand\tma\t1
2\tB\thand\tmo\t1
3\tB\thand\tki\t2
4\tC\thand\tke\t2?
5\tD\thand\tma\t-1
6\tA\tfoot\tpa\t3
7\tB\tfoot\tpo\t3
8\tC\tfoot\ttu\t0
"""
DEFAULT = ["1 1/2 2 u1", "3 3 ? ?"]


def shown(data):
    characters = data.characters()
    rows = (characters.character(i).cells for i in range(len(characters.labels)))
    return [" ".join("/".join(cell) or "?" for cell in row) for row in rows]


def as_cldf(folder):
    """The words of CLEAN, written by pycldf."""
    dataset = pycldf.Wordlist.in_dir(folder)
    dataset.add_component("LanguageTable", "distribution", "normalMean", "normalStDev", "Clade")
    dataset.add_component("ParameterTable")
    dataset.add_component("CognateTable", {"name": "Doubt", "datatype": "boolean"})
    dataset.add_component("BorrowingTable")
    rows = [line.split("\t") for line in CLEAN.splitlines()[1:]]
    date = {"distribution": "Normal", "normalMean": 900, "normalStDev": 50}
    clades = {"A": "West;Far West", "B": "West;Far West", "C": "West", "D": "C", "E": "Lost"}
    dataset.write(
        LanguageTable=[
            {"ID": f"0{x}", "Name": x, "Clade": clade} | (date if x == "D" else {})
            for x, clade in clades.items()
        ],
        ParameterTable=[{"ID": x[0], "Name": x} for x in ("hand", "foot")],
        FormTable=[
            {"ID": key, "Language_ID": f"0{language}", "Parameter_ID": meaning[0], "Form": form}
            for key, language, meaning, form, _ in rows
        ],
        CognateTable=[
            {"ID": key, "Form_ID": key, "Cognateset_ID": x.strip("-?"), "Doubt": "?" in x}
            for key, *_, x in rows[:-1]
        ],
        BorrowingTable=[{"ID": "1", "Target_Form_ID": "5"}],
    )
    return folder


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({}, DEFAULT),
        ({"synonyms": "first"}, ["1 1 2 u1", "3 3 ? ?"]),
        ({"synonyms": "missing"}, ["1 ? 2 u1", "3 3 ? ?"]),
        ({"loans": "keep"}, ["1 1/2 2 1", "3 3 ? ?"]),
        ({"loans": "missing"}, ["1 1/2 2 ?", "3 3 ? ?"]),
        ({"uncertain": "unique"}, ["1 1/2 u1 u2", "3 3 ? ?"]),
        ({"uncertain": "missing"}, ["1 1/2 ? u1", "3 3 ? ?"]),
        ({"unjudged": "unique"}, ["1 1/2 2 u1", "3 3 u2 ?"]),
    ],
)
def test_choices_are_made_and_reported(saved, tmp_path, choice, expected):
    for path in saved(CLEAN), as_cldf(tmp_path):
        data = read(path, Coding(**choice))
        assert shown(data) == expected
        for name, value in list(vars(Coding(**choice)).items())[:4]:
            assert sum(": 1; " in x and f"(--{name} {value})" in x for x in data.notes) == 1


def test_every_format_gives_the_same_likelihood(saved, tmp_path):
    (tree := tmp_path / "tree.nwk").write_text("((A:500,B:500):900,(C:700,D:600):700);")
    (nexus := tmp_path / "data.nex").write_text(
        "begin data; dimensions nchar=4; matrix\nD 00?1\nC 01?0\nB 1110\nA 1010\n;end;"
    )
    options = {"set": {"death_rate": 3e-4}, "catastrophes": False, "min_present": 1}
    first, *others = (
        ppl_lang.loglik(path, tree, **options)["log_likelihood"]
        for path in (nexus, saved(CLEAN), as_cldf(tmp_path / "cldf"))
    )
    assert others == pytest.approx([first] * 2, rel=1e-12)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\t", ";"),
        ("\n", "\r\n#\r\n"),
        ("ID\tDOCULECT\tCONCEPT", "\ufeff@by: us\n<json>\n{}\n</json>\nid\tLanguage ID\tMeaning"),
        ("\tki", '\t"ki'),
        ("\tB\t", '\t"B"\t'),
        ("\t1\n", "\t1.0\n"),
        ("0\n", "0\n#9\tC\tfoot\tpu\t3\n#@highlight=TOKENS\n"),
        ("tu\t0", "tu\t?"),
    ],
)
def test_habits_read_like_the_clean_file(saved, old, new):
    clean = astuple(read(saved(CLEAN)).characters())
    assert astuple(read(saved(CLEAN.replace(old, new))).characters()) == clean


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("COGID", "VALUE", "line 1: .* name it with --cognates"),
        ("IPA", "COGID", "line 1: the column 'COGID' appears twice"),
        ("IPA", "LOAN", "line 2: column 'LOAN': 'ma' is neither yes nor no"),
        ("7\tB", "7\tb", "line 8: the language 'b' differs only in .* from 'B' on line 3"),
        ("7\tB", "7\tB.", "line 8: the language 'B.' differs only in"),
        ("\t2?", "\t1 234", "line 5: the class '1 234' is ambiguous"),
        ("DOCULECT", "PLACE", "line 1: the column 'COGID' suggests a row for each word"),
        ("C\tfoot", "C\tFoot", "line 9: the meaning 'Foot' differs only in letter case"),
        ("C\tfoot", "C\t", "line 9: the row has no meaning"),
        ("\t2?", "\t1,234", "line 5: the class '1,234' is ambiguous"),
        ("\t2?", "\t2-Jan", "line 5: .* took for a date"),
    ],
)
def test_faults_are_named(saved, old, new, message):
    with pytest.raises(InputError, match=f"input.txt: {message}"):
        read(saved(CLEAN.replace(old, new)))


def test_a_zero_is_a_class_among_cognates_and_absence_among_values(saved):
    text = "language,meaning,{}\nA,x,0\nB,x,1\nC,x,1\n"
    assert read(saved(text.format("cognate class"))).traits().shape == (3, 2)
    assert read(saved(text.format("value"))).traits().cells.tolist() == [[0], [1], [1]]


def test_too_many_languages(saved):
    rows = "".join(f"L{n},m{n},1\n" for n in range(5001))
    with pytest.raises(InputError, match="5,001 languages are more than the limit"):
        read(saved("language,meaning,cogid\n" + rows))


def test_cldf_dates_stay_beside_a_table_that_does_not_replace_them(tmp_path):
    data = read(as_cldf(tmp_path / "cldf").parent)
    date = Calibration("D", ("D",), density="normal(900, 50)")
    assert data.calibrations == (date,)
    assert "have no data, and are left out: E." in " ".join(data.notes)
    (table := tmp_path / "ages.csv").write_text("name,kind,min,max,taxa\nab,clade,,,A B\n")
    assert data.with_calibrations(table).calibrations[1:] == (date,)
    table.write_text("name,kind,min,max,taxa\nd,leaf,5,6,D\n")
    assert data.with_calibrations(table).calibrations == (Calibration("d", ("D",), 5, 6),)


def test_a_zipped_cldf_table(tmp_path):
    forms = as_cldf(tmp_path) / "forms.csv"
    with zipfile.ZipFile(f"{forms}.zip", "w") as archive:
        archive.write(forms, forms.name)
    forms.unlink()
    assert shown(read(tmp_path)) == DEFAULT


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("forms.csv", "7,0B", "7,B", "forms.csv: line 8: no language has the ID 'B'"),
        ("forms.csv", "7,0B", "6,0B", "forms.csv: line 8: the ID '6' appears twice"),
        ("cognates.csv", "7,7", "7,9", "cognates.csv: line 8: no form has the ID '9'"),
        ("forms.csv", "8,0C", "9,0C,f,x,,,\n8,0C", "forms.csv has 9 rows, but .* declare 8"),
        ("languages.csv", "900", "", "languages.csv: line 5: .* must be normal"),
        ("Wordlist-metadata.json", "[", "", "cannot be read as CLDF metadata"),
    ],
)
def test_faults_in_cldf(tmp_path, name, old, new, message):
    path = as_cldf(tmp_path) / name
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_cldf_structure_data(tmp_path):
    values = [
        ("A", "order", "no order"),
        ("B", "order", "SOV"),
        ("A", "tone", "?"),
        ("B", "tone", "2"),
    ]
    dataset = pycldf.StructureDataset.in_dir(tmp_path / "wals")
    keys = "ID", "Language_ID", "Parameter_ID", "Value"
    dataset.write(ValueTable=[dict(zip(keys, (n, *x), strict=True)) for n, x in enumerate(values)])
    assert shown(read(tmp_path / "wals")) == ["no order SOV", "? 2"]
    assert "are numbered" in ppl_lang.convert(tmp_path / "wals", tmp_path / "a.csv")["warnings"][-1]
    assert shown(read(tmp_path / "a.csv")) == ["2 1", "? 2"]


@settings(max_examples=150)
@given(random=st.randoms(use_true_random=True))
def test_damaged_cldf_gives_data_or_our_error(tmp_path_factory, random):
    folder = tmp_path_factory.getbasetemp() / "cldf"
    path = random.choice(sorted((folder if folder.exists() else as_cldf(folder)).iterdir()))
    clean = path.read_text()
    if path.suffix == ".json":
        metadata = node = json.loads(clean)
        while True:
            key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
            if not (node[key] and isinstance(node[key], dict | list)) or random.random() < 0.1:
                break
            node = node["tables" if "tables" in node else key]
        node[key] = random.choice([None, 1, "", "x", [], {}, True])
        path.write_text(json.dumps(metadata))
    else:
        at = random.randrange(len(clean))
        path.write_text(clean[:at] + random.choice(["", *'0,"\n;?']) + clean[at + 1 :])
    try:
        assert read(folder).traits().shape[0] >= 1
    except InputError as error:
        assert str(error).startswith(str(folder))
    finally:
        path.write_text(clean)


def test_full_width_digits_are_digits(saved):
    rows = "doculect,concept,cogid\nA,hand,{}\nB,hand,18\nC,hand,{}\n"
    wide, plain = (
        read(saved(rows.format(*x))).traits() for x in [("\uff11\uff18", "\uff0d18"), (18, -18)]
    )
    assert wide.cells.tolist() == plain.cells.tolist() == [[1, 0], [1, 0], [0, 1]]


def test_languages_are_selected_by_the_branches_of_cldf(tmp_path):
    data = read(as_cldf(tmp_path))
    west = data.without([], only=["West"])
    assert west.languages == ("A", "B", "C")
    assert "keeps 3 of 4 languages" in west.notes[-2]
    assert west.notes[-1].endswith("leave nothing of them: 'D'.")
    assert data.without(["Far_West"]).languages == ("C", "D")
    assert data.without(["C"]).languages == ("A", "B", "D")
    with pytest.raises(InputError, match="did you mean 'West'"):
        data.without(["Wset"])
    with pytest.raises(InputError, match="every language is excluded"):
        data.without([], only=["Lost"])


@pytest.mark.parametrize(("slip", "read_as"), [("about -17", "about_-17"), ("inf", "inf")])
def test_text_among_numbered_classes_is_named(saved, slip, read_as):
    assert "Mend" not in " ".join(read(saved(CLEAN)).notes)
    assert f"{read_as!r} (foot, B)" in read(saved(CLEAN.replace("po\t3", f"po\t{slip}"))).notes[-1]
