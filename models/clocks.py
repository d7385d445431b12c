"""How much change each edge has for its years."""

from typing import Literal

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array
from jaxtyping import Float

from ppl_lang.trees import Tree
from ppl_lang.trees.tree import EFFECTIVE_LENGTHS

type Clock = Literal["strict", "relaxed"]


def clock_lengths(tree: Tree, clock: Clock) -> Float[Array, " edges"]:
    """The years, each times a log-normal `edge_pace` with mean 1 if the clock is relaxed."""
    if clock == "strict":
        return tree.lengths
    spread = numpyro.sample("edge_spread", dist.HalfNormal(0.5))
    with tree.edges():
        return tree.lengths * log_normal("edge_pace", spread)


def log_normal(name: str, spread: Array) -> Array:
    """A factor with mean 1. Its standard score is what is sampled, so `spread` can come near 0."""
    score = numpyro.sample(f"_{name}", dist.Normal())
    return numpyro.deterministic(name, jnp.exp(spread * score - spread**2 / 2))


def effective_lengths(tree: Tree) -> Float[Array, " edges"]:
    """A free rate on each edge: its length, times a log-normal factor with median 1.

    The data fix the product much better than either part, so the product is what is sampled.
    That needs a spread that keeps away from 0, which is a strict clock.
    """
    spread = numpyro.sample("edge_spread", dist.Uniform(0.2, 2.5))
    with tree.edges():
        return numpyro.sample(EFFECTIVE_LENGTHS, dist.LogNormal(jnp.log(tree.lengths), spread))


def unrooted_shares(tree: Tree, lengths: Float[Array, " edges"]) -> Float[Array, " edges"]:
    """Each edge's share of its edge in the unrooted tree, where the two at the root are one."""
    at_root = tree.topology.parents == tree.topology.root
    return jnp.where(at_root, lengths / jnp.sum(at_root * lengths), 1.0)
