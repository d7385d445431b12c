"""Clades and the summary tree, against counting with sets."""

from collections import Counter, defaultdict
from math import prod

import dendropy
import numpy as np
import pytest
from analysis.draws import posterior_of
from trees.plain import all_shapes, leaves_of, node_shapes, random_joins, subtrees

from ppl_lang.analysis.clades import Clades
from ppl_lang.analysis.summaries import hpd95, summarise
from ppl_lang.analysis.summary_tree import summary_newick


def sample(seed, count=6, draws=20):
    """A posterior of two chains, and for each tree its nodes' clades."""
    rng = np.random.default_rng(seed)
    trees = [random_joins(count, rng) for _ in range(2 * draws)]
    posterior = posterior_of([trees[:draws], trees[draws:]], rng)
    posterior["catastrophes"] = ("chain", "draw", "edge"), rng.poisson(1, (2, draws, 2 * count - 2))
    return posterior, [node_shapes(children) for children in trees]


def by_clade(trees, values):
    found = defaultdict(list)
    for nodes, row in zip(trees, values.values.reshape(len(trees), -1), strict=True):
        for node, value in zip(nodes, row, strict=False):
            found[leaves_of(node)].append(value)
    return found


def summary_nodes(posterior):
    """The summary tree as DendroPy reads it: each node under its shape, with the root last."""
    tree = dendropy.Tree.get(data=summary_newick(posterior, Clades(posterior)), schema="newick")
    shapes = {}
    for node in tree.postorder_node_iter():
        below = frozenset(shapes[child] for child in node.child_nodes())
        shapes[node] = below or int(node.taxon.label[1:])
    return {shape: node for node, shape in shapes.items()}


def shortest_interval(values):
    ordered, span = np.sort(values), int(0.95 * len(values))
    return min(zip(ordered, ordered[span:], strict=False), key=lambda ends: ends[1] - ends[0])


@pytest.mark.parametrize("seed", range(3))
def test_listed_clades_with_their_probabilities_and_ages(seed):
    posterior, trees = sample(seed, count=8, draws=80)
    ages = by_clade(trees, posterior["ages"])
    expected = {c for c in ages if 1 < len(c) < 8 and len(ages[c]) > 0.01 * len(trees)}
    listed = summarise(posterior, Clades(posterior))["clades"]
    clades = [frozenset(int(name[1:]) for name in each["taxa"]) for each in listed]
    assert Counter(clades) == Counter(expected)
    probabilities = [each["probability"] for each in listed]
    assert probabilities == sorted(probabilities, reverse=True)
    for clade, each in zip(clades, listed, strict=True):
        assert each["probability"] == len(ages[clade]) / len(trees)
        assert each["age"] == pytest.approx(np.mean(ages[clade]))
        assert each["age_hpd95"] == pytest.approx(shortest_interval(ages[clade]))


def test_probabilities_chain_by_chain():
    posterior, trees = sample(0)
    clades = Clades(posterior)
    for clade, found in enumerate(clades.by_part(2).T):
        members = frozenset(int(name[1:]) for name in clades.members(clade))
        has = [members in map(leaves_of, nodes) for nodes in trees]
        assert found == pytest.approx([np.mean(has[:20]), np.mean(has[20:])])


@pytest.mark.parametrize("seed", range(10))
def test_the_summary_tree_has_the_greatest_product_of_clade_probabilities(seed):
    posterior, trees = sample(seed)

    def split(node):
        return frozenset(map(leaves_of, node))

    clades = Counter(leaves_of(node) for nodes in trees for node in nodes)
    splits = Counter(split(node) for nodes in trees for node in nodes[6:])

    def probability(shape):
        inner = [node for node in subtrees(shape) if not isinstance(node, int)]
        return prod(bool(splits[split(node)]) * clades[leaves_of(node)] for node in inner)

    best = max(map(probability, all_shapes(tuple(range(6)))))
    assert probability(list(summary_nodes(posterior))[-1]) == pytest.approx(best)


def test_the_summary_tree_may_be_one_that_no_chain_visited():
    """Each half has its likeliest form only while the other has not."""
    cherries = {"usual": (0, 1, 2), "second": (0, 2, 1), "third": (1, 2, 0)}

    def tree(left, right):
        (a, b, c), (d, e, f) = cherries[left], np.add(cherries[right], 3)
        return np.array([[a, b], [6, c], [d, e], [8, f], [7, 9]])

    rare = ["second", "third"]
    trees = [tree("usual", other) for other in rare] + [tree(other, "usual") for other in rare]
    found = summary_nodes(posterior_of([trees], np.random.default_rng(0)))
    assert list(found)[-1] == node_shapes(tree("usual", "usual"))[-1]


@pytest.mark.parametrize("seed", range(3))
def test_ages_and_annotations_of_the_summary_tree(seed):
    posterior, trees = sample(seed)
    all_ages = posterior["ages"].values.reshape(len(trees), -1)
    catastrophes = by_clade(trees, posterior["catastrophes"])
    nodes = summary_nodes(posterior)
    for shape, node in nodes.items():
        clade, note = leaves_of(shape), node.annotations.values_as_dict()
        ancestors = [
            min(age for other, age in zip(shapes, ages, strict=True) if clade <= leaves_of(other))
            for shapes, ages in zip(trees, all_ages, strict=True)
        ]
        assert float(note["height"]) == pytest.approx(np.mean(ancestors), rel=1e-5)
        assert node.distance_from_tip() == pytest.approx(np.mean(ancestors))
        interval = [float(end) for end in note["height_95%_HPD"]]
        assert interval == pytest.approx(shortest_interval(ancestors), rel=1e-5)
        if node.parent_node is None:
            continue
        counts = np.array(catastrophes[clade])
        assert node.edge_length > 0
        assert float(note["posterior"]) == len(counts) / len(trees)
        assert int(note["catastrophes"]) == np.sort(counts)[(len(counts) - 1) // 2]
        assert float(note["catastrophe_mean"]) == pytest.approx(counts.mean(), rel=5e-3)
        assert float(note["catastrophe_probability"]) == pytest.approx(np.mean(counts > 0), 5e-3)


def test_the_interval_is_of_highest_density_and_not_equal_tailed():
    exponential_quantiles = -np.log1p(-np.arange(10_000) / 10_000)
    assert hpd95(exponential_quantiles) == pytest.approx([0, -np.log(0.05)])
