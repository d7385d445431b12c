"""The figures of a run, and what is wrong with them."""

from typing import Any

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from ppl_lang.analysis.clades import LEAST_LISTED, Clades
from ppl_lang.analysis.convergence import Mixing, mixing, scalar_faults, tree_faults
from ppl_lang.analysis.posterior import scalar_traces

# The root leans on its bound if this share of the draws lies in this top share of its range.
_LEANING_DRAWS, _LEANING_RANGE = 0.01, 0.05


def hpd95(values: np.ndarray) -> list[float]:
    if values.size < 2:
        return [values.item()] * 2
    return array_stats.hdi(values.ravel(), 0.95).tolist()


def summarise(posterior: xr.Dataset, clades: Clades) -> dict[str, Any]:
    """`converged`, the `problems` that decide it, `parameters` and `clades`."""
    traces = scalar_traces(posterior)
    mixings = {name: mixing(trace) for name, trace in traces.items()}
    faults = scalar_faults(mixings) + tree_faults(posterior, clades)
    if clades.chains == 1:
        faults.append("One chain cannot show convergence, since it may be held in a single mode.")
    return {
        "converged": not faults,
        "problems": faults,
        "parameters": {name: _parameter(traces[name].values, mixings[name]) for name in traces},
        "clades": [_clade(clades, clade) for clade in clades.likelier_than(LEAST_LISTED)],
    }


def leaning_root(posterior: xr.Dataset, lowest: float, highest: float) -> list[str]:
    """A problem, if the root's posterior is cut off at the top of its range."""
    share = float((posterior["root_age"] > highest - _LEANING_RANGE * (highest - lowest)).mean())
    if share <= _LEANING_DRAWS:
        return []
    return [
        f"The root's age leans on its upper bound of {highest:g} years: {share:.0%} of the draws "
        f"are in the top {_LEANING_RANGE:.0%} of its range. The bound, not the data, limits it."
    ]


def replaced_clock(posterior: xr.Dataset) -> list[str]:
    """A problem, if catastrophes do more of the work than time does."""
    if (
        "catastrophe_share" not in posterior
        or (share := float(posterior["catastrophe_share"].mean())) <= 0.5
    ):
        return []
    return [
        f"Catastrophes have replaced the clock: they cause {share:.0%} of all change, so the ages "
        "rest largely on the priors. Compare a run with --no-catastrophes."
    ]


def _parameter(values: np.ndarray, mixed: Mixing | None) -> dict[str, Any]:
    return {
        "mean": float(values.mean() if mixed else values.flat[0]),
        "sd": float(values.std()) if mixed else 0.0,
        "hpd95": hpd95(values),
        "ess": mixed.ess if mixed else None,
        "r_hat": mixed.r_hat if mixed and np.isfinite(mixed.r_hat) else None,
    }


def _clade(clades: Clades, clade: int) -> dict[str, Any]:
    split = {
        "taxa": sorted(clades.members(clade)),
        "probability": float(clades.probabilities[clade]),
    }
    if not clades.rooted:
        return split
    ages = clades.ages[clades.places(clade)]
    return split | {"age": float(ages.mean()), "age_hpd95": hpd95(ages)}
