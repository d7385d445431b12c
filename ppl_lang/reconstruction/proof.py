"""The splits of a tree that every tree has if it fits the same characters.

Two states of one character give a partial split P|Q: some edge has P on one side and Q on the
other. Take the edge next to P, and another character. If one of its states is in both P and Q,
or in all of P, then that state holds the edge or the node at its end. No other state can cross,
so those with a member in Q lie wholly on Q's side. This is the dyadic closure of the quartets,
on whole sets at a time. A partial split that grows to hold every language is proved.

The tree only suggests where to start: no step assumes it.
"""

import numpy as np
from jaxtyping import Bool, Int

from ppl_lang.reconstruction.unrooted import (
    Crossings,
    Groups,
    Neighbours,
    edge_splits,
    edges_upwards,
)

type _Side = Bool[np.ndarray, " clades"]


def proved_splits(neighbours: Neighbours, groups: Groups, count: int) -> dict[int, int]:
    """Each with the number of characters that hold its ends apart. The groups must fit the tree."""
    crossings = Crossings.of_languages(groups, count)
    states, parents = crossings.states, dict(edges_upwards(neighbours))
    for node, parent in parents.items():
        if node >= count:
            crossings.join(node, [child for child in neighbours[node] if child != parent])
    unproved = {node for node, parent in parents.items() if min(node, parent) >= count}

    def beyond(node: int, other: int, passable: set[int]) -> list[int]:
        """The first edges that cannot be passed, going away from `other`, by their lower nodes."""
        found, pending = [], [(node, other)]
        for here, previous in pending:
            for onward in neighbours[here]:
                if onward != previous:
                    edge = onward if parents[here] != onward else here
                    if edge in passable:
                        pending.append((onward, here))
                    else:
                        found.append(edge)
        return found

    splits, proved = edge_splits(neighbours), {}
    failed_among: dict[int, int] = {}
    # A proved edge stands for all that lies beyond it, which can complete a proof that failed.
    gained = True
    while gained:
        gained = False
        for node in [node for node in parents if node in unproved]:
            ends = [(node, parents[node]), (parents[node], node)]
            (a, b), (c, d) = (states[beyond(*end, set())] for end in ends)
            # Only states that meet at the two ends can single this edge out.
            seeds = np.flatnonzero((a == b) & (c == d) & (a != c) & (a > 0) & (c > 0))
            if not len(seeds):
                continue
            clades = [edge for end in ends for edge in beyond(*end, unproved)]
            if failed_among.get(node) == len(clades):
                continue
            table = states[clades]
            if _completes(table, *((table[:, seeds] == end[seeds]).T for end in (a, c))):
                proved[splits[node]] = len(seeds)
                unproved.remove(node)
                gained = True
            else:
                failed_among[node] = len(clades)
    return proved


def _completes(
    table: Int[np.ndarray, "clades characters"],
    firsts: Bool[np.ndarray, "seeds clades"],
    seconds: Bool[np.ndarray, "seeds clades"],
) -> bool:
    """Whether one of these partial splits grows into a whole one."""
    while len(firsts):
        first, second, placed = firsts[0], seconds[0], 0
        while placed < (now := np.sum(first | second)):
            second = _grown(table, first, second)
            first, placed = _grown(table, second, first), now
        if placed == len(table):
            return True
        # Those that lie within this one have been taken as far as it goes.
        fresh = np.any((firsts & ~first) | (seconds & ~second), 1)
        firsts, seconds = firsts[fresh], seconds[fresh]
    return False


def _grown(table: Int[np.ndarray, "clades characters"], fixed: _Side, growing: _Side) -> _Side:
    unplaced = ~(fixed | growing)
    if not unplaced.any():
        return growing
    reached = np.zeros(table.max() + 1, bool)
    reached[table[growing]] = True
    reached[0] = False
    held = table[fixed]
    barrier = np.max(held * (reached[held] | np.all(held == held[0], 0)), 0)
    rest = table[unplaced]
    grown = growing.copy()
    grown[unplaced] = np.any(reached[rest] & (rest != barrier) & (barrier > 0), 1)
    return grown
