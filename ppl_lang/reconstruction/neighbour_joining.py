"""Saitou and Nei's neighbour joining, which recovers a tree from its path lengths."""

import numpy as np
from jaxtyping import Float

from ppl_lang.reconstruction.unrooted import Neighbours, attach, both_ways, edge_splits

type Pairs = Float[np.ndarray, "languages languages"]


def neighbour_joining(distances: Pairs, least_margin: float) -> dict[int, float]:
    """The length of each split, those of single languages included. None is negative.

    An inner edge is left out unless it beats both other pairings of its four subtrees by more
    than `least_margin`. Where the distances are a tree's, that margin is the edge's length.
    """
    neighbours, lengths = _join(np.array(distances, float))
    splits = edge_splits(neighbours)
    # Each side of each edge as weights on its languages, halved at every node as `_join` does.
    sides: dict[tuple[int, int], np.ndarray] = {}
    for node, viewer, behind in both_ways(neighbours):
        halves = [sides[other, node] for other in behind]
        sides[node, viewer] = np.mean(halves, 0) if behind else np.eye(1, len(distances), node)[0]
    kept = {}
    for edge, length in lengths.items():
        around = [sides[far, end] for end in edge for far in neighbours[end] if far not in edge]
        if len(around) == 4:
            a, b, c, d = around
            margin = min((a - d) @ distances @ (c - b), (a - c) @ distances @ (d - b)) / 2
            if margin <= least_margin:
                continue
        kept[splits[edge[0]] & splits[edge[1]]] = max(0.0, float(length))
    return kept


def _join(distances: Pairs) -> tuple[Neighbours, dict[tuple[int, int], float]]:
    count = len(distances)
    neighbours: Neighbours = [[] for _ in range(2 * count - 2)]
    nodes = list(range(count))
    lengths = {}
    for node in range(count, 2 * count - 2):
        remoteness = distances.sum(1) / (len(nodes) - 2)
        criterion = distances - np.add.outer(remoteness, remoteness)
        np.fill_diagonal(criterion, np.inf)
        i, j = sorted(divmod(int(criterion.argmin()), len(nodes)))
        attach(neighbours, node, [nodes[i], nodes[j]])
        lengths[nodes[i], node] = (distances[i, j] + remoteness[i] - remoteness[j]) / 2
        lengths[nodes[j], node] = distances[i, j] - lengths[nodes[i], node]
        distances[i] = distances[:, i] = (distances[i] + distances[j] - distances[i, j]) / 2
        distances = np.delete(np.delete(distances, j, 0), j, 1)
        nodes[i] = node
        del nodes[j]
    attach(neighbours, nodes[0], nodes[1:])
    lengths[nodes[0], nodes[1]] = distances[0, 1]
    return neighbours, lengths
