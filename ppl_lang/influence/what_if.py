"""The posterior after a finite change, by Pareto-smoothed importance sampling.

Draws can stay where they are only if the change adds no room that the posterior would use. They
can also keep their unconstrained coordinates, and so stretch to fill the new limits. The better
of the two gives the answer.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from arviz_stats.base import array_stats
from jax import Array
from scipy.special import softmax

from ppl_lang.analysis.leave_one_out import most_pareto_k
from ppl_lang.analysis.summaries import hpd95
from ppl_lang.inference import Point, Target
from ppl_lang.inference.chart import Chart
from ppl_lang.influence.batches import at_draws, batch_means, standard_error
from ppl_lang.influence.knobs import Knobs
from ppl_lang.influence.limits import nears_a_loosened_limit
from ppl_lang.influence.quantities import Quantity

LEAST_DRAWS = 100
# Log weights whose largest lie so close together have no tail, so its shape means nothing.
_ALIKE = 0.05
# Nor can a tail be fitted to a few values, as when the topology alone decides the weights. Those
# need no smoothing, so long as none stands out.
_FEW_VALUES, _ALIKE_IF_FEW = 20, np.log(2)


class _Reweighted(NamedTuple):
    values: np.ndarray
    weights: np.ndarray  # with mean 1
    pareto_k: float | None  # of weights that are not all 0 or alike

    @property
    def draws(self) -> float:
        return self.weights.sum() / max(np.mean(self.weights**2), 1.0)

    @property
    def trusted(self) -> bool:
        most = most_pareto_k(len(self.weights))
        return bool(self.draws >= LEAST_DRAWS and (self.pareto_k or 0) <= most)


def what_if(
    target: Target, knobs: Knobs, points: Point, quantity: Quantity, changes: Mapping[str, float]
) -> dict[str, Any]:
    new, reaches, weights = knobs.turned(changes), knobs.reaches, knobs.weights
    powers = np.array([changes.get(name, 1.0) - 1 for name in weights.names]) @ weights.sums

    def weighed(point: Point, log_ratio: Array) -> tuple[Array, Array]:
        extra = weights.terms(new, point) @ powers if powers.any() else 0.0
        return quantity.at(new, point), log_ratio + extra

    def staying(point: Point) -> tuple[Array, Array, Array]:
        log_ratio = new.density(point).tempered() - target.density(point).tempered()
        return *weighed(point, log_ratio), nears_a_loosened_limit(target, new, point, reaches)

    def stretching(point: Point) -> tuple[Array, Array, Array]:
        """The draws of a fixed age fill no range, so it must stay fixed."""
        before, after = (Chart(each, point, each.memo(point)) for each in (target, new))
        (_, old), (moved, density) = (each.locate(before.position) for each in (before, after))
        freed = (before.space.is_fixed & ~after.space.is_fixed).any()
        return *weighed(moved, density.tempered() - old.tempered()), freed

    values, logs, near = at_draws(staying, points)
    tried = [] if near.any() else [_smoothed(values, logs)]
    leaves = [each.tree_space.calibrations.undated_leaves for each in (target, new)]
    if (near.any() or not np.isfinite(logs).all()) and np.array_equal(leaves[0], leaves[1]):
        values, logs, freed = at_draws(stretching, points)
        tried += [] if freed.any() else [_smoothed(values, logs)]
    best = max(tried, key=lambda each: (each.trusted, each.draws), default=None)
    if best is None or not best.trusted:
        unknown = dict.fromkeys(["mean", "error", "hpd95"])
        return unknown | {"pareto_k": best and best.pareto_k, "trusted": False}
    mean = np.mean(best.weights * best.values)
    evenly = np.searchsorted(np.cumsum(best.weights), np.arange(0.5, len(values), 0.1)[:-5])
    return {
        "mean": float(mean),
        "error": float(standard_error(batch_means(best.weights * (best.values - mean)))),
        "hpd95": hpd95(best.values[evenly]),
        "pareto_k": best.pareto_k,
        "trusted": True,
    }


def _smoothed(values: np.ndarray, logs: np.ndarray) -> _Reweighted:
    kept, weights, pareto_k = np.isfinite(logs), np.zeros(len(logs)), None
    if kept.sum() >= LEAST_DRAWS:
        logs = logs[kept]
        tail = logs[logs >= np.quantile(logs, 0.75)]
        is_tied = len(np.unique(tail.round(6))) < _FEW_VALUES
        if np.ptp(tail) > (_ALIKE_IF_FEW if is_tied else _ALIKE):
            # ArviZ takes log-likelihoods, whose negatives are the log weights.
            logs, shape = array_stats.psislw(-logs)
            pareto_k = float(np.nan_to_num(shape, nan=np.inf).clip(-10, 10))
        weights[kept] = len(kept) * softmax(logs)
    return _Reweighted(np.where(kept, values, 0.0), weights, pareto_k)
