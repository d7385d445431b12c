"""Ages as unconstrained numbers, for one topology.

A node's coordinate is the logit of its place between its lower bound and its ceiling, which is
its parent's age or its upper bound, whichever is less. Every point is then a valid tree.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from ppl_lang.trees.constraints import FIXED_WIDTH
from ppl_lang.trees.sweeps import downward
from ppl_lang.trees.topology import Topology

# Rounding can put an age exactly on its bound, where the logit is infinite.
_LARGEST_LOGIT = 35.0


class AgeCoordinates(NamedTuple):
    topology: Topology
    lower: Float[Array, " nodes"]
    upper: Float[Array, " nodes"]  # finite at the root
    movable: Int[np.ndarray, " coordinates"]  # all nodes but the leaves of known age

    @property
    def is_fixed(self) -> Bool[Array, " nodes"]:
        return self.upper - self.lower < 2 * FIXED_WIDTH

    def to_ages(self, coordinates: Float[Array, " coordinates"]) -> Float[Array, " nodes"]:
        def place(parent: Array, node: tuple[Array, Array, Array]) -> Array:
            ratio, lower, upper = node
            return lower + ratio * (jnp.minimum(parent, upper) - lower)

        ratios = jnp.zeros_like(self.lower).at[self.movable].set(jax.nn.sigmoid(coordinates))
        nodes = ratios, self.lower, self.upper
        root = place(self.upper[-1], (ratios[-1], self.lower[-1], self.upper[-1]))
        return downward(place, root, jax.tree.map(lambda x: x[:-1], nodes), self.topology.parents)

    def from_ages(self, ages: Float[Array, " nodes"]) -> Float[Array, " coordinates"]:
        below, above = self._gaps(ages)
        return jnp.clip(jnp.log(below / above), -_LARGEST_LOGIT, _LARGEST_LOGIT)

    def log_jacobian(self, coordinates: Array, ages: Float[Array, " nodes"]) -> Float[Array, ""]:
        """log |d ages / d coordinates|. The matrix is triangular, as ages follow their parents."""
        room = sum(self._gaps(ages))
        odds = jnp.exp(-jnp.abs(coordinates))
        return jnp.sum(jnp.log(room / (1 + odds) ** 2) - jnp.abs(coordinates))

    def snapped(self, ages: Float[Array, " nodes"]) -> Float[Array, " nodes"]:
        """The ages, with each fixed one exactly at its stated value."""
        return jnp.where(self.is_fixed, self.lower, ages)

    def _gaps(self, ages: Array) -> tuple[Array, Array]:
        ceiling = self.upper.at[:-1].min(ages[self.topology.parents])
        return (ages - self.lower)[self.movable], (ceiling - ages)[self.movable]
