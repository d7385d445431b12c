"""Trees and contact networks to and from networkx."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import networkx as nx

from ppl_lang.data import InputError
from ppl_lang.data.names import check_distinct, listed
from ppl_lang.data.newick import NewickTree
from ppl_lang.reconstruction.splits import names


class Contact(NamedTuple):
    """A contact between two lineages, each given as the languages that descend from it."""

    a: tuple[str, ...]
    b: tuple[str, ...]


def to_digraph(tree: NewickTree, contacts: Iterable[Contact] = ()) -> nx.DiGraph:
    """Leaves go by their names and inner nodes by their numbers.

    Nodes have `label`, `length` (of the edge above) and `annotations`. Edges have a `kind`:
    "descent" from parent to child, or "contact" both ways between the nodes below two lineages.
    """
    clades, languages = _clades(tree)
    inner = set(tree.parents)
    keys = [node if node in inner else label for node, label in enumerate(tree.labels)]
    graph = nx.DiGraph()
    for key, (_, label, length, annotations) in zip(keys, zip(*tree, strict=True), strict=True):
        graph.add_node(key, label=label, length=length, annotations=dict(annotations))
    graph.add_edges_from(
        ((keys[parent], keys[node]) for node, parent in enumerate(tree.parents[:-1])),
        kind="descent",
    )
    bits = {name: 1 << position for position, name in enumerate(languages)}
    nodes = dict(zip(clades, keys, strict=True))
    for contact in contacts:
        a, b = (sum(bits.get(name, 1 << len(bits)) for name in set(side)) for side in contact)
        _check_apart(a, b, contact)
        if a not in nodes or b not in nodes:
            stray = contact.b if a in nodes else contact.a
            raise InputError(f"a contact needs a clade of the tree, and {listed(stray)} is none")
        graph.add_edges_from([(nodes[a], nodes[b]), (nodes[b], nodes[a])], kind="contact")
    return graph


def from_digraph(graph: nx.DiGraph) -> tuple[NewickTree, tuple[Contact, ...]]:
    """The inverse of `to_digraph`. No attribute is needed: a plain edge is one of descent."""
    if not graph.is_directed():
        raise InputError("the graph must be directed, from parent to child")
    touching = [(a, b) for a, b, kind in graph.edges(data="kind") if kind == "contact"]
    descent = nx.DiGraph(graph)
    descent.remove_edges_from(touching)
    if not descent or not nx.is_arborescence(descent):
        raise InputError(
            "the edges of descent do not form one rooted tree; give each contact kind='contact'"
        )
    root = next(node for node, parents in descent.in_degree if not parents)
    number: dict[Hashable, int] = {
        node: position for position, node in enumerate(nx.dfs_postorder_nodes(descent, root))
    }
    tree = NewickTree([], [], [], [])
    for node in number:
        facts = descent.nodes[node]
        tree.parents.append(next((number[parent] for parent in descent.pred[node]), -1))
        tree.labels.append(facts.get("label") or ("" if descent.succ[node] else str(node)))
        tree.lengths.append(facts.get("length"))
        tree.annotations.append(dict(facts.get("annotations", {})))
    clades, languages = _clades(tree)
    contacts = []
    for ends in sorted({tuple(sorted(number[node] for node in edge)) for edge in touching}):
        a, b = (clades[node] for node in ends)
        contacts.append(Contact(names(a, languages), names(b, languages)))
        _check_apart(a, b, contacts[-1])
    return tree, tuple(contacts)


def _clades(tree: NewickTree) -> tuple[list[int], Sequence[str]]:
    """The languages below each node, and the names that the bits stand for."""
    clades = [0] * len(tree.parents)
    languages: list[str] = []
    for node, parent in enumerate(tree.parents):
        if not clades[node]:
            clades[node] = 1 << len(languages)
            languages.append(tree.labels[node])
        clades[parent] |= clades[node]
    check_distinct(languages)
    return clades, languages


def _check_apart(a: int, b: int, contact: Contact) -> None:
    if a & b:
        raise InputError(
            f"a lineage cannot be in contact with its own ancestor: {listed(contact.a)} "
            f"and {listed(contact.b)}"
        )
