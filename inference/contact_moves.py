"""Proposals that add, remove and move one contact, and change its strength."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from ppl_lang.distributions.contacts import STRENGTHS
from ppl_lang.inference.metropolis import Proposal, pick
from ppl_lang.inference.slots import pair_slots
from ppl_lang.inference.target import Point, Target
from ppl_lang.trees import Tree
from ppl_lang.trees.contacts import Anchors
from ppl_lang.trees.sweeps import fold_down

type Noise = Float[Array, " 5"]

# The chance that `replace` removes a contact, and does not put it elsewhere.
_REMOVAL = 0.3


class Places(NamedTuple):
    """Where a contact can be on one tree: for each ordered pair of edges, the ages they share."""

    youngest: Float[Array, "edges edges"]
    overlap: Float[Array, "edges edges"]
    slots: Int[Array, "edges edges"]
    log_densities: Float[Array, "edges edges"]  # of proposing given anchors at a given age
    chances: Float[Array, "edges edges"]

    @classmethod
    def of(cls, tree: Tree, weights: Float[Array, " slots"]) -> Self:
        bottoms, tops = tree.ages[:-1], tree.ages[tree.topology.parents]
        youngest = jnp.maximum(bottoms[:, None], bottoms)
        overlap = jnp.maximum(jnp.minimum(tops[:, None], tops) - youngest, 0)
        overlap = jnp.where(jnp.eye(len(tops), dtype=bool), 0, overlap)
        slots, sizes = pair_slots(tree.topology), tree.topology.clade_sizes()[:-1]
        densities = weights[slots] / jnp.sum(weights[slots] * overlap)
        log_densities = jnp.log(densities / sizes / sizes[:, None])
        return cls(youngest, overlap, slots, log_densities, densities * overlap)


def edges_of(target: Target, point: Point, which: Array) -> Int[Array, " 2"]:
    return Anchors.unpack(point.values[target.contacts]).edges(point.tree)[which]


def reanchor(target: Target, point: Point, which: Array, noise: Noise) -> Point:
    """A Gibbs step: the density is the same whichever language below an end is its anchor."""
    packed = point.values[target.contacts]
    anchors = _languages_below(point.tree, edges_of(target, point, which), noise[:2])
    return _with(point, target.contacts, packed.at[which, 1:3].set(anchors))


def replace(target: Target, places: Places, point: Point, which: Array, noise: Noise) -> Proposal:
    """Add the contact, remove it, or put it elsewhere, as the places' weights suggest."""
    packed = point.values[target.contacts]
    was_active = packed[which, 0] > 0
    is_active = ~was_active | (noise[0] > _REMOVAL)
    a, b = jnp.divmod(pick(places.chances.ravel(), noise[1]), len(places.chances))
    age = places.youngest[a, b] + noise[2] * places.overlap[a, b]
    anchors = _languages_below(point.tree, jnp.stack([a, b]), noise[3:])
    placed = jnp.concatenate([jnp.ones(1), anchors, age[None]])

    def log_chance(start_active: Array, end_active: Array, a: Array, b: Array) -> Array:
        placing = places.log_densities[a, b] + jnp.log(1 - _REMOVAL * start_active)
        return jnp.where(end_active, placing, jnp.log(_REMOVAL))

    back = log_chance(is_active, was_active, *edges_of(target, point, which))
    moved = _with(point, target.contacts, packed.at[which].set(is_active * placed))
    return Proposal(moved, back - log_chance(was_active, is_active, a, b))


def slide(target: Target, point: Point, which: Array, noise: Noise) -> Proposal:
    """A symmetric step in time along both lineages, which may pass their nodes."""
    step = (2 * noise[0] - 1) * point.tree.root_age / 2 * 10 ** -noise[1]
    packed = point.values[target.contacts].at[which, 3].add(step)
    return Proposal(_with(point, target.contacts, packed), jnp.zeros(()))


def restrengthen(target: Target, point: Point, which: Array, noise: Noise) -> Proposal:
    """Scale the chances of a loan each way. NUTS moves them too, but only with the loans given."""
    if STRENGTHS not in target.continuous:
        return Proposal(point, jnp.zeros(()))
    strengths, logs = point.values[STRENGTHS], (2 * noise[:2] - 1) * 2 * 5 ** -noise[2]
    loans = strengths[which, 1:] * jnp.exp(logs)
    strengths = strengths.at[which].set(jnp.append(1 - loans.sum(), loans))
    return Proposal(_with(point, STRENGTHS, strengths), logs.sum())


def _languages_below(tree: Tree, edges: Int[Array, " 2"], uniforms: Array) -> Int[Array, " 2"]:
    topology = tree.topology
    is_top = jnp.arange(topology.root)[:, None] == edges
    below = fold_down(jnp.logical_or, jnp.zeros(2, bool), is_top, topology.parents)
    return jnp.stack(
        [pick(1.0 * below[: topology.languages, end], uniforms[end]) for end in (0, 1)]
    )


def _with(point: Point, name: str, value: Array) -> Point:
    return point._replace(values=point.values | {name: value})
