"""Priors on dated trees, under clade constraints, and bounds and densities on ages.

Their densities are over labelled topologies and node ages, and are not normalised.
"""

from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Float, Int
from numpyro.distributions import Distribution, constraints

from ppl_lang.trees import Constraints, Topology, Tree, per_topology
from ppl_lang.trees.age_densities import central_interval, log_density
from ppl_lang.trees.constraints import Placement
from ppl_lang.trees.coordinates import AgeCoordinates
from ppl_lang.trees.sweeps import fold_down, upward

type Weighting = Literal["topologies", "labelled-histories"]

# The bound of a root that has none, in years: age coordinates need a finite one.
UNBOUNDED = 1e9
# Where topologies are weighed, a density stands for the range that leaves this much on each side.
_NOMINAL_TAIL = 0.025


def sample_tree(name: str, prior: "TreePrior") -> Tree:
    """Declare the model's tree."""
    return Tree.unpack(numpyro.sample(name, prior))


class TreePrior(Distribution):
    """What all tree priors share: the calibrations, and the weight of a topology.

    With `uniform_on="topologies"` each topology is divided by its number of orderings in time.
    """

    support = constraints.real_vector
    pytree_aux_fields: tuple[str, ...] = ("calibrations", "max_root_age", "uniform_on")

    def __init__(
        self, calibrations: Constraints, max_root_age: float, uniform_on: Weighting
    ) -> None:
        self.calibrations = calibrations
        self.max_root_age = max_root_age
        self.uniform_on = uniform_on
        super().__init__(event_shape=(6 * len(calibrations.languages) - 5,))

    def log_prob(self, value: Float[Array, " packed"]) -> Float[Array, ""]:
        tree = Tree.unpack(value)
        placement = per_topology(lambda: self.calibrations.place(tree.topology))
        inside = (placement.lower <= tree.ages) & (tree.ages <= placement.upper)
        valid = placement.holds & inside.all() & (tree.lengths > 0).all()
        density = self.log_age_density(tree, placement)
        if densities := self.calibrations.densities:
            nodes = per_topology(lambda: self._density_nodes(tree.topology, placement))
            density += log_density([each.text for each in densities], tree.ages[nodes])
        if self.uniform_on == "topologies":
            inner = slice(tree.topology.languages, None)
            density += per_topology(lambda: jnp.log(tree.topology.clade_sizes()[inner] - 1.0).sum())
        return jnp.where(valid & (tree.root_age <= self.max_root_age), density, -jnp.inf)

    def log_age_density(self, tree: Tree, placement: Placement) -> Float[Array, ""]:
        """The log density of a tree that meets the constraints, uniform on labelled histories."""
        raise NotImplementedError

    def coordinates(self, topology: Topology) -> AgeCoordinates:
        placement = self.calibrations.place(topology)
        inner = np.arange(topology.languages, topology.root + 1)
        movable = np.concatenate([self.calibrations.undated_leaves, inner])
        upper = jnp.minimum(placement.upper, self.max_root_age)
        return AgeCoordinates(topology, placement.lower, upper, movable)

    def _density_nodes(self, topology: Topology, placement: Placement) -> Int[Array, " densities"]:
        groups, on_parent, _ = map(np.array, zip(*self.calibrations.densities, strict=True))
        return self.calibrations.nodes(topology, placement, groups, on_parent)


class UniformRootAge(TreePrior):
    """Ages are weighted so that the root's is nearly uniform up to `max_root_age`.

    A node is *capped* if a calibration bounds it from above, and *free* if neither it nor any
    ancestor is. The room of a free node grows with the root's age, and the density divides it out.

    A node with a density is capped too. The room beneath it would carry its age far into the
    density's tail, and the root with it, so that room is divided out in the same way.
    """

    def __init__(
        self,
        calibrations: Constraints,
        max_root_age: float = 16_000,
        uniform_on: Weighting = "topologies",
    ) -> None:
        super().__init__(calibrations, max_root_age, uniform_on)

    def log_age_density(self, tree: Tree, placement: Placement) -> Float[Array, ""]:
        table, topology, count = self.calibrations, tree.topology, tree.topology.languages
        # Each calibration's bounds cap one node at most, and the parent by preference.
        caps_parent = table.originate_max < self.max_root_age
        caps_parent[[each.group for each in table.densities if each.on_parent]] = False
        caps_own = ~caps_parent & (table.max < self.max_root_age) & (table.max > 0)
        if not (np.any(caps_parent | caps_own) or table.densities):
            return -(count - 2) * jnp.log(tree.root_age - tree.ages[:count].min())

        def floors_and_free() -> tuple[Array, Array]:
            """A capped node's least age, or -1; and which inner nodes below the root are free."""
            for_own = jnp.where(caps_own, table.min, -1.0)
            for_parent = jnp.where(caps_parent, np.maximum(table.originate_min, table.min), -1.0)
            from_children = for_parent[placement.own[topology.children]].max(axis=1)
            floors = for_own[placement.own].at[count:].max(from_children)
            uncapped = floors[count:] < 0
            free = fold_down(jnp.logical_and, uncapped[-1], uncapped[:-1], topology.inner_parents)
            return floors, free[:-1]

        floors, free = per_topology(floors_and_free)
        if table.densities:
            return self._under_densities(tree, placement, floors)
        least = _least_ages(tree, floors)
        return jnp.sum(free * jnp.log((self.max_root_age - least) / (tree.root_age - least)))

    def _under_densities(self, tree: Tree, placement: Placement, floors: Array) -> Float[Array, ""]:
        """A free node's room reaches up to its *anchor*: the root, or a node with a density.

        The room is divided out at the present ages, and put back at nominal ones, so that narrow
        densities weigh topologies as narrow bounds do.
        """
        topology, count = tree.topology, tree.topology.languages
        densities = self.calibrations.densities
        lows, highs = np.array([central_interval(x.text, _NOMINAL_TAIL) for x in densities]).T

        def anchors_and_rooms() -> tuple[Array, Array, Array, Array]:
            nodes = self._density_nodes(topology, placement)
            nominal = floors.at[nodes].set(0.0).at[nodes].max(lows)
            tops = jnp.full_like(floors, self.max_root_age).at[nodes].min(highs)
            dated = jnp.zeros(len(floors), bool).at[nodes].set(True)
            # What a capped node hands down is its own number or, without a density, -1.
            handed = jnp.where(dated | (nominal < 0), jnp.arange(len(floors)), -1)[count:]
            capped = nominal[count:-1] >= 0
            anchors = fold_down(
                lambda above, node: jnp.where(node[0], node[1], above),
                handed[-1],
                (capped, handed[:-1]),
                topology.inner_parents,
            )[:-1]
            free = ~capped & (anchors >= 0)
            rooms = tops[anchors] - _least_ages(Tree(topology, placement.lower), nominal)
            return dated, free, anchors, jnp.sum(free * jnp.log(jnp.maximum(rooms, 1.0)))

        dated, free, anchors, log_nominal_rooms = per_topology(anchors_and_rooms)
        rooms = tree.ages[anchors] - _least_ages(tree, jnp.where(dated, tree.ages, floors))
        return log_nominal_rooms - jnp.log(jnp.where(free, rooms, 1.0)).sum()


def _least_ages(tree: Tree, floors: Float[Array, " nodes"]) -> Float[Array, " inner-1"]:
    """For the inner nodes below the root: the node's floor, or else its children's greater one."""
    count = tree.topology.languages
    return upward(
        lambda first, second, floor: jnp.where(floor < 0, jnp.maximum(first, second), floor),
        jnp.where(floors[:count] < 0, tree.ages[:count], floors[:count]),
        floors[count:],
        tree.topology.children,
    )[count:-1]


class Yule(TreePrior):
    """Every lineage splits at `diversification_rate` (θ) a year, and none dies."""

    pytree_data_fields = ("diversification_rate",)

    def __init__(
        self,
        calibrations: Constraints,
        diversification_rate: ArrayLike,
        max_root_age: float = UNBOUNDED,
        uniform_on: Weighting = "labelled-histories",
    ) -> None:
        self.diversification_rate: Any = diversification_rate
        super().__init__(calibrations, max_root_age, uniform_on)

    def log_age_density(self, tree: Tree, placement: Placement) -> Float[Array, ""]:
        rate = self.diversification_rate
        return (tree.topology.languages - 1) * jnp.log(rate) - rate * tree.lengths.sum()
