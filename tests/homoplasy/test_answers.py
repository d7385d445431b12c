"""What is made of the draws: unrooted trees, contacts, and each character's story."""

from collections import Counter

import numpy as np
import pytest
import xarray as xr
from trees.plain import all_shapes, children_of, names, parents_of, random_joins

from ppl_lang.analysis.borrowing import ContactDraws, character_answers
from ppl_lang.analysis.clades import Clades
from ppl_lang.analysis.posterior import UNDATED
from ppl_lang.analysis.unrooted import rooted_at_first
from ppl_lang.data import Characters
from ppl_lang.data.characters import Character


def undated(trees, rng, **variables):
    """One chain. Each of the other `variables` has a row for each tree."""
    parents = np.array([parents_of(children) for children in trees])
    variables |= {"ages": np.zeros((len(trees), parents.shape[1] + 1))}
    by_edge = {"parents": parents, "effective_lengths": rng.lognormal(size=parents.shape)}
    return xr.Dataset(
        {name: (("chain", "draw", "edge"), x[None]) for name, x in by_edge.items()}
        | {
            name: (("chain", "draw", *(f"{name}_{k}" for k in range(np.ndim(x) - 1))), [x])
            for name, x in variables.items()
        },
        {"language": names(parents.shape[1] // 2 + 1)},
        {"age_unit": UNDATED},
    )


def split_lengths(parents, lengths):
    """Each split goes by its side without the first language. Children must precede parents."""
    everyone = frozenset(range(len(parents) // 2 + 1))
    below, found = [everyone & {node} for node in range(len(parents) + 1)], Counter()
    for node, parent in enumerate(parents):
        assert node < parent
        below[parent] |= below[node]
        found[everyone - below[node] if 0 in below[node] else below[node]] += lengths[node]
    return dict(found)


@pytest.mark.parametrize("count", [3, 4, 9])
def test_rooting_at_the_first_language_keeps_every_split_and_its_length(count):
    rng = np.random.default_rng(count)
    posterior = undated([random_joins(count, rng) for _ in range(100)], rng)
    before = (posterior[name].values[0] for name in ("parents", "effective_lengths"))
    for *old, parents, lengths in zip(*before, *rooted_at_first(posterior), strict=True):
        assert parents[0] == len(parents)
        assert np.bincount(parents)[count:].tolist() == [2] * (count - 1)
        assert split_lengths(parents, lengths) == pytest.approx(split_lengths(*old))


def test_the_fifteen_rooted_trees_of_four_languages_are_three_splits():
    trees = [children_of(shape) for shape in all_shapes(tuple(range(4)))]
    clades = Clades(undated(trees, np.random.default_rng(0)))
    found = {tuple(clades.members(x)): clades.probabilities[x] for x in clades.likelier_than(0)}
    assert found == pytest.approx(dict.fromkeys([("L1", "L2"), ("L1", "L3"), ("L2", "L3")], 1 / 3))


DATA = Characters.build(
    names(4),
    [
        Character("hand", "lexical", [("x",), ("y",), ("x",), ("y",)]),
        Character("M1", "morphological", [("p",), ("q",), ("r",), ("r",)], ("q", "r")),
    ],
)


@pytest.fixture(scope="module")
def posterior():
    """L0 + L1 meet L2 in three draws of four, under two numberings and in both orders.

    They do so twice in the third draw. L0 meets L3 in the first.
    """
    usual, renumbered = [[0, 1], [2, 3], [4, 5]], [[2, 3], [0, 1], [4, 5]]
    idle = [0.2, 0.4, 0.4]
    return undated(
        np.array([usual, renumbered, usual, usual]),
        np.random.default_rng(0),
        contact_count=[2, 1, 2, 0],
        contact_edge_a=[[4, 0], [-1, 2], [4, 2], [-1, -1]],
        contact_edge_b=[[2, 3], [-1, 5], [2, 4], [-1, -1]],
        contact_strengths=[
            [[0.7, 0.3, 0.0], [0.5, 0.1, 0.4]],
            [idle, [0.8, 0.1, 0.1]],
            [[0.6, 0.4, 0.0], [0.7, 0.1, 0.2]],
            [idle, idle],
        ],
        borrowed=[[[1, 0], [0, 2]], [[0, 0], [2, 1]], [[1, 0], [2, 0]], [[0, 0], [0, 0]]],
        homoplastic_state=[[0, 1], [1, 1], [1, 1], [-1, -1]],
        outlier=[[False, False]] * 3 + [[False, True]],
    )


def directed(contact):
    a, b = "+".join(contact["a"]), "+".join(contact["b"])
    return {f"{a} to {b}": contact["a_to_b"], f"{b} to {a}": contact["b_to_a"]}


def test_a_contact_is_a_pair_of_clades_in_either_order(posterior):
    contacts = ContactDraws(posterior)
    first, second = contacts.summaries()
    assert directed(first) == pytest.approx({"L0+L1 to L2": 0.25, "L2 to L0+L1": 0.05})
    assert directed(second) == pytest.approx({"L0 to L3": 0.1, "L3 to L0": 0.4})
    assert (first["probability"], second["probability"]) == (0.75, 0.25)
    assert (first["loans"], second["loans"]) == pytest.approx((4 / 3, 1))
    assert contacts.presence().tolist() == [[[1, 1], [1, 0], [1, 0], [0, 0]]]


def test_each_characters_chances(posterior):
    hand, ending = character_answers(posterior, DATA)["characters"]
    assert hand == {
        "name": "hand",
        "type": "lexical",
        "homoplastic": 0.75,
        "homoplastic_states": {"y": 0.5, "x": 0.25},
        "borrowed": 0.75,
        "borrowed_over": [{"contact": 0, "probability": 0.75}],
        "outlier": 0.0,
    }
    assert ending["homoplastic_states"] == {"q": 0.75, "r": 0.75}
    assert (ending["homoplastic"], ending["borrowed"], ending["outlier"]) == (0.75, 0.5, 0.25)
    assert ending["borrowed_over"] == [{"contact": k, "probability": 0.25} for k in (0, 1)]


def test_draws_in_which_no_contact_is_ever_active(posterior):
    answers = character_answers(posterior.isel(draw=[3]), DATA)
    assert answers["contacts"] == []
    assert [(x["borrowed"], x["borrowed_over"]) for x in answers["characters"]] == [(0, [])] * 2
