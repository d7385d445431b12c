import dendropy
import numpy as np
import pytest
from trees.plain import node_shapes, parents_of, random_ages, random_joins

from ppl_lang.data import InputError
from ppl_lang.data.newick import parse_newick
from ppl_lang.trees.newick import from_newick, to_newick

NAMES = ["Ge'ez", "Old Irish", "a_b", "Võro", "x(1):2,[y];", "7", "!Xóõ"]


def random_tree(seed):
    rng = np.random.default_rng(seed)
    children = random_joins(len(NAMES), rng)
    ages = random_ages(children, rng)
    ages[1:3] = rng.uniform(0, 100, 2)
    notes = [{"node": str(node)} for node in range(len(ages))]
    return children, ages, to_newick(parents_of(children), ages, NAMES, notes)


@pytest.mark.parametrize("seed", range(5))
def test_round_trip(seed):
    children, ages, text = random_tree(seed)
    tree, annotations = from_newick(parse_newick(text), NAMES)
    old = [*(int(each["node"]) for each in annotations), len(ages) - 1]
    assert node_shapes(tree.topology.children) == [node_shapes(children)[node] for node in old]
    np.testing.assert_allclose(tree.ages, ages[old], atol=1e-9)


def test_dendropy_reads_the_same_tree():
    children, ages, text = random_tree(0)
    tree, parents = dendropy.Tree.get(data=text, schema="newick"), parents_of(children)
    number = {node: int(node.annotations.get_value("node")) for node in tree}
    assert {number[leaf]: leaf.taxon.label for leaf in tree.leaf_nodes()} == dict(enumerate(NAMES))
    for node in number.keys() - {tree.seed_node}:
        assert number[node.parent_node] == parents[number[node]]
        assert node.edge_length == ages[parents[number[node]]] - ages[number[node]]


def test_a_polytomy_is_resolved_by_edges_without_length_or_annotations():
    tree, annotations = from_newick(parse_newick("((A:3,B:3,C:1)[&k=1]:2,D:5);"), "ABCD")
    assert tree.ages.tolist() == [0, 0, 2, 0, 3, 3, 5]
    assert tree.lengths.tolist() == [3, 3, 1, 5, 0, 2]
    assert annotations == [{}, {}, {}, {}, {}, {"k": "1"}]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(Alder:1,Birch:1);", "lacks Cedar"),
        ("((Alder:1,Birch:1):1,Ceder:2);", "did you mean 'Cedar'"),
        ("((Alder:1,Birch):1,Cedar:2);", "above 'Birch' needs a length"),
        ("((Alder:1,Birch:1):-1,Cedar:2);", "inner node needs a length"),
        ("((Alder:1,Birch:1):1,(Cedar:1):1);", "only one child"),
    ],
)
def test_trees_that_do_not_fit_the_data(text, message):
    with pytest.raises(InputError, match=message):
        from_newick(parse_newick(text), ["Alder", "Birch", "Cedar"])
