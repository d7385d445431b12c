"""Monte Carlo errors by batch means, which allow for autocorrelation and need little memory."""

from collections.abc import Callable, Iterator
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from ppl_lang.data import InputError
from ppl_lang.inference import Point
from ppl_lang.trees.stacks import evenly_spaced

BATCHES = 32
_LEAST_DRAWS, _MOST_DRAWS = 3 * BATCHES, 125 * BATCHES


def batched(points: Point) -> Point:
    """Evenly spaced draws, as many as fill the batches."""
    total = len(points.tree.ages)
    if total < _LEAST_DRAWS:
        raise InputError(f"This needs {_LEAST_DRAWS} draws at least, and the run has {total}.")
    return points.draw(evenly_spaced(total, min(total, _MOST_DRAWS) // BATCHES * BATCHES))


def by_batch(function: Callable[[Point], Any], points: Point) -> Iterator[Any]:
    """The function's values in each stretch of the draws."""
    compiled = jax.jit(lambda batch: jax.lax.map(function, batch))
    for rows in np.arange(len(points.tree.ages)).reshape(BATCHES, -1):
        yield jax.device_get(compiled(points.draw(rows)))


def at_draws(function: Callable[[Point], Any], points: Point) -> Any:
    return jax.tree.map(lambda *x: np.concatenate(x), *by_batch(function, points))


def batch_means(values: Float[np.ndarray, "draws ..."]) -> Float[np.ndarray, "batches ..."]:
    return values.reshape(BATCHES, len(values) // BATCHES, *values.shape[1:]).mean(axis=1)


def standard_error(means: Float[np.ndarray, "batches ..."]) -> Float[np.ndarray, "..."]:
    return means.std(axis=0, ddof=1) / np.sqrt(BATCHES)
