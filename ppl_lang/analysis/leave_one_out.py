"""Leave-one-out predictive scores, by Pareto-smoothed importance sampling."""

from typing import Any, NamedTuple

import numpy as np
from arviz_stats.base import array_stats
from jaxtyping import Bool, Float
from scipy.special import logsumexp

from ppl_lang.analysis.bayes_factors import Trace, mean_error

type ByUnit = Float[np.ndarray, " units"]

LEAST_DRAWS = 100


class LeftOut(NamedTuple):
    scores: ByUnit  # the log probability of each unit, given the others
    penalties: ByUnit  # how much more it has when it is not left out
    pareto_k: ByUnit
    trusted: Bool[np.ndarray, " units"]
    doubt: float  # how much too high the untrusted scores may be, in all
    mc_error: float  # of the total


def left_out(logs: Float[np.ndarray, "chains draws units"]) -> LeftOut:
    """From each unit's log probability at each draw of the posterior.

    Where importance sampling fails, it overrates a unit. If a unit's logs were normal, its whole
    penalty would be their variance, so that much again is taken as the doubt.
    """
    count = logs[..., 0].size
    weights, pareto_k = zip(*map(_smoothed, np.moveaxis(logs, -1, 0)), strict=True)
    log_weights = np.stack(weights, axis=-1)
    scores = logsumexp(log_weights + logs, axis=(0, 1))
    penalties = logsumexp(logs, axis=(0, 1)) - np.log(count) - scores
    trusted = np.array(pareto_k) <= most_pareto_k(count)
    doubt = np.maximum(logs.var(axis=(0, 1)), penalties)[~trusted].sum()
    mc_error = mean_error(count * np.exp(log_weights).sum(axis=-1))
    return LeftOut(scores, penalties, np.array(pareto_k), trusted, float(doubt), mc_error)


def most_pareto_k(draws: int) -> float:
    """Above this shape of their tail, so many importance weights cannot be trusted."""
    return min(1 - 1 / np.log10(draws), 0.7)


def _smoothed(logs: Trace) -> tuple[Trace, float]:
    """Normalised log weights, and k, which is infinite if the tail cannot be fitted."""
    if np.ptp(logs) < 1e-9:
        return np.full(logs.shape, -np.log(logs.size)), 0.0
    with np.errstate(all="ignore"):
        share = array_stats.ess(np.exp(logs - logs.max()), method="mean", relative=True)
        try:
            # ArviZ takes the logs, and negates them itself.
            weights, k = array_stats.psislw(logs.ravel(), np.clip(np.nan_to_num(share), 1e-3, 1))
        except ValueError:
            weights, k = -logs, np.inf
    return (weights - logsumexp(weights)).reshape(logs.shape), np.inf if np.isnan(k) else float(k)


def total_error(values: ByUnit) -> float:
    """The standard error of a sum over units, which are a sample of all that there might be."""
    return float(np.sqrt(len(values) * values.var(ddof=1)))


def against_best(own: LeftOut, best: LeftOut) -> dict[str, Any]:
    """A run is clearly worse if it stays two errors behind after the best has paid its doubt."""
    gaps = own.scores - best.scores
    error = total_error(gaps)
    margin = best.doubt + 2 * np.linalg.norm([error, own.mc_error, best.mc_error])
    return {
        "difference": float(gaps.sum()),
        "difference_error": error,
        "clearly_worse": bool(gaps.sum() < -margin),
    }
