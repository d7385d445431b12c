"""Drawing where the Dollo model's traits were born and lost, given the patterns that they left.

Each w and G of `dollo_patterns` is a sum of two terms, so a binomial draw shares its traits
between them. Given the draws, the likelihood is a product over the edges, whatever cells are
missing. Its sum over all draws is the likelihood itself.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from ppl_lang.distributions.binary import times_log
from ppl_lang.distributions.blocks import WORD, Blocks, Counts, union_below
from ppl_lang.distributions.dollo_patterns import tables
from ppl_lang.trees import Topology
from ppl_lang.trees.sweeps import fold_down, fold_up

# The chance of no success in so many trials, at even odds, does not underflow.
_MOST_TRIALS = 1_000


class Histories(NamedTuple):
    """How many traits went through each edge, and how many were born or lost on it."""

    survived: Float[Array, " edges"]
    changed: Float[Array, " edges"]

    def log_prob(self, log_survival: Float[Array, " edges"]) -> Float[Array, ""]:
        survived = self.survived * jnp.where(self.survived > 0, log_survival, 0)
        return jnp.sum(survived + times_log(self.changed, -jnp.expm1(log_survival)))


def draw_histories(
    key: Array, blocks: Blocks, log_survival: Array, topology: Topology, counts: Counts
) -> Histories:
    count, death = topology.languages, -jnp.expm1(log_survival)[:, None]
    unseen, born = (x[:-1] for x in tables(blocks.known, log_survival, topology))
    most = WORD * blocks.shared.shape[1] + int(blocks.lone.sum(axis=0).max())
    shape = topology.root, most // _MOST_TRIALS + 1, blocks.lone.shape[1]
    up, down = (jax.random.uniform(x, shape) for x in jax.random.split(key))

    # A trait that is not born on the edge above its origin comes from further up.
    older = 1 - death / born
    from_leaves = jnp.zeros(blocks.lone.shape, jnp.int32)
    if blocks.lone.any():
        from_leaves = jax.vmap(_binomial)(jnp.asarray(blocks.lone), older[:count], up[:count])
    at_root = (jnp.pad(x[count:], [(0, 1)] + [(0, 0)] * (x.ndim - 1)) for x in (older, up))
    passed = fold_up(
        lambda first, second, node: _binomial(first + second + node[0], *node[1:]),
        from_leaves,
        (counts.originated, *at_root),
        topology.children,
    )[:-1]
    by_edge = passed.sum(axis=1)
    arrived = by_edge[topology.children].sum(axis=1) + counts.originated.sum(axis=1)
    births = jnp.concatenate([blocks.lone.sum(axis=1), arrived[:-1]]) - by_edge

    # It then enters the sibling's clade too, and is lost there, unless no cell there is known.
    is_known = union_below(jnp.asarray(blocks.known), topology)[:-1]
    entering = counts.lost + passed[topology.siblings]
    kept = fold_down(
        lambda above, edge: _binomial((above + edge[0]) * edge[1], *edge[2:]),
        jnp.zeros_like(entering[0]),
        (entering[count:], is_known[count:], (1 - death / unseen)[count:], down[count:]),
        topology.inner_parents,
    )
    at_risk = ((entering + kept[topology.parents - count]) * is_known).sum(axis=1)
    kept = jnp.pad(kept[:-1].sum(axis=1), (count, 0))
    return Histories(1.0 * (counts.survived + by_edge + kept), 1.0 * (births + at_risk - kept))


def _binomial(
    trials: Int[Array, " blocks"],
    chance: Float[Array, " blocks"],
    uniforms: Float[Array, "parts blocks"],
) -> Int[Array, " blocks"]:
    """By inversion, counting the rarer outcome. The trials are few, and JAX's own draw is slow."""
    chance = jnp.where(trials > 0, jnp.clip(chance, 0, 1), 0)
    rarer = jnp.minimum(chance, 1 - chance)
    parts = jnp.clip(trials - _MOST_TRIALS * np.arange(len(uniforms))[:, None], 0, _MOST_TRIALS)
    odds = rarer / (1 - rarer)

    def goes_on(carry: tuple) -> Array:
        step, _, left, mass = carry
        return (left > mass) & (step < parts)

    def count_one(carry: tuple) -> tuple:
        step, found, left, mass = carry
        next_mass = mass * odds * (parts - step) / (step + 1)
        return step + 1, found + goes_on(carry), left - mass, next_mass

    start = 0, jnp.zeros(parts.shape, jnp.int32), uniforms, jnp.exp(parts * jnp.log1p(-rarer))
    found = lax.while_loop(lambda carry: goes_on(carry).any(), count_one, start)[1]
    found = found.sum(axis=0, dtype=jnp.int32)
    return jnp.where(chance > 0.5, trials - found, found)
