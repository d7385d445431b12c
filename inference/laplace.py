"""The Laplace approximation at a peak: a normal law for the coordinates, on that one tree."""

from typing import NamedTuple

import jax
import numpy as np
from jax import Array

from ppl_lang.inference.chart import Chart
from ppl_lang.inference.optimiser import Optimiser
from ppl_lang.inference.target import Point, Target

# The curvature is a dense matrix.
MOST_COORDINATES = 4_000


class Approximation(NamedTuple):
    peak: dict[str, np.ndarray]  # as a draw
    draws: dict[str, np.ndarray]
    is_concave: bool


def laplace(
    target: Target, optimiser: Optimiser, point: Point, count: int, rng: np.random.Generator
) -> Approximation:
    position, memo = optimiser.place(point)
    position = np.asarray(position)

    def curvature(steps: np.ndarray) -> np.ndarray:
        ahead, behind = (
            np.array([optimiser.loss(x, point=point, memo=memo, heat=1.0)[1] for x in places])
            for places in (position + np.diag(steps), position - np.diag(steps))
        )
        rows = np.nan_to_num((ahead - behind) / (2 * steps[:, None]))
        return (rows + rows.T) / 2

    # A peak may sit on the kink where a parent passes its child's bound, so the differences of the
    # gradient span a good part of a standard deviation.
    steps = np.full(len(position), 0.01)
    for _ in range(2):
        steps = 0.3 / np.sqrt(np.maximum(np.abs(np.diag(curvature(steps))), 1.0))
    precisions, axes = np.linalg.eigh(curvature(steps))
    scores = np.vstack([np.zeros(len(position)), rng.normal(size=(count, len(position)))])
    places = position + scores / np.sqrt(np.maximum(np.abs(precisions), 1e-2)) @ axes.T

    def draw(each: tuple[Array, Array]) -> dict[str, Array]:
        return target.report(each[0], Chart(target, point, memo).locate(each[1])[0], memo)[1]

    keys = rng.integers(1 << 32, size=(count + 1, 2), dtype=np.uint32)
    draws = jax.device_get(jax.jit(lambda *each: jax.lax.map(draw, each))(keys, places))
    return Approximation(
        {name: x[None, :1] for name, x in draws.items()},
        {name: x[None, 1:] for name, x in draws.items()},
        bool(precisions.min() > 0),
    )
