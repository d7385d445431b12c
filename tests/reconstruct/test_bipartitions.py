from collections import Counter
from itertools import combinations
from random import Random

import pytest
from reconstruct import plain

from ppl_lang.data import InputError, read
from ppl_lang.reconstruction import (
    bipartitions,
    compatible_splits,
    from_digraph,
    network,
    one_contact,
    phonological_splits,
)


def table_of(splits, count):
    return plain.table([plain.row_of(split, count) for split in splits])


def random_splits(rng, count):
    drawn = [frozenset(rng.sample(range(1, count), rng.randint(2, count - 2))) for _ in range(8)]
    return rng.choices(drawn, k=14)


@pytest.mark.parametrize("seed", range(40))
def test_the_splits_are_those_of_every_best_supported_tree(seed):
    splits = random_splits(Random(seed), 7)
    weights = Counter(splits)
    scores = {tree: sum(weights[split] for split in tree) for tree in plain.all_trees(7)}
    most = max(scores.values())
    expected = set(splits).intersection(*(tree for tree in scores if scores[tree] == most))
    result = bipartitions(table_of(splits, 7))
    assert plain.found(result) == expected
    assert result.conflicts == tuple(f"c{i}" for i, s in enumerate(splits) if s not in expected)


def test_a_tangle_too_large_to_search_is_taken_by_weight_and_says_so(monkeypatch):
    monkeypatch.setattr(compatible_splits, "LARGEST_TANGLE", 1)
    result = bipartitions(plain.table(["0011"] * 3 + ["0101", "0110"] * 2))
    assert result.splits == (("2", "3"),)
    assert "heaviest were taken first" in result.notes[-1]
    assert not bipartitions(plain.table(["0011", "0101"])).splits


def test_only_two_sure_states_make_a_bipartition():
    rows = ["00112", "0011?", [0, 0, 1, 1, "0/1"], "0011h", "00hhh", "00001", "00011"]
    result = bipartitions(plain.table(rows, homoplastic=("h",)))
    assert result.splits == (("3", "4"),)
    assert result.notes[-1].endswith(": 6.")


def test_screened_sound_changes_give_germanic_and_its_branches(shared):
    result = phonological_splits(read(shared / "data/ringe-screened/characters.csv").characters())
    assert {("OE", "GO", "ON", "OG"), ("OE", "ON", "OG"), ("OE", "OG")} < set(result.splits)
    assert not result.conflicts
    assert result.notes[0] == "Characters left out as lexical, morphological: 272."


def test_phonological_splits_need_phonological_characters():
    with pytest.raises(InputError, match="needs phonological characters"):
        phonological_splits(plain.table(["0011"]))


def displayed(clades, a, b, count):
    trees = clades, plain.grafted(clades, a, b), plain.grafted(clades, b, a)
    return [plain.splits_of(tree, count) for tree in trees]


def random_network(rng, count, least_new_splits):
    """The trees of a network, and its contact."""
    while True:
        clades = plain.random_clades(rng, count)
        pairs = [(a, b) for a, b in combinations(sorted(clades, key=sorted), 2) if not a & b]
        a, b = rng.choice(pairs)
        trees = displayed(clades, a, b, count)
        if len(trees[1] - trees[0]) >= least_new_splits:
            return trees, {a, b}


def lineages(contact):
    return {frozenset(map(int, side)) for side in contact}


@pytest.mark.parametrize("seed", range(40))
def test_a_network_is_defined_by_its_bipartitions(seed):
    rng = Random(seed)
    trees, contact = random_network(rng, 12, 1)
    splits = sorted(frozenset.union(*trees), key=sorted)
    result = one_contact(table_of(splits, 12))
    assert not result.conflicts
    # A cycle of four or five lineages has the same splits when it is turned.
    if (cycle := len(trees[1] - trees[0]) + 3) <= 5:
        assert plain.found(result) < trees[0] and not result.contacts
        assert contact in map(lineages, result.possible_contacts)
        assert len(result.possible_contacts) == cycle
    else:
        assert plain.found(result) == trees[0]
        assert [lineages(each) for each in result.contacts] == [contact]
        assert [lineages(each) for each in from_digraph(result.graph())[1]] == [contact]


@pytest.mark.parametrize("seed", range(40))
def test_borrowing_in_one_direction_and_a_stray_character(seed):
    rng = Random(seed)
    (genetic, borrowed, other), contact = random_network(rng, 12, 3)
    splits = 3 * sorted(genetic, key=sorted) + 2 * sorted(borrowed, key=sorted)
    stray = frozenset(rng.sample(range(1, 12), 6))
    result = one_contact(table_of([*splits, stray], 12))
    assert plain.found(result) == genetic
    assert [lineages(each) for each in result.contacts] == [contact]
    loans = borrowed - genetic
    assert {f"c{i}" for i, split in enumerate(splits) if split in loans} == (
        set(result.borrowed) - {f"c{len(splits)}"}
    )
    assert result.conflicts == (() if stray in genetic | borrowed | other else (f"c{len(splits)}",))


@pytest.mark.parametrize("seed", range(60))
def test_a_contact_that_is_given_displays_every_character_not_named(seed):
    rng = Random(seed)
    splits = random_splits(rng, 8)
    result = one_contact(table_of(splits, 8))
    assert result.contacts or result.possible_contacts
    for contact in result.contacts:
        a, b = lineages(contact)
        clades = {frozenset(map(int, clade)) for clade in plain.named_clades(result.tree)}
        shown = frozenset.union(*displayed(clades, a, b, 8))
        assert all(s in shown or f"c{i}" in result.conflicts for i, s in enumerate(splits))


def test_a_contact_across_one_edge_has_two_places():
    result = one_contact(plain.table(["0011", "0011", "0110"]))
    assert result.splits == (("2", "3"),)
    assert not result.contacts and not result.conflicts
    assert result.as_dict()["possible_contacts"] == [
        {"a": ["0"], "b": ["3"]},
        {"a": ["1"], "b": ["2"]},
    ]


def test_a_tree_gets_no_contact():
    result = one_contact(plain.table(["00111", "00011"]))
    assert result.resolved
    assert not result.contacts and not result.possible_contacts


def test_a_search_that_is_cut_short_says_so(monkeypatch):
    monkeypatch.setattr(network, "MOST_PLACES", 1)
    assert "Only the 1 places" in one_contact(plain.table(["0011", "0110"])).notes[0]
