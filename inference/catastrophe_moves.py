"""Proposals that add, remove and move catastrophes, on one topology.

A catastrophe is worth -log(1 - κ) / μ years of its edge, so it trades off against ages, and many
weak ones trade off against a few strong ones. The moves follow those ridges through the sites
named below. They read nothing else of the model, so they are valid whatever it does with them.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float

from ppl_lang.distributions.catastrophes import log_poisson
from ppl_lang.inference.metropolis import Proposal, pick
from ppl_lang.inference.springs import Springs
from ppl_lang.inference.target import Point, Target
from ppl_lang.trees.coordinates import AgeCoordinates
from ppl_lang.trees.sweeps import fold_down, fold_up

DEATH_RATE, STRENGTH, RATE = "death_rate", "catastrophe_strength", "catastrophe_rate"
MOST_AT_ONCE = 24
_LATTICE_WIDTH = 5


class Rates(NamedTuple):
    death: Array
    strength: Array
    catastrophe: Array

    @property
    def years_each(self) -> Array:
        return -jnp.log1p(-self.strength) / self.death


def has_ridges(target: Target) -> bool:
    shapes = target.shapes | {name: value.shape for name, value in target.fixed.items()}
    return all(shapes.get(name) == () for name in (DEATH_RATE, STRENGTH, RATE))


def rates_at(target: Target, point: Point) -> Rates:
    values = target.fixed | point.values
    return Rates(*(jnp.asarray(values[name]) for name in (DEATH_RATE, STRENGTH, RATE)))


def with_counts(target: Target, point: Point, counts: Float[Array, " edges"]) -> Proposal:
    """Set the counts, and follow the ridge: ρ grows with their total K, and K κ² stays put."""
    values = point.values | {target.catastrophes: counts}
    factor = (counts.sum() + 2) / (point.values[target.catastrophes].sum() + 2)
    log_jacobian = jnp.zeros(())
    for name, power in [(RATE, 1.0), (STRENGTH, -0.5)]:
        if name in target.continuous:
            values[name] = values[name] * factor**power
            log_jacobian += values[name].size * power * jnp.log(factor)
    return Proposal(point._replace(values=values), log_jacobian)


def birth_or_death(target: Target, point: Point, noise: Float[Array, " noise"]) -> Proposal:
    """Add some catastrophes at uniform places on the tree, or remove some uniformly."""
    adding, lengths = noise[0] < 0.5, point.tree.lengths

    def change(index: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        counts, log_ratio = carry
        edge = pick(jnp.where(adding, lengths, counts), noise[2 + index])
        changed = counts.at[edge].add(jnp.where(adding, 1, -1))
        more = jnp.where(adding, changed, counts)
        back_over_forth = jnp.log(more[edge] / more.sum() * lengths.sum() / lengths[edge])
        return changed, log_ratio + jnp.where(adding, back_over_forth, -back_over_forth)

    counts = point.values[target.catastrophes]
    number = (MOST_AT_ONCE ** noise[1] ** 2).astype(int)
    possible = adding | (number <= counts.sum())
    counts, log_ratio = lax.fori_loop(0, possible * number, change, (counts, jnp.zeros(())))
    moved, log_jacobian = with_counts(target, point, counts)
    return Proposal(moved, log_ratio + log_jacobian)


def lattice_gibbs(
    target: Target, space: AgeCoordinates, point: Point, noise: Float[Array, " noise"]
) -> Proposal:
    """Trade years for catastrophes all over the tree, leaving every survival as it is.

    Each node may shift by a whole number of catastrophes' worth of years, inside a window laid at
    random over its present age. The Poisson prior factorises over the edges, so filtering up and
    sampling down draws all the shifts at once. The reverse move has the same windows.
    """
    topology, ages = point.tree
    parents, width = topology.parents, _LATTICE_WIDTH
    counts, lengths, rates = (
        point.values[target.catastrophes],
        point.tree.lengths,
        rates_at(target, point),
    )
    present = (noise[: len(ages)] * width).astype(jnp.int32)
    uniforms = noise[len(ages) : 2 * len(ages)]
    candidates = ages[:, None] + (np.arange(width) - present[:, None]) * rates.years_each
    inside = (space.lower[:, None] <= candidates) & (candidates <= space.upper[:, None])

    # An edge's weight depends on the difference between the places of its two ends.
    growth = np.arange(1 - width, width) - (present[parents] - present[:-1])[:, None]
    grown = lengths[:, None] + growth * rates.years_each
    logs = log_poisson(counts.astype(jnp.int32)[:, None] - growth, rates.catastrophe * grown)
    logs = jnp.where(grown > 0, logs, -jnp.inf)
    difference = np.arange(width)[:, None] - np.arange(width) + width - 1
    edge = jnp.exp(logs - logs.max(axis=1, keepdims=True))[:, difference]

    def join(first: Array, second: Array, node: tuple[Array, Array]) -> Array:
        edges, allowed = node
        weights = allowed * (edges[0] * first).sum(axis=1) * (edges[1] * second).sum(axis=1)
        return weights / weights.max()

    def descend(above: Array, node: tuple[Array, Array, Array]) -> Array:
        return pick(node[0][above] * node[1], node[2])

    leaves, inner = jnp.split(inside.astype(float), [topology.languages])
    below = fold_up(join, leaves, (edge[topology.children], inner), topology.children)
    places = fold_down(
        descend, pick(below[-1], uniforms[-1]), (edge, below[:-1], uniforms[:-1]), parents
    )

    def log_weight(places: Array) -> Array:
        return logs[np.arange(len(logs)), places[parents] - places[:-1] + width - 1].sum()

    shifts = places - present
    moved = Point(
        point.tree._replace(ages=ages + shifts * rates.years_each),
        point.values | {target.catastrophes: counts - (shifts[parents] - shifts[:-1])},
    )
    return Proposal(moved, log_weight(present) - log_weight(places))


def flip_log_odds(
    target: Target, springs: Springs, point: Point, slopes: tuple[Array, Array], eagerness: Array
) -> Float[Array, "2 edges"]:
    """For each edge, the log odds that `flip` removes a catastrophe, and that it adds one.

    The odds are the root of a second-order guess at the posterior ratio, from the density's
    `slopes` in the ages and the counts. With the root, the guess's errors cancel on the way back.
    """
    counts, lengths = point.values[target.catastrophes], point.tree.lengths
    rates = rates_at(target, point)
    years = rates.years_each
    _, pull_back = jax.vjp(springs.shift, jnp.zeros_like(lengths))
    slope = slopes[1] + years * pull_back(slopes[0])[0]

    # The edge's own prior changes too much for a slope, so it is taken exactly.
    sign = np.array([[-1.0], [1.0]])
    growth = -sign * years * springs.absorbed / lengths
    prior = sign * jnp.log(rates.catastrophe * lengths / jnp.maximum(counts, counts + sign))
    prior += (counts + sign) * jnp.log1p(growth) - counts * growth
    gain = sign * slope - years**2 * springs.stiffness / 2 + prior
    possible = (counts + sign >= 0) & (growth > -1) & jnp.isfinite(gain)
    return jnp.where(possible, jnp.log(eagerness) + jnp.minimum(gain / 2, 20), -jnp.inf)


def flip(
    target: Target,
    springs: Springs,
    point: Point,
    log_odds: Float[Array, "2 edges"],
    adding: Bool[Array, ""],
    noise: Float[Array, " noise"],
) -> Proposal:
    """Add a catastrophe to each of several edges, or remove one, and let the ages give way.

    The shift of the ages is a shear that the reverse move undoes. The chance of the reverse move
    needs the slopes at the new point, so the kernel adds both chances to the ratio.
    """
    counts = point.values[target.catastrophes]
    chosen = noise[: len(counts)] < jax.nn.sigmoid(jnp.where(adding, log_odds[1], log_odds[0]))
    changed = counts + chosen * jnp.where(adding, 1, -1)
    moved, log_jacobian = with_counts(target, point, changed)
    extra = changed * rates_at(target, moved).years_each
    extra -= counts * rates_at(target, point).years_each
    tree = point.tree._replace(ages=point.tree.ages + springs.shift(extra))
    return Proposal(moved._replace(tree=tree), log_jacobian)


def log_flip_chance(
    log_odds: Float[Array, "2 edges"], adding: Bool[Array, ""], chosen: Bool[Array, " edges"]
) -> Float[Array, ""]:
    log_odds = jnp.where(adding, log_odds[1], log_odds[0])
    return jnp.sum(jnp.where(chosen, log_odds, 0) - jnp.log1p(jnp.exp(log_odds)))
