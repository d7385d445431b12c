from random import Random

import pytest
from reconstruct import plain

from ppl_lang.data import InputError, read
from ppl_lang.data.newick import parse_newick, read_tree
from ppl_lang.reconstruction import screen


@pytest.mark.parametrize("seed", range(20))
def test_a_character_fits_if_some_resolution_displays_its_quartets(seed):
    rng, count = Random(seed), 7
    binary = sorted(plain.splits_of(plain.random_clades(rng, count), count), key=sorted)
    splits = set(rng.sample(binary, rng.choice([3, 4])))
    resolutions = [tree for tree in plain.all_trees(count) if splits <= tree]
    rows = [rng.choices("001122h?", k=count) for _ in range(40)]

    def fits(row, homoplastic="h"):
        return any(plain.displays(t, plain.quartets_of(row, homoplastic)) for t in resolutions)

    tree = parse_newick(plain.newick_of(splits, count))
    report = screen(plain.table(rows, homoplastic=("h",)), tree)
    assert {each.character: each.explained_by for each in report.incompatible} == {
        f"c{index}": tuple(state for state in "012" if fits(row, state))
        for index, row in enumerate(rows)
        if not fits(row)
    }


def test_the_seventeen_of_ringe_s_characters_each_need_one_state(shared):
    folder = shared / "data" / "ringe-screened"
    report = screen(read(folder / "characters.csv").characters(), read_tree(folder / "tree.nwk"))
    assert " ".join(sorted(report.conflicts)) == (
        "all1 arm beard break1 breast1 float2 free head leave1 nine one pour straight suck2 tear "
        "thousand1 young2"
    )
    assert all(each.explained_by for each in report.incompatible)


def test_the_tree_may_have_more_languages_but_not_fewer():
    characters = plain.table(["0101"])
    assert screen(characters, parse_newick("((0,1),(x,(2,3)));")).as_dict() == {
        "characters": 1,
        "incompatible": [{"character": "c0", "states": ["0", "1"], "explained_by": ["0", "1"]}],
        "notes": ["Leaves of the tree that have no data: 1."],
    }
    with pytest.raises(InputError, match="the tree lacks 3"):
        screen(characters, parse_newick("((0,1)3,2);"))
