"""Bayes factors from the shares of the posterior's and the prior's draws that meet a condition."""

import math
from typing import Any, NamedTuple

import numpy as np
from arviz_stats.base import array_stats
from jaxtyping import Float

type Trace = Float[np.ndarray, "chains draws"]

# If none of n independent draws meets a condition, its chance is under 3/n with 95% confidence.
_UNSEEN = 3.0
_ONE_SIDED = 1.645


def mean_error(trace: Trace, method: str = "mean") -> float:
    """The Monte Carlo error of the mean or median, allowing for autocorrelation."""
    if trace.shape[1] < 4 or not np.ptp(trace):
        return float(trace.std())
    with np.errstate(all="ignore"):
        return float(np.nan_to_num(array_stats.mcse(trace, method=method), nan=trace.std()))


def interval(values: np.ndarray) -> list[float]:
    return np.quantile(values, [0.025, 0.5, 0.975]).round(1).tolist()


class Chance(NamedTuple):
    """How far each draw meets a condition on some ages, from 0 to 1."""

    weights: Trace
    ess: float  # of those ages, in their tails

    @classmethod
    def of(cls, weights: np.ndarray, ages: Float[np.ndarray, "chains draws nodes"]) -> "Chance":
        if ages.shape[1] < 4:
            return cls(1.0 * weights, 1.0)
        with np.errstate(all="ignore"):
            sizes = [array_stats.ess(ages, 0, 1, "tail", prob=0.05), array_stats.ess(ages, 0, 1)]
        return cls(1.0 * weights, float(np.clip(np.nan_to_num(sizes).min(), 1, weights.size)))

    @property
    def is_seen(self) -> bool:
        return bool(self.weights.sum() >= 1)

    @property
    def value(self) -> float:
        """The estimate, or an upper bound if less than one draw meets the condition."""
        mean = float(self.weights.mean())
        return mean if self.is_seen else min(mean + _UNSEEN / self.ess, 1.0)

    @property
    def influence(self) -> Trace:
        """A trace whose mean has the same error as the logarithm of the estimate."""
        return self.weights / self.value * self.is_seen

    def certain(self) -> "Chance":
        return self._replace(weights=np.ones_like(self.weights))

    def described(self) -> dict[str, float]:
        return {"probability": float(self.weights.mean()), "error": mean_error(self.weights)}


class Hypothesis(NamedTuple):
    posterior: Chance
    prior: Chance

    def against(self, other: "Hypothesis | None" = None) -> dict[str, Any] | None:
        """The Bayes factor against another condition on the same draws, or against no condition."""
        other = other or Hypothesis(self.posterior.certain(), self.prior.certain())
        too_high = not (self.posterior.is_seen and other.prior.is_seen)
        too_low = not (self.prior.is_seen and other.posterior.is_seen)
        if too_high and too_low:
            return None
        value = self.posterior.value / other.posterior.value * other.prior.value / self.prior.value
        pairs = zip(self, other, strict=True)
        error = math.hypot(*(mean_error(a.influence - b.influence) for a, b in pairs))
        if not (too_high or too_low):
            return {"value": value, "bound": None, "log_error": error}
        value *= float(np.exp(_ONE_SIDED * (error if too_high else -error)))
        return {"value": value, "bound": "upper" if too_high else "lower", "log_error": None}

    def described(self) -> dict[str, Any]:
        return {
            "posterior": self.posterior.described(),
            "prior": self.prior.described(),
            "bayes_factor": self.against(),
        }
