"""Exact draws of trees that have no constraints."""

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float

from ppl_lang.trees.sweeps import fold_down
from ppl_lang.trees.topology import Topology, renumbered


def random_topology(key: Array, count: int, by_histories: bool) -> Topology:
    """Each language in turn joins a random edge, or the root's: all topologies are as likely.

    If it joins only leaves' edges, and the languages are then shuffled, all histories are.
    """
    key, shuffle = jax.random.split(key)
    uniforms = jax.random.uniform(key, (count,))

    def join(leaf: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        children, root = carry
        choice = (uniforms[leaf] * (leaf if by_histories else 2 * leaf - 1)).astype(jnp.int32)
        onto, node = jnp.where(choice < leaf, choice, count + choice - leaf), count + leaf - 1
        children = jnp.where(children == onto, node, children)
        pair = jnp.stack([onto, leaf])
        return children.at[leaf - 1].set(pair), jnp.where(onto == root, node, root)

    start = jnp.full((count - 1, 2), -1, jnp.int32), jnp.int32(0)
    children, root = lax.fori_loop(jnp.int32(1), jnp.int32(count), join, start)
    names = jnp.arange(2 * count - 1).at[:count].set(jax.random.permutation(shuffle, count))
    return renumbered(names[children].astype(jnp.int32), root)[0]


def random_depths(key: Array, topology: Topology) -> Float[Array, " nodes"]:
    """Uniform ages in an order that the topology allows, with the leaves at 0 and the root at 1."""
    inner = topology.clade_sizes()[:-1] - 1
    uniforms = jax.random.uniform(key, inner.shape)
    shares = jnp.where(inner > 0, uniforms ** (1 / jnp.maximum(inner, 1)), 0.0)
    return fold_down(jnp.multiply, jnp.ones(()), shares, topology.parents)
