"""What `convert` writes reads back as the same data, or is not written at all."""

import csv
from dataclasses import astuple

import dendropy
import numpy as np
import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ppl_lang.data import Calibration, Character, Characters, Dataset, InputError, Traits, read
from ppl_lang.data.characters import TYPES
from ppl_lang.data.names import spelling
from ppl_lang.data.writing import write

SUFFIXES = [".nex", ".csv", ".tsv", ".xlsx"]
names = st.lists(
    st.text("aZ01 _'\"[](),:;=&*-+@.#/{}\\éǃ語ж", min_size=1, max_size=5).filter(
        lambda x: x == x.strip()
    ),
    min_size=3,
    max_size=3,
    unique_by=spelling,
).map(tuple)
states = st.sets(st.sampled_from(["1", "2", "10", "b"]), max_size=2).map(sorted).map(tuple)


def written(data, factory, suffix):
    files, _ = write(data, factory.getbasetemp() / f"out{suffix}", overwrite=True)
    return read(files[0]).with_calibrations(files[1]) if files[1:] else read(files[0])


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=60)
@given(names, names, names, st.data())
def test_traits_and_calibrations(tmp_path_factory, suffix, languages, labels, titles, data):
    cells = np.array(data.draw(st.lists(st.integers(-1, 1), min_size=9, max_size=9)), np.int8)
    traits = Traits(languages, cells.reshape(3, 3), labels, (titles[0], titles[1], titles[0]))
    density = data.draw(st.sampled_from(["", "offsetgamma(1000, 2, 12.345)"]))
    calibrations = (
        Calibration(f"clade {titles[0]}", languages[:2], 1.234, 900, 2000, density=density),
        Calibration(f"leaf {titles[1]}", languages[2:], 5, 5, originate_density=density),
    )
    back = written(Dataset(traits, calibrations), tmp_path_factory, suffix)
    assert (back.languages, back.coded.labels) == (languages, labels)
    assert (back.coded.meanings, back.calibrations) == (traits.meanings, calibrations)
    assert np.array_equal(back.traits(), traits)


@pytest.mark.parametrize("suffix", SUFFIXES)
@settings(max_examples=60)
@given(names, names, st.data())
def test_multistate_characters(tmp_path_factory, suffix, languages, labels, data):
    rows = [
        Character(
            label,
            data.draw(st.sampled_from(TYPES)),
            [("1",), data.draw(states), data.draw(states)] if label != labels[1] else [()] * 3,
            data.draw(st.none() | states),
        )
        for label in labels
    ]
    characters = Characters.build(languages, rows)
    back = written(Dataset(characters), tmp_path_factory, suffix)
    assert astuple(back.characters()) == astuple(characters)


def family(*languages):
    return Dataset(Traits(languages, np.eye(len(languages), dtype=np.int8), ("x", "y", "z")))


def test_names_stay_text_in_other_programs(tmp_path):
    languages = "=|Kx'au", "007", "Moré [old]"
    for suffix in SUFFIXES:
        write(family(*languages), tmp_path / f"a{suffix}")
    header = next(openpyxl.load_workbook(tmp_path / "a.xlsx").active.iter_rows())[1:]
    assert [(cell.value, cell.data_type) for cell in header] == [(x, "s") for x in languages]
    header = next(csv.reader((tmp_path / "a.csv").read_text("utf-8-sig").splitlines()))
    assert header[1:] == ["'=|Kx'au", "'007", "Moré [old]"]
    theirs = dendropy.StandardCharacterMatrix.get(path=tmp_path / "a.nex", schema="nexus")
    assert {taxon.label: str(row) for taxon, row in theirs.items()} == dict(
        zip(languages, ["100", "010", "001"], strict=True)
    )


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("a.csv", "'Note' would not be read back as a language"),
        ("a.txt", "the extension must be one of"),
        ("absent/a.nex", "cannot be written"),
        ("old.nex", "already exists"),
    ],
)
def test_a_failure_leaves_nothing_behind(tmp_path, name, message):
    (old := tmp_path / "old.nex").write_text("precious")
    with pytest.raises(InputError, match=message):
        write(family("A", "B", "Note"), tmp_path / name)
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "precious")


def test_a_binary_table_has_plain_digits(tmp_path):
    write(family("A", "B", "00"), tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().splitlines()[:2] == ["trait,A,B,'00", "x,1,0,0"]
