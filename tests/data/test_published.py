"""Files as they were published."""

import json
import re
from collections import Counter
from math import inf

import numpy as np
import pytest

from ppl_lang.data import MISSING, Calibration, Coding, read, read_calibrations
from ppl_lang.data.audit import findings
from ppl_lang.data.newick import read_tree


def test_nexus_counts(shared):
    for name, expected in json.loads((shared / "data/expected.json").read_text()).items():
        cells = read(shared / "data" / name).traits().cells
        counts = (*cells.shape, (cells == 1).sum(), (cells == MISSING).sum())
        assert counts == tuple(expected[k] for k in ("taxa", "characters", "present", "missing"))


@pytest.mark.parametrize(
    ("name", "size"), [("semitic", 25), ("indo-european", 103), ("bantu", 424)]
)
def test_race_matrices(shared, name, size):
    assert len(read(shared / "race" / f"{name}.nex").languages) == size


def test_registration_agrees_with_traitlab(shared):
    traits = read(shared / "data/semitic-traitlab/semitic.nex").traits()
    assert [traits.registered(n).shape[1] for n in (0, 1, 2)] == [674, 673, 334]


@pytest.mark.parametrize(
    ("name", "count", "example"),
    [
        ("semitic", 7, Calibration("hebrew", ("Hebrew",), 2500, 2700, 3200, 4200)),
        ("ringe", 30, Calibration("italic", ("oscan", "umbrian", "latin"), 2800, inf)),
        ("dyen", 19, Calibration("Armenian", ("Armenian_Mod", "Armenian_List"))),
    ],
)
def test_clades(shared, name, count, example):
    data = read(shared / f"data/{name}-traitlab/{name}.nex")
    assert len(data.calibrations) == count
    assert example in data.calibrations
    assert data.notes == ()


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("semitic-kitchen2009", 10),
        ("ie-bouckaert2012", 48),
        ("ie-chang2015", 74),
        ("bantu-grollemund2015", 3),
    ],
)
def test_calibration_tables_and_summary_trees(shared, name, count):
    folder = shared / "data" / name
    languages = read(folder / "data.nex").languages
    assert len(read_calibrations(folder / "calibrations.csv", languages)) == count
    tree = read_tree(folder / "summary.trees")
    assert set(languages) <= set(tree.labels)
    assert float(tree.annotations[-1]["height"]) > 0


def test_meanings_from_labels(shared):
    traits = read(shared / "data/ie-chang2015/data.nex").traits()
    assert traits.meanings[:5] == ("I", "I", "I", "all", "all")
    assert np.array_equal(traits, read(shared / "data/ie-chang2015/raw.nex").traits())


@pytest.mark.parametrize(
    ("name", "types", "polymorphic"),
    [("screened", (22, 13, 259), 0), ("polymorphic", (22, 15, 333), 692)],
)
def test_ringe_tables(shared, name, types, polymorphic):
    characters = read(shared / f"data/ringe-{name}/characters.csv").characters()
    counts = Counter(characters.types)
    assert (counts["phonological"], counts["morphological"], counts["lexical"]) == types
    assert len(characters.languages) == 24
    assert len(set(characters.labels)) == sum(types)
    assert sum(len(cell) > 1 for row in characters.cells for cell in row) == polymorphic
    assert set(characters.homoplastic) == {None}


def test_simulated_networks(shared):
    characters = read(shared / "reference/networks/tree-a.csv").characters()
    assert characters.shape == (24, 320)
    assert [characters.character(i).homoplastic for i in range(2)] == [("0",), ()]


@pytest.mark.parametrize(
    ("name", "shape", "note"),
    [
        ("beastling-csv/basic.csv", (6, 10), None),
        ("beastling-csv/ie_cognates.csv", (19, 110), "no cognate class: 78;"),
        ("lingpy-wordlist/KSL.qlc", (7, 200), "Marked loans: 131;"),
        ("cldf-dyen/cldf-metadata.json", (95, 200), "no cognate class: 6854;"),
    ],
)
def test_wordlists(shared, name, shape, note):
    data = read(shared / "data" / name)
    assert data.characters().shape == shape
    assert note in " ".join(data.notes) if note else not data.notes


def test_iecor(shared):
    data = read(shared / "data/cldf-iecor", Coding(loans="keep"))
    assert (data.characters().shape, data.traits().shape) == ((160, 170), (160, 4981))
    dates = {each.name: each.density for each in data.calibrations}
    assert len(dates) == 52
    assert dates["Hittite"] == "normal(3450, 125)"
    assert dates["Vedic: Early"] == "offsetlognormal(3000, 700, 0.8)"


def test_raw_and_cleaned_matrices_are_the_same(shared):
    def columns(traits):
        names = [re.sub("[.-]", "_", name.lstrip("*")) for name in traits.languages]
        return sorted(names), sorted(map(bytes, traits.cells[np.argsort(names)].T.copy()))

    folders = [path.parent for path in shared.glob("data/*/raw.nex")]
    assert len(folders) == 5
    for folder in folders:
        raw, cleaned = (read(folder / name).traits() for name in ("raw.nex", "data.nex"))
        assert columns(raw) == columns(cleaned)


@pytest.mark.parametrize(
    ("name", "finding"),
    [
        ("dyen-traitlab/dyen.nex", "Only 166 of 2661 traits"),
        ("semitic-kitchen2009/data.nex", "far fewer 1s"),
        ("ie-bouckaert2012/raw.nex", "284 column"),
    ],
)
def test_findings(shared, name, finding):
    assert finding in " ".join(findings(read(shared / "data" / name)))
