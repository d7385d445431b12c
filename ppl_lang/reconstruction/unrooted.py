"""The binary trees that the quartet method searches, and the states that cross their edges."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from jaxtyping import Int

# Each node's neighbours. The languages come first and have one; the other nodes have three.
type Neighbours = list[list[int]]
# For each character, the languages of each state that two or more share.
type Groups = Sequence[Sequence[Sequence[int]]]


def attach(neighbours: Neighbours, node: int, others: list[int]) -> None:
    neighbours[node] += others
    for other in others:
        neighbours[other].append(node)


def edges_upwards(neighbours: Neighbours) -> list[tuple[int, int]]:
    """Each edge as (child, parent), children first, when the first language is the root."""
    edges = [(neighbours[0][0], 0)]
    for node, parent in edges:
        edges += [(child, node) for child in neighbours[node] if child != parent]
    return edges[::-1]


def both_ways(neighbours: Neighbours) -> Iterator[tuple[int, int, list[int]]]:
    """Each edge as (node, viewer, the node's other neighbours), after all the edges behind it."""
    upwards = edges_upwards(neighbours)
    for node, viewer in [*upwards, *(edge[::-1] for edge in reversed(upwards))]:
        yield node, viewer, [other for other in neighbours[node] if other != viewer]


def edge_splits(neighbours: Neighbours) -> list[int]:
    """The languages below each node. The edge between a and b has the split `[a] & [b]`."""
    splits = [(len(around) == 1) << node for node, around in enumerate(neighbours)]
    for node, parent in edges_upwards(neighbours):
        splits[parent] |= splits[node]
    return splits


class Crossings(NamedTuple):
    """`states[node, character]` is the state shown both in the node's clade and outside it.

    The states of all characters are numbered together from 1, and 0 is none. `inside` counts the
    clade's languages that show it, out of `totals[state]`. A clade can stand for its languages:
    it takes part in a quartet through this state alone.
    """

    states: Int[np.ndarray, "nodes characters"]
    inside: Int[np.ndarray, "nodes characters"]
    totals: Int[np.ndarray, " states"]

    @classmethod
    def of_languages(cls, groups: Groups, count: int) -> Self:
        """With rows for the inner nodes, which `join` fills."""
        states = np.zeros((2 * count - 2, len(groups)), np.int32)
        totals = [0]
        for character, its_groups in enumerate(groups):
            column = [0] * count
            for group in its_groups:
                for language in group:
                    column[language] = len(totals)
                totals.append(len(group))
            states[:count, character] = column
        return cls(states, np.sign(states), np.array(totals))

    def join(self, node: int, children: list[int]) -> None:
        """Where two states clash, the one with more languages in the clade goes on."""
        states, inside = self.states[children], self.inside[children]
        state = np.where(inside[0] >= inside[1], *states)
        count = np.sum(inside * (states == state), 0)
        crosses = count < self.totals[state]
        self.states[node], self.inside[node] = state * crosses, count * crosses
