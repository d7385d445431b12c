"""Calibrations as tables, and where they fall on a topology."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from ppl_lang.data import Calibration, InputError
from ppl_lang.data.ancestors import ANCESTOR_EDGE
from ppl_lang.trees.age_densities import quantiles, standard
from ppl_lang.trees.layout import row
from ppl_lang.trees.sweeps import fold_up
from ppl_lang.trees.topology import Topology
from ppl_lang.trees.tree import Tree

# An inner node of fixed age is given this much room, in years. Every topology then has the same
# number of ages, even where two fixed ages can fall on one node.
FIXED_WIDTH = 1e-6
# A density is cut off where this much of its mass lies beyond, which gives its node bounds.
_TAIL = 1e-9


class Placement(NamedTuple):
    """The constraints as they fall on the nodes of one topology."""

    holds: Bool[Array, ""]  # every constrained clade is in the tree
    own: Int[Array, " nodes"]  # the group that the node is the ancestor of, or `Constraints.none`
    home: Int[Array, " nodes"]  # the smallest group that holds more than the node's languages
    lower: Float[Array, " nodes"]  # the least age that the node's and its descendants' bounds allow
    upper: Float[Array, " nodes"]  # the node's own upper bound


class AgeDensity(NamedTuple):
    group: int
    on_parent: bool
    text: str


class Numbers(NamedTuple):
    """The tables as a density computes with them, so that it can be differentiated in them."""

    min: Any
    max: Any
    originate_min: Any
    originate_max: Any
    forms: Any  # of the densities
    medians: Any


class Constraints:
    """The calibrations of a set of languages: what a model receives as `calibrations`.

    The tables have one row for each *group*: first each language, then each constrained clade
    from small to large, with the whole family last, and then the row `none`, which bounds
    nothing. Calibrations of the same languages share a group. The clades of a backbone that leaves
    some languages free have no rows: they are constraints of their own, on the other languages.

    After `relaxing`, the tables lack the ages of the calibration `relaxed`, and `stated` has them
    all. Otherwise `stated` is these constraints themselves.
    """

    def __init__(self, languages: Sequence[str], calibrations: Sequence[Calibration] = ()) -> None:
        self.languages = tuple(languages)
        self.calibrations = tuple(calibrations)
        self.stated: Constraints = self
        self.relaxed: Calibration | None = None
        self._backbones = _backbones(self.languages, self.calibrations)
        calibrations = [each for each in calibrations if not each.free]
        numbers = {name: number for number, name in enumerate(languages)}
        sets = [frozenset(numbers[name] for name in each.taxa) for each in calibrations]
        singles = [frozenset([number]) for number in numbers.values()]
        groups = sorted(dict.fromkeys([*singles, *sets, frozenset(numbers.values())]), key=len)
        self._numbers, self._rows = numbers, {group: index for index, group in enumerate(groups)}
        ancestors = {numbers[each.ancestor] for each in calibrations if each.ancestor}
        self.ancestors = np.array(sorted(ancestors), int)
        self.family, self.none = len(groups) - 1, len(groups)
        self.sizes = np.array([*map(len, groups), 0], np.int32)
        self.enclosing = _enclosing(groups)

        self.min, self.originate_min = np.zeros((2, len(groups) + 1))
        self.max, self.originate_max = np.full((2, len(groups) + 1), np.inf)
        self.densities: list[AgeDensity] = []
        for each, at in zip(calibrations, map(self._rows.__getitem__, sets), strict=True):
            for on_parent, low, high, density in each.datings:
                least, most = quantiles(density, [_TAIL, 1 - _TAIL]) if density else (low, high)
                lows = self.originate_min if on_parent else self.min
                highs = self.originate_max if on_parent else self.max
                lows[at], highs[at] = max(lows[at], low, least), min(highs[at], high, most)
                self.densities += [AgeDensity(at, on_parent, density)] if density else []
        if self.originate_min[self.family] > 0 or self.originate_max[self.family] < np.inf:
            raise InputError("the ancestor of all the languages has no parent to bound")

        is_leaf = self.sizes == 1
        self.max[is_leaf & (self.min == 0) & np.isinf(self.max)] = 0
        self.max[~is_leaf & (self.min == self.max)] += FIXED_WIDTH
        self.originate_max[self.originate_min == self.originate_max] += FIXED_WIDTH
        self.numbers = Numbers(
            *(self.min, self.max, self.originate_min, self.originate_max),
            np.reshape([standard(each.text)[1:] for each in self.densities], (-1, 3)),
            np.array([quantiles(each.text, 0.5) for each in self.densities]),
        )

    def relaxing(self, calibration: Calibration) -> "Constraints":
        """With this calibration's clade, but not its ages. A language that it dates has any age."""
        kept = [each.undated() if each == calibration else each for each in self.calibrations]
        table, group = Constraints(self.languages, kept), self.group_of(calibration.taxa)
        table.stated, table.relaxed = self, calibration
        if table.max[group] == 0 < self.max[group]:
            table.max[group] = np.inf
        return table

    @property
    def undated_leaves(self) -> Int[np.ndarray, " leaves"]:
        """The languages whose age is uncertain."""
        return np.flatnonzero((self.sizes == 1) & (self.min < self.max))

    @property
    def bounds_from_below(self) -> bool:
        return bool(self.min.any() or self.originate_min.any() or self.densities)

    @property
    def bounds_from_above(self) -> bool:
        uppers = np.concatenate([self.max, self.originate_max])
        return bool(np.any(np.isfinite(uppers) & (uppers > 0)))

    @property
    def root_has_density(self) -> bool:
        return any(each.group == self.family for each in self.densities)

    def with_ancestors(self, tree: Tree) -> Tree:
        """The sampler holds a direct ancestor at age 0. This puts it just below its node."""
        if not len(self.ancestors):
            return tree
        ages = tree.ages[tree.topology.parents[self.ancestors]] - ANCESTOR_EDGE
        return tree._replace(ages=tree.ages.at[self.ancestors].set(ages))

    def group_of(self, taxa: Sequence[str]) -> int:
        return self._rows[frozenset(self._numbers[name] for name in taxa)]

    def without_freedom(self) -> "Constraints":
        """Stricter constraints, for building a start tree, in which no language is free.

        A free language joins a backbone's clade only if another clade ties it to part of that one.
        """
        firm = [each for each in self.calibrations if not each.free]
        if len(firm) == len(self.calibrations):
            return self
        clades, grown = [set(each.taxa) for each in firm], []
        for each in (each for each in self.calibrations if each.free):
            members, free = set(each.taxa), set(each.free)
            tied = (clade for clade in clades if set() < clade - free < members)
            grown.append(replace(each, taxa=tuple(members.union(*tied)), free=()))
        return Constraints(self.languages, firm + grown)

    def place(self, topology: Topology) -> Placement:
        """Find each group's node in one sweep: a clade is complete when it reaches its size."""
        count, children = topology.languages, topology.children
        sizes = jnp.asarray(self.sizes)
        home, size = self._climb(topology, np.arange(count))
        inside = home[children]
        completed = jnp.where(size[count:] == sizes[inside[:, 0]], inside[:, 0], self.none)
        own = jnp.concatenate([jnp.arange(count, dtype=jnp.int32), completed])

        low, high, parent_low, parent_high = map(jnp.asarray, self.numbers[:4])
        lower = low[own].at[count:].max(parent_low[own[children]].max(axis=1))
        upper = high[own].at[count:].min(parent_high[own[children]].min(axis=1))
        least = fold_up(
            lambda first, second, bound: jnp.maximum(jnp.maximum(first, second), bound),
            lower[:count],
            lower[count:],
            children,
        )
        holds = jnp.all(inside[:, 0] == inside[:, 1])
        for backbone, rows in self._backbones:
            homes, held = (each[children] for each in backbone._climb(topology, rows))
            holds &= jnp.all((homes[:, 0] == homes[:, 1]) | (held == 0).any(axis=1))
        return Placement(holds, own, home, least, upper)

    def nodes(
        self,
        topology: Topology,
        placement: Placement,
        groups: Int[np.ndarray, " some"],
        on_parent: Bool[np.ndarray, " some"],
    ) -> Int[Array, " some"]:
        """The ancestor of each of these groups, or its parent."""
        numbers = jnp.arange(topology.root + 1, dtype=jnp.int32)
        own = jnp.zeros(self.none + 1, jnp.int32).at[placement.own].set(numbers)[groups]
        return jnp.where(on_parent, topology.parents.at[own].get(mode="clip"), own)

    def density_nodes(self, topology: Topology, placement: Placement) -> Int[Array, " densities"]:
        groups, on_parent, _ = map(np.array, zip(*self.densities, strict=True))
        return self.nodes(topology, placement, groups, on_parent)

    def _climb(self, topology: Topology, rows: Int[np.ndarray, " leaves"]) -> Int[Array, "2 nodes"]:
        """Each node's home and size. A leaf whose row is `none` is passed over."""
        sizes, enclosing = jnp.asarray(self.sizes), jnp.asarray(self.enclosing)
        passes_over = np.any(rows == self.none)

        def climb(first: Array, second: Array, _: None) -> Array:
            home, size = first[0], first[1] + second[1]
            if passes_over:
                home = jnp.minimum(home, second[0])
            return jnp.stack(
                [jnp.where(size == row(sizes, home), row(enclosing, home), home), size]
            )

        leaves = np.stack([self.enclosing[rows], self.sizes[rows]], axis=1)
        return fold_up(climb, jnp.asarray(leaves), None, topology.children).T


def _backbones(
    languages: Sequence[str], calibrations: Sequence[Calibration]
) -> list[tuple[Constraints, Int[np.ndarray, " leaves"]]]:
    """For each set of free languages, the constraints on the rest, and each language's row."""
    backbones = []
    for free in dict.fromkeys(frozenset(each.free) for each in calibrations if each.free):
        bound = [name for name in languages if name not in free]
        clades = [replace(each, free=()) for each in calibrations if set(each.free) == free]
        table, rows = Constraints(bound, clades), {name: at for at, name in enumerate(bound)}
        backbones.append((table, np.array([rows.get(name, table.none) for name in languages])))
    return backbones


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
