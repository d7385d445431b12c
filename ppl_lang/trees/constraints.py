"""Calibrations as tables, and where they fall on a topology."""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from ppl_lang.data import Calibration, InputError
from ppl_lang.trees.sweeps import fold_up, row
from ppl_lang.trees.topology import Topology

# An inner node of fixed age is given this much room, in years. Every topology then has the same
# number of ages, even where two fixed ages can fall on one node.
FIXED_WIDTH = 1e-6


class Placement(NamedTuple):
    """The constraints as they fall on the nodes of one topology."""

    holds: Bool[Array, ""]  # every constrained clade is in the tree
    own: Int[Array, " nodes"]  # the group that the node is the ancestor of, or `Constraints.none`
    home: Int[Array, " nodes"]  # the smallest group that holds more than the node's languages
    lower: Float[Array, " nodes"]  # the least age that the node's and its descendants' bounds allow
    upper: Float[Array, " nodes"]  # the node's own upper bound


class Constraints:
    """The calibrations of a set of languages: what a model receives as `calibrations`.

    The tables have one row for each *group*: first each language, then each constrained clade
    from small to large, with the whole family last, and then the row `none`, which bounds
    nothing. Calibrations of the same languages share a group.
    """

    def __init__(self, languages: Sequence[str], calibrations: Sequence[Calibration] = ()) -> None:
        self.languages = tuple(languages)
        self.calibrations = tuple(calibrations)
        numbers = {name: number for number, name in enumerate(languages)}
        sets = [frozenset(numbers[name] for name in each.taxa) for each in calibrations]
        singles = [frozenset([number]) for number in numbers.values()]
        groups = sorted(dict.fromkeys([*singles, *sets, frozenset(numbers.values())]), key=len)
        rows = {group: index for index, group in enumerate(groups)}
        self.family, self.none = len(groups) - 1, len(groups)
        self.sizes = np.array([*map(len, groups), 0], np.int32)
        self.enclosing = _enclosing(groups)

        self.min, self.originate_min = np.zeros((2, len(groups) + 1))
        self.max, self.originate_max = np.full((2, len(groups) + 1), np.inf)
        at = np.array([rows[group] for group in sets], int)
        np.maximum.at(self.min, at, [each.min for each in calibrations])
        np.minimum.at(self.max, at, [each.max for each in calibrations])
        np.maximum.at(self.originate_min, at, [each.originate_min for each in calibrations])
        np.minimum.at(self.originate_max, at, [each.originate_max for each in calibrations])
        if self.originate_min[self.family] > 0 or self.originate_max[self.family] < np.inf:
            raise InputError("the ancestor of all the languages has no parent to bound")

        is_leaf = self.sizes == 1
        self.max[is_leaf & (self.min == 0) & np.isinf(self.max)] = 0
        self.max[~is_leaf & (self.min == self.max)] += FIXED_WIDTH
        self.originate_max[self.originate_min == self.originate_max] += FIXED_WIDTH

    @property
    def undated_leaves(self) -> Int[np.ndarray, " leaves"]:
        """The languages whose age is uncertain."""
        return np.flatnonzero((self.sizes == 1) & (self.min < self.max))

    @property
    def bounds_from_below(self) -> bool:
        return bool(self.min.any() or self.originate_min.any())

    @property
    def bounds_from_above(self) -> bool:
        uppers = np.concatenate([self.max, self.originate_max])
        return bool(np.any(np.isfinite(uppers) & (uppers > 0)))

    def place(self, topology: Topology) -> Placement:
        """Find each group's node in one sweep: a clade is complete when it reaches its size."""
        count, children = topology.languages, topology.children
        sizes, enclosing = jnp.asarray(self.sizes), jnp.asarray(self.enclosing)

        def climb(first: Array, second: Array, _: None) -> Array:
            home, size = first[0], first[1] + second[1]
            return jnp.stack(
                [jnp.where(size == row(sizes, home), row(enclosing, home), home), size]
            )

        leaves = jnp.stack([enclosing[:count], sizes[:count]], axis=1)
        home, size = fold_up(climb, leaves, None, children).T
        inside = home[children]
        completed = jnp.where(size[count:] == sizes[inside[:, 0]], inside[:, 0], self.none)
        own = jnp.concatenate([jnp.arange(count, dtype=jnp.int32), completed])

        lower, upper = jnp.asarray(self.min)[own], jnp.asarray(self.max)[own]
        lower = lower.at[count:].max(jnp.asarray(self.originate_min)[own[children]].max(axis=1))
        upper = upper.at[count:].min(jnp.asarray(self.originate_max)[own[children]].min(axis=1))
        least = fold_up(
            lambda first, second, bound: jnp.maximum(jnp.maximum(first, second), bound),
            lower[:count],
            lower[count:],
            children,
        )
        return Placement(jnp.all(inside[:, 0] == inside[:, 1]), own, home, least, upper)


def _enclosing(groups: list[frozenset[int]]) -> Int[np.ndarray, " groups"]:
    """The smallest other group that holds each one, for groups sorted by size."""
    enclosing = np.full(len(groups) + 1, len(groups), np.int32)
    largest = np.arange(len(groups[-1]))
    for index in range(len(largest), len(groups)):
        members = list(groups[index])
        parts = np.unique(largest[members])
        if sum(len(groups[part]) for part in parts) != len(members):
            raise InputError("clades overlap, and neither holds the other")
        enclosing[parts] = largest[members] = index
    return enclosing
