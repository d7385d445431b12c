"""A calibration against the ages that are predicted once it is relaxed."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from ppl_lang.analysis.bayes_factors import Chance, Hypothesis, interval, mean_error
from ppl_lang.data.calibrations import Calibration, Dating
from ppl_lang.trees.age_densities import log_density, quantiles, standard

type Ages = Float[np.ndarray, "chains draws datings"]

# A verdict, and the p-value or Bayes factor below which it is given.
_VERDICTS = ("contradicted", 0.01, 1 / 10), ("doubtful", 0.05, 1 / 3)
# Densities at a fixed age are measured within so many standard deviations of the prediction.
_WINDOW = 0.2
_CHANCES = (np.arange(2000) + 0.5) / 2000


def stated_calibration(calibration: Calibration) -> dict[str, Any]:
    """The entry of a fold that has no draws."""
    datings, kind = calibration.testable, "bounds"
    if any(each.min == each.max for each in datings):
        kind = "fixed"
    elif any(each.density for each in datings):
        kind = "density"
    own = "ancestor" if calibration.ancestor else "clade" if calibration.taxa[1:] else "language"
    ages = [
        {"node": "parent" if x.on_parent else own, "text": str(x), "stated": _stated_range(x)}
        | dict.fromkeys(["predicted", "error", "prior"])
        for x in datings
    ]
    known = {"name": calibration.name, "verdict": "untestable", "flagged": False, "kind": kind}
    unknown = "bayes_factor posterior prior p_value distance root_age converged chains draws"
    return known | {"ages": ages} | dict.fromkeys(unknown.split())


def checked_calibration(calibration: Calibration, predicted: Ages, prior: Ages) -> dict[str, Any]:
    """The stated prior is the relaxed one times the weights here, so the Bayes factor of the two
    is the weights' mean under the relaxed posterior, over their mean under the relaxed prior."""
    entry, datings = stated_calibration(calibration), calibration.testable
    spreads = np.maximum(predicted.std(axis=(0, 1)), 1.0)

    def chance(ages: Ages) -> Chance:
        parts = [_weights(x, ages[..., k], _WINDOW * spreads[k]) for k, x in enumerate(datings)]
        return Chance.of(np.prod(parts, axis=0), ages)

    entry |= Hypothesis(chance(predicted), chance(prior)).described()
    tails, distances = [], []
    for k, (dating, row) in enumerate(zip(datings, entry["ages"], strict=True)):
        ages, (low, high) = predicted[..., k], row["stated"]
        row["predicted"], row["prior"] = interval(ages), interval(prior[..., k])
        row["error"] = round(mean_error(ages, "median"), 1)
        median = np.median(ages)
        distances.append(abs(median - np.clip(median, low, high)) / spreads[k])
        tails.append(_tail(dating, ages))
    p_value = min(2 * len(tails) * min(tails), 1.0)
    verdict = _verdict(p_value, entry["bayes_factor"])
    return entry | {"p_value": p_value, "distance": float(max(distances)), "verdict": verdict}


def _verdict(p_value: float, factor: dict[str, Any] | None) -> str:
    """The Bayes factor alone would miss conflicts, as a wide prior makes any calibration look good.

    It counts only if it is small by two Monte Carlo errors.
    """
    most = np.inf
    if factor and factor["bound"] != "lower":
        most = factor["value"] * np.exp(2 * (factor["log_error"] or 0))
    return next((name for name, p, b in _VERDICTS if p_value < p or most < b), "consistent")


def _typical(dating: Dating) -> Float[np.ndarray, " points"]:
    """Equally likely ages under a density and its bounds."""
    points = quantiles(dating.density, _CHANCES)
    inside = points[(dating.min <= points) & (points <= dating.max)]
    return inside if len(inside) else np.clip(points, dating.min, dating.max)


def _stated_range(dating: Dating) -> list[float | None]:
    if dating.density:
        return [*interval(_typical(dating))[::2]]
    return [dating.min, dating.max if dating.max < np.inf else None]


def _weights(dating: Dating, ages: np.ndarray, window: float) -> np.ndarray:
    """1 or 0 for bounds, or the density as a share of its peak."""
    if dating.min == dating.max:
        return np.abs(ages - dating.min) <= window
    inside = (dating.min <= ages) & (ages <= dating.max)
    if not dating.density:
        return inside
    points = np.append(ages, _typical(dating))[:, None]
    form = jnp.array([standard(dating.density)[1:]])
    logs = np.asarray(jax.jit(jax.vmap(partial(log_density, [dating.density], form)))(points))
    inside &= ages > quantiles(dating.density, 0.0)
    own = logs[: ages.size].reshape(ages.shape)
    return np.exp(np.where(inside, own, -np.inf) - logs[ages.size :].max())


def _tail(dating: Dating, ages: np.ndarray) -> float:
    """The chance that the predicted age reaches the stated one, from the side where it lies."""
    if dating.density:
        points = _typical(dating)
        older = np.searchsorted(points, ages).mean() / len(points)
        return float(min(older, 1 - older))
    return float(min(np.mean(ages >= dating.min), np.mean(ages <= dating.max)))
