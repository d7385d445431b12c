"""The heaviest set of splits that one tree can have: a maximum-weight clique."""

from collections.abc import Iterable, Mapping
from itertools import combinations

import networkx as nx

from ppl_lang.reconstruction.splits import compatible

# The exact search is exponential in the size of a tangle of conflicting splits.
LARGEST_TANGLE = 40


def conflict_graph(splits: Iterable[int]) -> nx.Graph:
    graph = nx.empty_graph(splits)
    graph.add_edges_from(pair for pair in combinations(graph, 2) if not compatible(*pair))
    return graph


def best_supported(weights: Mapping[int, int]) -> tuple[set[int], bool]:
    """The splits that are in every heaviest compatible set, and whether the search was exact."""
    graph = conflict_graph(sorted(weights))
    kept: set[int] = set()
    exact = True

    def rivals(split: int) -> list[int]:
        return [weights[rival] for rival in graph[split]]

    def keep(splits: Iterable[int]) -> None:
        for split in splits:
            kept.add(split)
            graph.remove_nodes_from([split, *graph[split]])

    while graph:
        # A set without such a split gains by taking it in place of all its rivals.
        if certain := [split for split in graph if weights[split] > sum(rivals(split))]:
            keep(certain)
            continue
        for tangle in list(nx.connected_components(graph)):
            if len(tangle) <= LARGEST_TANGLE:
                kept |= _in_every_heaviest(nx.complement(graph.subgraph(tangle)), weights)
                graph.remove_nodes_from(tangle)
                continue
            exact = False
            most = max(weights[split] for split in tangle)
            heaviest = [split for split in tangle if weights[split] == most]
            if unrivalled := [split for split in heaviest if most not in rivals(split)]:
                keep(unrivalled)
            else:
                graph.remove_nodes_from(heaviest)
    return kept, exact


def _in_every_heaviest(agreement: nx.Graph, weights: Mapping[int, int]) -> set[int]:
    nx.set_node_attributes(agreement, weights, "weight")
    clique, most = nx.max_weight_clique(agreement)
    certain = set(clique)
    for split in clique:
        if split in certain:
            other, weight = nx.max_weight_clique(
                agreement.subgraph(set(agreement) - {split}).copy()
            )
            if weight == most:
                certain.intersection_update(other)
    return certain
