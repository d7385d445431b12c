"""d E[f] / dθ = Cov(f, ∂ log p / ∂θ) + E[∂f / ∂θ], where draws follow any limit that moves."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float

from ppl_lang.inference import Point, Target
from ppl_lang.influence.batches import at_draws, batch_means, by_batch
from ppl_lang.influence.knobs import Knobs
from ppl_lang.influence.limits import followed
from ppl_lang.influence.quantities import Quantity
from ppl_lang.influence.weights import Weights

# A quantity that may jump is differenced over a change that moves the log density by so much.
_STEP = 0.05


def by_knob(
    target: Target, knobs: Knobs, points: Point, quantity: Quantity, values: np.ndarray
) -> tuple[Float[np.ndarray, "batches knobs"], Float[np.ndarray, " knobs"]]:
    """Each batch's estimates, and how far each knob turns before the log density moves by 1.

    `values` are the quantity's, at the points.
    """
    reaches, zeros = knobs.reaches, jnp.zeros(len(knobs.listed))
    if not knobs.listed:
        return batch_means(np.zeros((len(values), 0))), np.zeros(0)

    def log_density(shifts: Array, point: Point) -> Array:
        moved, log_jacobian = followed(target, new := knobs.shifted(shifts), point, reaches)
        return new.density(moved).tempered() + log_jacobian

    def value(shifts: Array, point: Point) -> Array:
        new = knobs.shifted(shifts)
        return quantity.at(new, followed(target, new, point, reaches)[0])

    def differences(point: Point) -> Array:
        return lax.map(lambda x: value(x, point) - value(-x, point), jnp.diag(steps)) / (2 * steps)

    scores = at_draws(lambda point: jax.grad(log_density)(zeros, point), points)
    scores -= scores[0].copy()
    sizes = np.array([abs(each.value) or 1.0 for each in knobs.listed])
    spans = 1 / np.fmax(scores.std(axis=0), 1 / sizes)
    steps = _STEP * spans
    slope = differences if quantity.may_jump else lambda point: jax.grad(value)(zeros, point)
    products = (values - values.mean())[:, None] * (scores - scores.mean(axis=0))
    return batch_means(products + at_draws(slope, points)), spans


def by_weight(
    target: Target, weights: Weights, points: Point, values: np.ndarray
) -> Float[np.ndarray, "batches weights"]:
    gaps = values - values.mean()
    stretches = np.split(gaps, len(gap_means := batch_means(gaps)))
    batches = by_batch(partial(weights.terms, target), points)
    means, products = np.array([
        (terms.mean(axis=0), stretch @ terms / len(stretch))
        for terms, stretch in zip(batches, stretches, strict=True)
    ]).swapaxes(0, 1)  # fmt: skip
    return (products - gap_means[:, None] * means.mean(axis=0)) @ weights.sums.T
