"""A first tree, by joining sisters that no quartet parts (after Mossel and Steel).

A character gives a quartet xa|yb exactly when x and y show different states and each shares its
state with another language. So n² counts stand for all n⁴ quartets. If every two inner nodes
are the ends of some quartet's middle path, only true sisters are never parted, and the tree is
the true one; O(log n) characters bring that about (Theorem 7.1).
"""

import numpy as np

from ppl_lang.reconstruction.unrooted import Crossings, Groups, Neighbours, attach


def join_cherries(groups: Groups, count: int) -> Neighbours:
    """Join the pair with the least share of characters against it, until three clades remain."""
    crossings = Crossings.of_languages(groups, count)
    neighbours: Neighbours = [[] for _ in crossings.states]
    nodes = np.arange(count)
    waiting = np.ones(count, bool)
    doubt = np.full((count, count), np.inf)

    def compare(slot: int, others: np.ndarray) -> None:
        own = crossings.states[nodes[slot]]
        own, theirs = own[own > 0], crossings.states[nodes[others]][:, own > 0]
        agree, comparable = np.sum(theirs == own, 1), np.count_nonzero(theirs, 1)
        against = comparable - agree
        # Pairs that nothing parts go first, the best attested before the others.
        doubt[slot, others] = doubt[others, slot] = np.where(
            against, against / np.maximum(comparable, 1), -agree
        )

    for slot in range(1, count):
        compare(slot, np.arange(slot))
    for node in range(count, 2 * count - 3):
        slot, gone = divmod(int(doubt.argmin()), count)
        children = nodes[[slot, gone]].tolist()
        attach(neighbours, node, children)
        crossings.join(node, children)
        nodes[slot], waiting[gone] = node, False
        doubt[gone] = doubt[:, gone] = np.inf
        compare(slot, np.flatnonzero(waiting & (nodes != node)))
    attach(neighbours, 2 * count - 3, nodes[waiting].tolist())
    return neighbours
