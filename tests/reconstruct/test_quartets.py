import json
import subprocess
import sys
from itertools import combinations
from random import Random

import pytest
from reconstruct import plain

from ppl_lang.data import InputError, read
from ppl_lang.data.newick import parse_newick, read_tree
from ppl_lang.reconstruction import METHODS, quartets, screen
from ppl_lang.reconstruction.cherries import join_cherries
from ppl_lang.reconstruction.evidence import gather
from ppl_lang.reconstruction.parsimony import Fitch, _regraft, rearrange
from ppl_lang.reconstruction.proof import proved_splits
from ppl_lang.reconstruction.unrooted import edge_splits


def groups_of(rows):
    evidence = gather(plain.table(rows))
    shared = (list(evidence.shared(index).values()) for index in evidence.groups)
    return [groups for groups in shared if groups]


def noise(rng, count, characters, states="012?"):
    return [rng.choices(states, k=count) for _ in range(characters)]


def test_every_split_is_in_all_trees_that_display_the_quartets():
    forced_in_all = proved_in_all = 0
    for seed in range(150):
        rng = Random(seed)
        count = rng.choice([5, 6, 7])
        clades = plain.random_clades(rng, count)
        rows = [plain.evolve(rng, clades, 0.25, 0.15, 0.1) for _ in range(rng.randint(1, 25))]
        listed = set().union(*map(plain.quartets_of, rows))
        trees = [tree for tree in plain.all_trees(count) if plain.displays(tree, listed)]
        forced = frozenset.intersection(*trees)
        proved = plain.found(quartets(plain.table(rows, homoplastic=("h",))))
        assert proved <= forced, seed
        forced_in_all, proved_in_all = forced_in_all + len(forced), proved_in_all + len(proved)
    # No polynomial rule proves everything that follows, but little may be missed.
    assert proved_in_all >= 0.95 * forced_in_all > 100


@pytest.mark.parametrize("seed", range(30))
def test_no_split_is_false_however_sparse_the_data(seed):
    rng = Random(seed)
    clades = plain.random_clades(rng, 20)
    rows = [plain.evolve(rng, clades, 0.3, 0.2, 0.15) for _ in range(rng.randint(5, 80))]
    result = quartets(plain.table(rows, homoplastic=("h",)))
    assert plain.found(result) <= plain.splits_of(clades, 20)


@pytest.mark.parametrize("seed", range(10))
def test_one_quartet_for_each_pair_of_inner_nodes_gives_the_tree(seed):
    """Mossel and Steel's generous cover, on which Theorem 7.1 rests."""
    rng, count = Random(seed), 12
    truth = plain.splits_of(plain.random_clades(rng, count), count)
    cover = {}
    fours = list(combinations(range(count), 4))
    for a, *others in rng.sample(fours, len(fours)):
        for b in others:
            rest = set(others) - {b}
            row = [0 if x in (a, b) else 1 if x in rest else "?" for x in range(count)]
            middle = frozenset(s for s in truth if plain.displays([s], plain.quartets_of(row)))
            cover.setdefault(middle, row)
    del cover[frozenset()]
    assert len(cover) == (count - 2) * (count - 3) // 2
    result = quartets(plain.table(list(cover.values())))
    assert plain.found(result) == truth
    assert result.resolved and not result.conflicts


@pytest.mark.parametrize("seed", range(10))
def test_packed_changes_equal_those_of_every_assignment(seed):
    rng = Random(seed)
    rows = noise(rng, 7, 6)
    neighbours = join_cherries(groups_of(noise(rng, 7, 3)), 7)
    extra = sum(plain.changes(neighbours, row) - len(set(row) - {"?"}) + 1 for row in rows)
    assert Fitch(groups_of(rows), 7).views(neighbours)[1] == extra


@pytest.mark.parametrize("seed", range(5))
def test_a_move_adds_the_changes_that_it_says(seed):
    rng, count = Random(seed), 9
    fitch = Fitch(groups_of(noise(rng, count, 8)), count)
    neighbours = join_cherries(groups_of(noise(rng, count, 3)), count)
    views, extra = fitch.views(neighbours)
    splits, reached = edge_splits(neighbours), set()
    for joint in range(count, 2 * count - 2):
        for subtree in neighbours[joint]:
            for added, _, path in fitch.regrafts(neighbours, views, subtree, joint):
                moved = [list(around) for around in neighbours]
                _regraft(moved, subtree, path)
                assert fitch.views(moved)[1] == extra + added
                passed = {splits[path[i]] & splits[path[i + 1]] for i in range(len(path) - 2)}
                assert set(splits) - set(edge_splits(moved)) == passed
                reached.add(frozenset(edge_splits(moved)))
    assert len(reached) == 2 * (count - 3) * (2 * count - 7)


@pytest.mark.parametrize("seed", range(5))
def test_rearranging_mends_a_random_start(seed):
    rng = Random(seed)
    clades = plain.random_clades(rng, 12)
    groups = groups_of([plain.evolve(rng, clades, 0.2) for _ in range(80)])
    neighbours = join_cherries(groups_of(noise(rng, 12, 3)), 12)
    assert Fitch(groups, 12).views(neighbours)[1] > 0
    rearrange(neighbours, groups, 12)
    assert Fitch(groups, 12).views(neighbours)[1] == 0


def test_the_majority_wins_and_the_rest_is_named():
    result = quartets(plain.table(["00111", "01011", "00111", "00011"]))
    assert result.splits == (("3", "4"), ("2", "3", "4"))
    assert result.conflicts == ("c1",)
    assert [split["support"] for split in result.as_dict()["splits"]] == [1, 2]


def test_a_tie_stays_unresolved_and_names_both_sides():
    result = quartets(plain.table(["00111", "01011", "00011"]))
    assert result.splits == (("3", "4"),)
    assert result.conflicts == ("c0", "c1")


def test_a_homoplastic_state_gives_no_quartet():
    assert quartets(plain.table(["00hh"], homoplastic=("h",))).newick == "(0,1,2,3);"
    guessed = quartets(plain.table(["00hh"], homoplastic=None))
    assert guessed.newick == "(0,1,(2,3));"
    assert "taken to have none: 1." in guessed.notes[0]


def test_unsure_cells_are_counted_and_the_least_attested_language_is_named():
    result = quartets(plain.table(["0011?", [0, 0, 1, 1, "0/1"], [0, 0, 1, 1, "0/1"]]))
    assert not result.splits
    missing, polymorphic, sparsest = result.notes
    assert missing.startswith("Missing") and missing.endswith(": 1.")
    assert polymorphic.startswith("Polymorphic") and polymorphic.endswith(": 2.")
    assert "least attested is 4, in the quartets of 0 of 3" in sparsest


def test_a_ladder_deeper_than_the_stack_is_proved():
    count = 1200
    neighbours = [[count + min(max(leaf - 1, 0), count - 3)] for leaf in range(count)]
    neighbours += [[node - 1, node + 1, node - count + 1] for node in range(count, 2 * count - 2)]
    neighbours[count][0], neighbours[-1][1] = 0, count - 1
    groups = [[range(600), range(600, count)]]
    assert proved_splits(neighbours, groups, count) == {(1 << count) - (1 << 600): 1}


@pytest.mark.parametrize("name", ["tree-a", "tree-b"])
def test_the_authors_simulations_are_recovered(shared, name):
    folder = shared / "reference" / "networks"
    truth = parse_newick(json.loads((folder / f"{name}.json").read_text())["newick"])
    result = quartets(read(folder / f"{name}.csv").characters())
    assert plain.found(result) == plain.found(result, truth)
    assert not result.conflicts


def test_indo_european_has_its_branches_and_no_more_conflict_than_the_published_tree(shared):
    folder = shared / "data" / "ringe-screened"
    characters = read(folder / "characters.csv").characters()
    result = quartets(characters)
    for branch in ["TA TB", "LA OS UM", "OI WE", "GO ON OE OG", "VE AV PE", "OC PR LI LT"]:
        assert set(branch.split()) in map(set, result.splits)
    published = screen(characters, read_tree(folder / "tree.nwk"))
    assert 0 < len(result.conflicts) <= len(published.conflicts)


@pytest.mark.parametrize("name", METHODS)
def test_every_method_takes_three_languages_and_refuses_two(name):
    kind = "phonological" if name.startswith("phonological") else "lexical"
    result = METHODS[name](plain.table(["000", "001"], kind))
    assert json.loads(json.dumps(result.as_dict())) == result.as_dict()
    assert parse_newick(result.newick).labels == ["0", "1", "2", ""]
    with pytest.raises(InputError, match="needs 3 languages"):
        METHODS[name](plain.table(["01"], kind))


def test_jax_is_not_imported():
    script = "import sys, ppl_lang.reconstruction; print('jax' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
