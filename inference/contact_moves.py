"""Proposals that add, remove and move one contact, and change its strength."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from ppl_lang.distributions.contacts import STRENGTHS
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.metropolis import Proposal, pick
from ppl_lang.inference.slots import pair_slots
from ppl_lang.inference.target import Point, Target
from ppl_lang.trees import Tree
from ppl_lang.trees.contacts import Anchors, languages_below, shared_ages

type Noise = Float[Array, " 5"]

# How `replace` treats a contact that is there: it removes it, moves one end, or else moves both.
_REMOVAL, _ONE_END = 0.15, 0.6
# The share of new places that the guide chooses.
_GUIDED = 0.4
# The chance that `restrengthen` also turns the direction of the loans.
_TURN = 0.2


class Places(NamedTuple):
    """Where a contact can be on one tree: for each ordered pair of edges, the ages they share."""

    youngest: Float[Array, "edges edges"]
    overlap: Float[Array, "edges edges"]
    slots: Int[Array, "edges edges"]
    log_densities: Float[Array, "edges edges"]  # of proposing given anchors at a given age
    chances: Float[Array, "edges edges"]

    @classmethod
    def of(cls, tree: Tree, weights: Float[Array, " slots"], guide: Guide) -> Self:
        """The weights know the places that a chain has tried, and the guide finds others."""
        youngest, overlap = shared_ages(tree)
        slots, sizes = pair_slots(tree.topology), tree.topology.clade_sizes()[:-1]
        learned, guided = (
            each / jnp.sum(each * overlap)
            for each in (weights[slots], (0.1 + guide.likely_loans(tree.topology)) ** 2)
        )
        densities = (1 - _GUIDED) * learned + _GUIDED * guided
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
    packed, old = point.values[target.contacts], edges_of(target, point, which)
    was_active, edges = packed[which, 0] > 0, jnp.arange(len(places.chances))
    is_active = ~was_active | (noise[0] > _REMOVAL)
    one_end, keeps_a = was_active & (noise[0] > 1 - _ONE_END), noise[0] > 1 - _ONE_END / 2

    def chances_from(ends: Array) -> Array:
        same_a, same_b = edges[:, None] == ends[0], edges == ends[1]
        return places.chances * (~one_end | jnp.where(keeps_a, same_a, same_b) & (same_a != same_b))

    def log_placing(start: Array, end: Array) -> Array:
        return places.log_densities[end[0], end[1]] - jnp.log(chances_from(start).sum())

    new = jnp.stack(jnp.divmod(pick(chances_from(old).ravel(), noise[1]), len(edges)))
    age = places.youngest[new[0], new[1]] + noise[2] * places.overlap[new[0], new[1]]
    placed = jnp.concatenate([jnp.ones(1), _languages_below(point.tree, new, noise[3:]), age[None]])
    back = jnp.where(was_active, log_placing(new, old), jnp.log(_REMOVAL))
    forth = jnp.where(is_active, log_placing(old, new), jnp.log(_REMOVAL))
    moved = _with(point, target.contacts, packed.at[which].set(is_active * placed))
    return Proposal(moved, jnp.where(chances_from(old).any(), back - forth, -jnp.inf))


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
    loans = jnp.where(noise[3] < _TURN, loans[::-1], loans)
    strengths = strengths.at[which].set(jnp.append(1 - loans.sum(), loans))
    return Proposal(_with(point, STRENGTHS, strengths), logs.sum())


def _languages_below(tree: Tree, edges: Int[Array, " 2"], uniforms: Array) -> Int[Array, " 2"]:
    below = languages_below(tree, edges)
    return jnp.stack([pick(1.0 * below[:, end], uniforms[end]) for end in (0, 1)])


def _with(point: Point, name: str, value: Array) -> Point:
    return point._replace(values=point.values | {name: value})
