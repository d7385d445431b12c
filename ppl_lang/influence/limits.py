"""Draws that follow a moving limit.

When a hard bound moves, the score misses the mass that crosses it. So each value within `reach` of
a limit is carried along, fully at the limit and not at all from `reach` on. That maps the old
support onto the new one, and with its Jacobian the score is exact, for any reach that does not
depend on the value itself. A limit that no draw comes near has no effect, and adds no noise.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float
from numpyro.distributions import constraints

from ppl_lang.inference import Point, Target
from ppl_lang.inference.sites import Site
from ppl_lang.trees import Tree
from ppl_lang.trees.coordinates import AgeCoordinates
from ppl_lang.trees.sweeps import downward

AGES = "ages"
# The noise is least where the reach is about the spread of an age given all else.
_SHARE_OF_ROOT = 0.03

type Reaches = Mapping[str, float]


class Limits(NamedTuple):
    low: Any
    high: Any


def reaches_of(target: Target, points: Point) -> Reaches:
    spreads = {x: np.std(points.values[x], axis=0).mean() + 1e-100 for x in target.continuous}
    return spreads | {AGES: _SHARE_OF_ROOT * np.mean(points.tree.ages[:, -1])}


def followed(
    old: Target, new: Target, point: Point, reaches: Reaches
) -> tuple[Point, Float[Array, ""]]:
    """Where a point goes when the limits move by a little, and the log Jacobian."""
    tree, logs = _followed_tree(old.coordinates(point), new.coordinates(point), point.tree, reaches)
    values, log_jacobians = dict(point.values), [logs.sum()]
    sites = old.sites_at(point)

    def value_of(site: Site) -> Array:
        if (name := site["name"]) in old.continuous:
            limits = limits_of(sites[name]), limits_of(site)
            values[name], logs = _carried(values[name], *limits, reaches[name])
            log_jacobians.append(logs.sum())
        return values[name]

    new.trace(tree, value_of)
    return Point(tree, values), jnp.sum(jnp.array(log_jacobians))


def _followed_tree(
    before: AgeCoordinates, after: AgeCoordinates, tree: Tree, reaches: Reaches
) -> tuple[Tree, Array]:
    """From the root down, since a parent is its children's limit. A fixed age moves outright."""

    def place(parent: Array, node: tuple) -> tuple[Array, Array]:
        age, old, low, high, is_fixed = node
        moved, log = _carried(age, old, Limits(low, jnp.minimum(high, parent)), reaches[AGES])
        return jnp.where(is_fixed, age + (low - old.low), moved), jnp.where(is_fixed, 0.0, log)

    parents = tree.topology.parents
    nodes = tree.ages, _age_limits(before, tree), after.lower, after.upper, 1.0 * before.is_fixed
    root, _ = place(jnp.array(jnp.inf), jax.tree.map(lambda x: x[-1], nodes))
    below = jax.tree.map(lambda x: x[:-1], nodes)
    ages = downward(lambda *step: place(*step)[0], root, below, parents)
    return tree._replace(ages=ages), place(jnp.append(ages[parents], jnp.inf), nodes)[1]


def nears_a_loosened_limit(
    old: Target, new: Target, point: Point, reaches: Reaches
) -> Bool[Array, ""]:
    """If no draw does, the posterior has no mass to put in the room that the new limits add."""
    ages = [_age_limits(each.coordinates(point), point.tree) for each in (old, new)]
    sites = [each.sites_at(point) for each in (old, new)]
    triples: dict[str, Any] = {AGES: (point.tree.ages, *ages)}
    triples |= {
        x: (point.values[x], *(limits_of(each[x]) for each in sites)) for x in old.continuous
    }
    near = [
        (after.low < before.low) & (value - before.low < reaches[name])
        | (after.high > before.high) & (before.high - value < reaches[name])
        for name, (value, before, after) in triples.items()
    ]
    return jnp.any(jnp.array([jnp.any(each) for each in near]))


def _carried(values: Array, old: Limits, new: Limits, reach: float) -> tuple[Array, Array]:
    """The moved values and, to first order, their log Jacobians."""
    width = jnp.clip(old.high - old.low, 1e-100, reach)
    moved, stretch = values, jnp.zeros_like(values)
    for before, after, side in zip(old, new, (-1, 1), strict=True):
        pull = jnp.maximum(1 - jnp.abs(values - before) / width, 0)
        shift = jnp.where(pull > 0, after - before, 0)
        moved, stretch = moved + pull * shift, stretch + side * shift / width
    return moved, stretch


def _age_limits(space: AgeCoordinates, tree: Tree) -> Limits:
    return Limits(space.lower, space.upper.at[:-1].min(tree.ages[tree.topology.parents]))


def limits_of(site: Site) -> Limits:
    support = site["fn"].support
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    return Limits(getattr(support, "lower_bound", -np.inf), getattr(support, "upper_bound", np.inf))
