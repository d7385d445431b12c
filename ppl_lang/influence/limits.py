"""Draws that follow a moving limit.

When a hard bound moves, the score misses the mass that crosses it. So each value within `reach` of
a limit is carried along, fully at the limit and not at all from `reach` on. That maps the old
support onto the new one, and with its Jacobian the score is exact, for any reach that does not
depend on the value itself. A limit that no draw comes near has no effect, and adds no noise.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float
from numpyro.distributions import constraints

from ppl_lang.inference import Point, Target
from ppl_lang.inference.sites import Site
from ppl_lang.trees import Tree
from ppl_lang.trees.constraints import FIXED_WIDTH

AGES = "ages"
# The noise is least where the reach is about the spread of an age given all else.
_SHARE_OF_ROOT = 0.03

type Reaches = Mapping[str, float]


class Limits(NamedTuple):
    low: Any
    high: Any


def reaches_of(target: Target, points: Point) -> Reaches:
    spreads = {x: np.std(points.values[x], axis=0).mean() + 1e-300 for x in target.continuous}
    return spreads | {AGES: _SHARE_OF_ROOT * np.mean(points.tree.ages[:, -1])}


def followed(
    old: Target, new: Target, point: Point, reaches: Reaches
) -> tuple[Point, Float[Array, ""]]:
    """Where a point goes when the limits move by a little, and the log Jacobian."""
    tree, before, after = point.tree, old.coordinates(point), new.coordinates(point)
    is_fixed = before.upper - before.lower < 2 * FIXED_WIDTH
    # A fixed age moves outright, and so is a moving limit for the nodes next to it.
    placed = tree._replace(ages=tree.ages + jnp.where(is_fixed, after.lower - before.lower, 0))
    limits = _age_limits(before, tree), _age_limits(after, placed)
    ages, logs = _carried(tree.ages, *limits, reaches[AGES])
    tree = tree._replace(ages=jnp.where(is_fixed, placed.ages, ages))
    values, log_jacobians = dict(point.values), [jnp.where(is_fixed, 0, logs).sum()]
    sites = old.sites_at(point)

    def value_of(site: Site) -> Array:
        if (name := site["name"]) in old.continuous:
            limits = _limits(sites[name]), _limits(site)
            values[name], logs = _carried(values[name], *limits, reaches[name])
            log_jacobians.append(logs.sum())
        return values[name]

    new.trace(tree, value_of)
    return Point(tree, values), jnp.sum(jnp.array(log_jacobians))


def nears_a_loosened_limit(
    old: Target, new: Target, point: Point, reaches: Reaches
) -> Bool[Array, ""]:
    """If no draw does, the posterior has no mass to put in the room that the new limits add."""
    ages = [_age_limits(each.coordinates(point), point.tree) for each in (old, new)]
    sites = [each.sites_at(point) for each in (old, new)]
    triples = {x: (point.values[x], *(_limits(each[x]) for each in sites)) for x in old.continuous}
    near = [
        (after.low < before.low) & (value - before.low < reaches[name])
        | (after.high > before.high) & (before.high - value < reaches[name])
        for name, (value, before, after) in (triples | {AGES: (point.tree.ages, *ages)}).items()
    ]
    return jnp.any(jnp.array([jnp.any(each) for each in near]))


def _carried(values: Array, old: Limits, new: Limits, reach: float) -> tuple[Array, Array]:
    width = jnp.clip(old.high - old.low, 1e-300, reach)
    moved, stretch = values, jnp.zeros_like(values)
    for before, after, side in zip(old, new, (-1, 1), strict=True):
        pull = jnp.maximum(1 - jnp.abs(values - before) / width, 0)
        shift = jnp.where(pull > 0, after - before, 0)
        moved, stretch = moved + pull * shift, stretch + side * shift / width
    return moved, jnp.log1p(stretch)


def _age_limits(space: Any, tree: Tree) -> Limits:
    count, (children, parents) = tree.topology.languages, tree.topology
    return Limits(
        space.lower.at[count:].max(tree.ages[children].max(axis=1)),
        space.upper.at[:-1].min(tree.ages[parents]),
    )


def _limits(site: Site) -> Limits:
    support = site["fn"].support
    while isinstance(support, constraints.independent):
        support = support.base_constraint
    return Limits(getattr(support, "lower_bound", -np.inf), getattr(support, "upper_bound", np.inf))
