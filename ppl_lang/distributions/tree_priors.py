"""Priors on dated trees, under clade constraints, and bounds and densities on ages.

Their densities are over labelled topologies and node ages, and are not normalised.
"""

import math
from typing import Any, Literal

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array, lax
from jaxtyping import Float
from numpyro.distributions import Distribution, constraints

from ppl_lang.data import InputError
from ppl_lang.trees import Constraints, Topology, Tree, per_topology
from ppl_lang.trees.age_densities import log_density, quantiles
from ppl_lang.trees.constraints import Placement
from ppl_lang.trees.coordinates import AgeCoordinates
from ppl_lang.trees.random_trees import random_depths, random_topology
from ppl_lang.trees.relaxation import log_room_beyond, with_stated_minima
from ppl_lang.trees.sweeps import fold_down, upward
from ppl_lang.trees.volume import log_volume

type Weighting = Literal["topologies", "labelled-histories"]

# The bound of a root that has none, in years: age coordinates need a finite one.
UNBOUNDED = 1e9


def sample_tree(name: str, prior: "TreePrior") -> Tree:
    """Declare the model's tree."""
    return prior.calibrations.with_ancestors(Tree.unpack(numpyro.sample(name, prior)))


class TreePrior(Distribution):
    """What all tree priors share: the calibrations, and the weight of a topology.

    With `uniform_on="topologies"` each topology is divided by its number of orderings in time.
    """

    support = constraints.real_vector
    pytree_aux_fields: tuple[str, ...] = (
        "calibrations",
        "max_root_age",
        "root_limit",
        "uniform_on",
    )

    def __init__(
        self, calibrations: Constraints, max_root_age: float, uniform_on: Weighting
    ) -> None:
        self.calibrations = calibrations
        self.max_root_age = max_root_age
        self.root_limit: Any = max_root_age  # the same, where it may be differentiated in
        self.uniform_on = uniform_on
        super().__init__(event_shape=(6 * len(calibrations.languages) - 5,), validate_args=False)

    def log_prob(self, value: Float[Array, " packed"]) -> Float[Array, ""]:
        tree = Tree.unpack(value)
        placement = per_topology(lambda: self.calibrations.place(tree.topology))
        inside = (placement.lower <= tree.ages) & (tree.ages <= placement.upper)
        valid = placement.holds & inside.all() & (tree.lengths > 0).all()
        density = self.log_age_density(tree, placement)
        if densities := self.calibrations.densities:
            nodes = per_topology(lambda: self.calibrations.density_nodes(tree.topology, placement))
            texts, forms = [each.text for each in densities], self.calibrations.numbers.forms
            density += log_density(texts, forms, tree.ages[nodes])
        if self.uniform_on == "topologies":
            inner = slice(tree.topology.languages, None)
            density += per_topology(lambda: jnp.log(tree.topology.clade_sizes()[inner] - 1.0).sum())
        return jnp.where(valid & (tree.root_age <= self.max_root_age), density, -jnp.inf)

    def log_age_density(self, tree: Tree, placement: Placement) -> Float[Array, ""]:
        """The log density of a tree that meets the constraints, uniform on labelled histories."""
        raise NotImplementedError

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        keys = jax.random.split(key, math.prod(sample_shape))
        return lax.map(lambda key: self.draw(key).pack(), keys).reshape(self.shape(sample_shape))

    def draw(self, key: Array, root_age: float | None = None) -> Tree:
        """An exact draw, or one given the root's age."""
        if self.calibrations.calibrations:
            raise InputError("A tree under calibrations is drawn by a fit with prior_only.")
        keys, count = jax.random.split(key, 3), len(self.calibrations.languages)
        topology = random_topology(keys[0], count, self.uniform_on == "labelled-histories")
        return Tree(topology, self.random_ages(keys[1], random_depths(keys[2], topology), root_age))

    def random_ages(self, key: Array, depths: Array, root_age: float | None) -> Array:
        """The nodes' ages, from depths that are uniform with the root at 1."""
        raise NotImplementedError

    def dated_ages(self, rng: np.random.Generator, tries: int) -> Float[np.ndarray, "draws groups"]:
        """Independent draws of the dated groups' ages. There are none if only a chain can tell."""
        return np.zeros((0, self.calibrations.none))

    def coordinates(self, topology: Topology) -> AgeCoordinates:
        placement = self.calibrations.place(topology)
        inner = np.arange(topology.languages, topology.root + 1)
        movable = np.concatenate([self.calibrations.undated_leaves, inner])
        upper = jnp.minimum(placement.upper, self.root_limit)
        return AgeCoordinates(topology, placement.lower, upper, movable)


class UniformRootAge(TreePrior):
    """Ages are weighted so that the root's is nearly uniform up to `max_root_age`.

    A node is *capped* if a calibration bounds it from above, and *free* if neither it nor any
    ancestor is. The room of a free node grows with the root's age, and the density divides it out.

    A node with a density is capped too. The room beneath it would carry its age far into the
    density's tail, and the root with it, so that room is divided out too. Without densities this is
    TraitLab's prior, which measures each node's room by itself. That is far off where there are
    many ancient languages, so with densities the room of all the free nodes is measured together.

    The weights follow the calibrations as `stated`, so that relaxing one changes nothing where it
    holds. `trees.relaxation` continues them to where it does not.
    """

    def __init__(
        self,
        calibrations: Constraints,
        max_root_age: float = 16_000,
        uniform_on: Weighting = "topologies",
    ) -> None:
        super().__init__(calibrations, max_root_age, uniform_on)

    def log_age_density(self, tree: Tree, placement: Placement) -> Float[Array, ""]:
        table = self.calibrations
        weigh = self._under_densities if table.stated.densities else self._under_bounds
        if table.relaxed is None:
            return weigh(tree, placement)
        stated = per_topology(lambda: table.stated.place(tree.topology))
        lower = with_stated_minima(table, tree, placement)
        beyond = log_room_beyond(table, tree, placement, stated.upper < self.max_root_age)
        return weigh(tree, stated._replace(lower=lower)) + beyond

    def _under_bounds(self, tree: Tree, placement: Placement) -> Float[Array, ""]:
        table, topology, count = self.calibrations.stated, tree.topology, tree.topology.languages
        # Each calibration caps one node at most, and the parent by preference.
        caps_parent = table.originate_max < self.max_root_age
        caps_own = ~caps_parent & (table.max < self.max_root_age) & (table.max > 0)
        if not np.any(caps_parent | caps_own):
            return -(count - 2) * jnp.log(tree.root_age - tree.ages[:count].min())

        def floors_and_free() -> tuple[Array, Array]:
            """A capped node's least age, or -1; and which inner nodes below the root are free."""
            for_own = jnp.where(caps_own, low := table.numbers.min, -1.0)
            for_parent = jnp.where(caps_parent, jnp.maximum(table.numbers.originate_min, low), -1.0)
            from_children = for_parent[placement.own[topology.children]].max(axis=1)
            floors = for_own[placement.own].at[count:].max(from_children)
            uncapped = floors[count:] < 0
            free = fold_down(jnp.logical_and, uncapped[-1], uncapped[:-1], topology.inner_parents)
            return floors, free[:-1]

        floors, free = per_topology(floors_and_free)
        if self.calibrations.relaxed:
            floors = jnp.minimum(floors, tree.ages)
        least = upward(
            lambda first, second, floor: jnp.where(floor < 0, jnp.maximum(first, second), floor),
            jnp.where(floors[:count] < 0, tree.ages[:count], floors[:count]),
            floors[count:],
            topology.children,
        )[count:-1]
        return jnp.sum(free * jnp.log((self.root_limit - least) / (tree.root_age - least)))

    def random_ages(self, key: Array, depths: Array, root_age: float | None) -> Array:
        return depths * (root_age or jax.random.uniform(key, maxval=self.max_root_age))

    def dated_ages(self, rng: np.random.Generator, tries: int) -> Float[np.ndarray, "draws groups"]:
        """If densities date every clade that is dated, the free ages integrate out.

        The dated ones are then independent, but for each lying below those of the clades around it.
        """
        table, texts = self.calibrations, {x.group: x.text for x in self.calibrations.densities}
        bounded = (table.sizes > 1) & ((table.min > 0) | (table.max < self.max_root_age))
        bounded[list(texts)] = False
        on_parents = table.originate_min.any() or np.isfinite(table.originate_max).any()
        is_plain = len(texts) == len(table.densities) and not table.relaxed
        if not texts or not is_plain or bounded.any() or on_parents:
            return super().dated_ages(rng, tries)
        ages, fits = np.zeros((table.none + 1, tries)), np.ones(tries, bool)
        for group in range(table.none):
            low, high = table.min[group], min(table.max[group], self.max_root_age)
            if group in texts or table.sizes[group] == 1 or group == table.family:
                chances = rng.random(tries)
                age = (
                    quantiles(texts[group], chances)
                    if group in texts
                    else low + chances * (high - low)
                )
                fits &= (np.maximum(ages[group], low) <= age) & (age <= high)
                ages[group] = age
            ages[table.enclosing[group]] = np.maximum(ages[table.enclosing[group]], ages[group])
        return ages[:-1, fits].T

    def _under_densities(self, tree: Tree, placement: Placement) -> Float[Array, ""]:
        """Divide by the volume of the free ages, so that each anchor's age is as its density says.

        A free node's *anchor* is its first ancestor that has a density, or else the root. In place
        of its room, it weighs in with a typical age of that anchor, which no age can change.
        """
        table, topology, count = self.calibrations.stated, tree.topology, tree.topology.languages

        def free_and_anchors() -> tuple[Array, Array, Array]:
            nodes = table.density_nodes(topology, placement)
            numbers = jnp.arange(count, topology.root + 1)
            dated = jnp.zeros(topology.root + 1, bool).at[nodes].set(True)[count:]
            capped = dated | (placement.upper[count:] < self.max_root_age)
            # Below a node that only bounds cap, nothing is free.
            handed = jnp.where(dated | ~capped, numbers, -1)
            anchors = fold_down(
                lambda above, node: jnp.where(node[0], node[1], above),
                handed[-1],
                (capped[:-1], handed[:-1]),
                topology.inner_parents,
            )
            free = (~capped & (anchors >= 0)).at[-1].set(False)
            anchors = jnp.where(free, anchors, numbers)
            tops = jnp.full(topology.root + 1, self.root_limit, float)
            tops = tops.at[nodes].min(jnp.maximum(table.numbers.medians, 1.0))[anchors]
            return (
                free,
                anchors,
                jnp.sum(free * jnp.log(tops / (topology.clade_sizes()[count:] - 1))),
            )

        free, anchors, log_weight = per_topology(free_and_anchors)
        return log_weight - log_volume(tree, placement.lower, free, anchors)
