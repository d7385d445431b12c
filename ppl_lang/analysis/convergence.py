"""The verdict on convergence."""

from typing import NamedTuple

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from ppl_lang.analysis.clades import Clades
from ppl_lang.data.names import listed

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_CLADE_GAP = 0.1


class Mixing(NamedTuple):
    """Bulk effective sample size, and rank-normalised split R-hat."""

    ess: float
    r_hat: float


def mixing(trace: xr.DataArray) -> Mixing | None:
    """`None` for a fixed quantity, which takes no part in the verdict.

    Chains start apart, so one value in all of them is fixed by the model. A chain that stays at a
    value of its own is frozen, and ArviZ would give it a full ESS.
    """
    values = trace.values
    if trace.attrs.get("fixed") or np.ptp(values) <= 1e-12 * np.abs(values).max():
        return None
    is_count = np.all(values == values.round())
    if values.shape[1] < 4 or not (is_count or np.ptp(values, axis=1).all()):
        return Mixing(0.0, np.inf)
    halves = values[:, values.shape[1] % 2 :].reshape(2, -1) if len(values) == 1 else values
    with np.errstate(all="ignore"):
        r_hat = np.nan_to_num(array_stats.rhat(halves), nan=np.inf, posinf=np.inf)
        return Mixing(float(np.nan_to_num(array_stats.ess(values))), float(r_hat))


def scalar_faults(mixings: dict[str, Mixing | None]) -> list[str]:
    free = {name: each for name, each in mixings.items() if each}
    faults = []
    if apart := sorted(
        (n for n in free if free[n].r_hat > MAX_R_HAT), key=lambda n: -free[n].r_hat
    ):
        worst = listed(f"{name} ({free[name].r_hat:.3f})" for name in apart)
        faults.append(f"The chains disagree: R-hat is above {MAX_R_HAT} for {worst}.")
    if few := sorted((n for n in free if free[n].ess < MIN_ESS), key=lambda n: free[n].ess):
        worst = listed(f"{name} ({free[name].ess:.0f})" for name in few)
        faults.append(f"The effective sample size is below {MIN_ESS} for {worst}.")
    return faults


def clade_faults(clades: Clades) -> list[str]:
    """A single chain is compared with itself, half against half."""
    if clades.chains * clades.draws < 2:
        return []
    probabilities = clades.by_part(max(clades.chains, 2))
    gaps = np.ptp(probabilities, axis=0)
    if gaps.max() <= MAX_CLADE_GAP:
        return []
    worst, disputed = int(gaps.argmax()), np.sum(gaps > MAX_CLADE_GAP)
    low, high = probabilities[:, worst].min(), probabilities[:, worst].max()
    return [
        f"The chains differ by more than {MAX_CLADE_GAP} on {disputed} clade(s). "
        f"The probability of {listed(clades.members(worst))} runs from {low:.2f} to {high:.2f}."
    ]
