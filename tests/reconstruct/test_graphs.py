import networkx as nx
import pytest
from reconstruct import plain

from ppl_lang.data import InputError
from ppl_lang.data.newick import format_newick, parse_newick
from ppl_lang.reconstruction import Contact, bipartitions, from_digraph, screen, to_digraph

NEWICK = "((A:1,B[&catastrophes=2]:1)west:2,(C:0.5,D:0.5,E:1):2.5);"


def test_a_network_survives_the_round_trip():
    contacts = (Contact(("A", "B"), ("D",)),)
    graph = to_digraph(parse_newick(NEWICK), contacts)
    (west,) = graph.predecessors("A")
    assert graph.nodes[west]["label"] == "west"
    assert graph.edges[west, "D"] == graph.edges["D", west] == {"kind": "contact"}
    tree, found = from_digraph(graph)
    assert (format_newick(tree), found) == (NEWICK, contacts)


def test_a_bare_graph_is_a_tree():
    tree, contacts = from_digraph(nx.DiGraph([("r", "x"), ("r", "C"), ("x", "A"), ("x", "B")]))
    assert (format_newick(tree), contacts) == ("((A,B),C);", ())


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [("AC", "D", "A, C is none"), ("A", "Z", "Z is none"), ("AB", "A", "its own ancestor")],
)
def test_a_contact_needs_two_separate_clades(a, b, message):
    with pytest.raises(InputError, match=message):
        to_digraph(parse_newick(NEWICK), [Contact(tuple(a), tuple(b))])


@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (nx.DiGraph(), "one rooted tree"),
        (nx.DiGraph([(0, 1), (0, 2), (1, 2)]), "one rooted tree"),
        (nx.Graph([(0, 1)]), "must be directed"),
        (nx.DiGraph([(0, 1), (0, 2), (1, 0, {"kind": "contact"})]), "its own ancestor"),
        (nx.DiGraph([(0, 1), (0, 2), (1, 1, {"kind": "contact"})]), "its own ancestor"),
        (nx.DiGraph([(0, 1), (0, "1")]), "appears twice"),
    ],
)
def test_other_graphs_are_refused(graph, message):
    with pytest.raises(InputError, match=message):
        from_digraph(graph)


def test_a_ladder_of_five_thousand_languages():
    count = 5000
    newick = "(" * (count - 1) + "0," + "),".join(map(str, range(1, count))) + ");"
    tree, _ = from_digraph(to_digraph(parse_newick(newick)))
    assert format_newick(tree) == newick
    characters = plain.table(["0" * 2500 + "1" * 2500, "01" * 2500, "0" * 2500 + "1" * 2500])
    assert screen(characters, tree).conflicts == bipartitions(characters).conflicts == ("c1",)
