"""Rearrange a tree until no move saves a change, for characters that it does not all fit.

A character needs one change fewer than it has states if its quartets hold. Each further change
is a parallel development or a loan. Fitch's sets for all characters sit in one integer, in a
field of bits each, and a spare bit above each field catches the carry that tells if it is empty.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from ppl_lang.reconstruction.splits import members
from ppl_lang.reconstruction.unrooted import Groups, Neighbours, both_ways, edge_splits

# The most edges that a subtree passes in one move.
REACH = 6

# The Fitch sets of the first node's side of each edge.
type _Views = dict[tuple[int, int], int]


class Ties(NamedTuple):
    """The splits that an equally good tree lacks, and the characters that fit such a tree worse."""

    splits: set[int]
    characters: set[int]


class Fitch:
    def __init__(self, groups: Groups, count: int) -> None:
        self.width = max(map(len, groups), default=1)
        self.fewest = sum(len(its_groups) - 1 for its_groups in groups)
        field, step = (1 << self.width) - 1, self.width + 1
        lowest = ((1 << step * len(groups)) - 1) // ((1 << step) - 1)
        self.full, self.spare = lowest * field, lowest << self.width
        shown = [bytearray(step * len(groups) // 8 + 1) for _ in range(count)]
        for character, its_groups in enumerate(groups):
            for position, group in enumerate(its_groups, character * step):
                for language in group:
                    shown[language][position >> 3] |= 1 << (position & 7)
        # A language that is in no group may have any state.
        self.leaves = [
            states | self._fields(self.empty(states))
            for states in (int.from_bytes(bits, "little") for bits in shown)
        ]

    def empty(self, sets: int) -> int:
        """The spare bit of each character whose set is empty."""
        return (sets + self.full) & self.spare ^ self.spare

    def _fields(self, spares: int) -> int:
        return spares - (spares >> self.width)

    def join(self, one: int, other: int) -> int:
        common = one & other
        return common | (one | other) & self._fields(self.empty(common))

    def views(self, neighbours: Neighbours) -> tuple[_Views, int]:
        """The sets on both sides of every edge, and the number of extra changes."""
        views: _Views = {}
        changes = 0
        for node, viewer, behind in both_ways(neighbours):
            sets = [views[other, node] for other in behind]
            views[node, viewer] = self.join(*sets) if sets else self.leaves[node]
            # Each node counts once, on the way up.
            if sets and (viewer, node) not in views:
                changes += self.empty(sets[0] & sets[1]).bit_count()
        changes += self.empty(views[neighbours[0][0], 0] & self.leaves[0]).bit_count()
        return views, changes - self.fewest

    def regrafts(
        self, neighbours: Neighbours, views: _Views, subtree: int, joint: int
    ) -> Iterator[tuple[int, int, tuple[int, ...]]]:
        """Each move of a subtree: the changes it adds, the characters that lose, and its path.

        The path starts at the joint, and its last two nodes are the edge that the joint goes to.
        """
        moved = views[subtree, joint]
        before = self.empty(moved & views[joint, subtree])
        cost = before.bit_count()
        one, other = (node for node in neighbours[joint] if node != subtree)
        pending: list[tuple[tuple[int, ...], int]]
        pending = [((joint, one), views[other, joint]), ((joint, other), views[one, joint])]
        while pending:
            path, behind = pending.pop()
            node = path[-1]
            ahead = [each for each in neighbours[node] if each != path[-2]]
            for target, aside in zip(ahead, reversed(ahead), strict=True):
                rest = self.join(behind, views[aside, node])
                after = self.empty(moved & self.join(rest, views[target, node]))
                added = after.bit_count() - cost
                yield added, 0 if added else after & ~before, (*path, target)
                if len(path) <= REACH:
                    pending.append(((*path, target), rest))


def rearrange(neighbours: Neighbours, groups: Groups, count: int) -> Ties:
    """Improve the tree in place. Ties are not looked for on a tree that fits every character."""
    fitch = Fitch(groups, count)
    views, extra = fitch.views(neighbours)
    slots = [(joint, side) for joint in range(count, len(neighbours)) for side in range(3)]
    tied: set[tuple[int, int]] = set()
    losers = turn = last_move = 0
    while extra and turn < last_move + len(slots):
        joint, side = slots[turn % len(slots)]
        subtree = neighbours[joint][side]
        turn += 1
        moves = list(fitch.regrafts(neighbours, views, subtree, joint))
        for added, losing, path in moves:
            if not added:
                tied.update(pairwise(path[:-1]))
                losers |= losing
        if moves and (best := min(moves))[0] < 0:
            _regraft(neighbours, subtree, best[2])
            views, extra = fitch.views(neighbours)
            tied, losers, last_move = set(), 0, turn
    splits = edge_splits(neighbours)
    return Ties(
        {splits[a] & splits[b] for a, b in tied},
        {bit // (fitch.width + 1) for bit in members(losers)},
    )


def _regraft(neighbours: Neighbours, subtree: int, path: tuple[int, ...]) -> None:
    def redirect(node: int, old: int, new: int) -> None:
        neighbours[node][neighbours[node].index(old)] = new

    joint, near, far = path[0], *path[-2:]
    one, other = (node for node in neighbours[joint] if node != subtree)
    redirect(one, joint, other)
    redirect(other, joint, one)
    redirect(near, far, joint)
    redirect(far, near, joint)
    neighbours[joint] = [subtree, near, far]
