"""The Gibbs kernel for discrete sites that have few values."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax

from ppl_lang.inference.metropolis import pick
from ppl_lang.inference.target import Point, Target

# Each update costs a density for every value, so a large site has only part of its entries drawn.
_MOST_UPDATES = 48


def gibbs_kernel(
    target: Target, memo: list[Any] | None, key: Array, point: Point, heat: Array
) -> Point:
    for number, name in enumerate(target.enumerable):
        point = _update(target, memo, jax.random.fold_in(key, number), point, heat, name)
    return point


def _update(
    target: Target, memo: list[Any] | None, key: Array, point: Point, heat: Array, name: str
) -> Point:
    """The order is random, since an edge's number says something of its place in the tree."""
    options, old = jnp.array(target.enumerable[name]), point.values[name]
    order, noise = jax.random.split(key)
    entries = jax.random.permutation(order, old.size)[:_MOST_UPDATES]

    def at(flat: Array) -> Point:
        return point._replace(values=point.values | {name: flat.reshape(old.shape)})

    def draw(flat: Array, step: tuple[Array, Array]) -> tuple[Array, None]:
        entry, uniform = step
        logs = lax.map(
            lambda x: target.density(at(flat.at[entry].set(x)), memo).tempered(heat), options
        )
        logs = jnp.where(jnp.isnan(logs), -jnp.inf, logs)
        return flat.at[entry].set(options[pick(jnp.exp(logs - logs.max()), uniform)]), None

    return at(lax.scan(draw, old.ravel(), (entries, jax.random.uniform(noise, entries.shape)))[0])
