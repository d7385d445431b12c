"""A dated tree."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpyro
from jax import Array, lax
from jaxtyping import Float

from ppl_lang.trees.topology import Topology

EDGE_PLATE = "edge"
LANGUAGE_PLATE = "language"
# A per-edge site of this name is in years, and adds up along a path. Some moves make use of that.
EFFECTIVE_LENGTHS = "effective_lengths"


class Tree(NamedTuple):
    """A topology, and the age of each of its nodes in years before the present."""

    topology: Topology
    ages: Float[Array, " nodes"]

    @property
    def root_age(self) -> Float[Array, ""]:
        return self.ages[-1]

    @property
    def lengths(self) -> Float[Array, " edges"]:
        return self.ages[self.topology.parents] - self.ages[:-1]

    def edges(self) -> numpyro.plate:
        """A plate with one value for each edge. Values follow their clade when the tree changes."""
        return numpyro.plate(EDGE_PLATE, self.topology.root)

    def languages(self) -> numpyro.plate:
        """A plate with one value for each language."""
        return numpyro.plate(LANGUAGE_PLATE, self.topology.languages)

    def pack(self) -> Float[Array, " packed"]:
        """The tree as one array, which the value of a NumPyro site must be."""
        return jnp.concatenate([self.topology.children.ravel(), self.topology.parents, self.ages])

    @classmethod
    def unpack(cls, packed: Float[Array, " packed"]) -> Self:
        edges = len(packed) // 3
        links = lax.stop_gradient(packed[: 2 * edges]).astype(jnp.int32)
        return cls(Topology(links[:edges].reshape(-1, 2), links[edges:]), packed[2 * edges :])
