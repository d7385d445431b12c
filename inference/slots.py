"""Tuning that follows clades: tables in which a hash of the clade picks the slot.

Any fixed function of the topology is a valid metric for NUTS, which holds the topology still,
and a valid weight for a move whose reverse is weighed in the same way. So two clades that share
a slot cost a little speed, and no exactness.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Int, UInt32

from ppl_lang.trees import Topology

_BITS = 17
SLOTS = 1 << _BITS
_ODD, _OTHER_ODD = np.uint32(0x9E3779B1), np.uint32(0x85EBCA6B)


def salts(shape: list[int], stream: int) -> UInt32[np.ndarray, "..."]:
    return np.random.default_rng(stream).integers(1 << 32, size=shape, dtype=np.uint32)


def clade_hashes(topology: Topology) -> UInt32[Array, " nodes"]:
    return topology.clade_sums(jnp.asarray(salts([topology.languages], stream=0)))


def slot_of(hashes: UInt32[Array, "..."]) -> Int[Array, "..."]:
    return (hashes >> (32 - _BITS)).astype(jnp.int32)


def placement_slots(topology: Topology) -> Int[Array, " edges"]:
    """A slot for each clade together with its sibling and its parent's."""
    hashes, parents = clade_hashes(topology), topology.parents
    pairs = jnp.append(hashes[:-1] * _ODD + hashes[parents], np.uint32(0))
    return slot_of(hashes[:-1] * _OTHER_ODD + pairs[parents])


def pair_slots(topology: Topology) -> Int[Array, "edges edges"]:
    """A slot for each two clades, in either order."""
    odd = clade_hashes(topology)[:-1] | 1
    return slot_of(odd[:, None] * odd)
