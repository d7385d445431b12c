"""The tree prior that a shipped model's options ask for."""

from typing import Literal, NamedTuple

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array
from jaxtyping import Float

from ppl_lang.distributions import UniformRootAge, Yule, sample_tree
from ppl_lang.distributions.tree_priors import Weighting
from ppl_lang.trees import Constraints, Tree
from ppl_lang.trees.tree import EFFECTIVE_LENGTHS


class TreeOptions(NamedTuple):
    """`None` leaves a setting at the prior's own default."""

    tree_prior: Literal["uniform-root-age", "yule"] = "uniform-root-age"
    max_root_age: float | None = None
    uniform_on: Weighting | None = None


def family_tree(calibrations: Constraints, options: TreeOptions) -> Tree:
    settings = {name: value for name, value in options._asdict().items() if value is not None}
    if settings.pop("tree_prior") == "yule":
        rate = numpyro.sample("diversification_rate", dist.LogUniform(1e-7, 1.0))
        return sample_tree("tree", Yule(calibrations, rate, **settings))
    return sample_tree("tree", UniformRootAge(calibrations, **settings))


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
