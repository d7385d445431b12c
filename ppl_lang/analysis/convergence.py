"""The verdict on convergence."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import xarray as xr
from arviz_stats.base import array_stats

from ppl_lang.analysis.borrowing import ContactDraws
from ppl_lang.analysis.clades import Clades
from ppl_lang.analysis.posterior import scalar_traces
from ppl_lang.data.names import listed

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_CLADE_GAP = 0.1
# So many scalars are always tested, for a fair report of progress.
_HEADLINES = 24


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


def tree_faults(posterior: xr.Dataset, clades: Clades) -> list[str]:
    """Clades and contacts on which the chains differ, or on which they all drift."""
    if clades.draws < 2:
        return []
    halves = clades.by_part(2 * clades.chains)
    faults = _disputes("clade", halves, lambda clade: listed(clades.members(clade)))
    if "contact_count" in posterior and (contacts := ContactDraws(posterior)).listed:
        parts = np.array_split(contacts.presence().reshape(-1, contacts.listed), len(halves))
        faults += _disputes("contact", np.array([x.mean(axis=0) for x in parts]), contacts.name)
    return faults


def _disputes(kind: str, halves: np.ndarray, name: Callable[[int], str]) -> list[str]:
    """`halves` holds the probabilities in each half of each chain."""
    halves, faults = halves.reshape(len(halves) // 2, 2, -1), []
    for axis, who in [(1, "The chains"), (0, "The early and late draws")]:
        probabilities = halves.mean(axis=axis)
        gaps = np.ptp(probabilities, axis=0)
        if disputed := np.sum(gaps > MAX_CLADE_GAP):
            worst = probabilities[:, gaps.argmax()]
            faults.append(
                f"{who} differ by more than {MAX_CLADE_GAP} on {disputed} {kind}(s). The "
                f"probability of {name(int(gaps.argmax()))} runs from {worst.min():.2f} to "
                f"{worst.max():.2f}."
            )
    return faults


class Interim(NamedTuple):
    passed: bool
    ess: float
    r_hat: float
    likelihood_r_hat: float
    trees_differ: bool


def interim_verdict(posterior: xr.Dataset) -> Interim:
    """The same tests as in the final verdict, with the slow ones left until the others pass."""
    traces, trees_differ = scalar_traces(posterior), False
    mixings: dict[str, Mixing | None] = {}
    for name, trace in traces.items():
        if len(mixings) >= _HEADLINES and scalar_faults(mixings):
            break
        mixings[name] = mixing(trace)
    if passed := not scalar_faults(mixings):
        trees_differ = bool(tree_faults(posterior, Clades(posterior)))
    free = [each for each in mixings.values() if each]
    return Interim(
        passed and not trees_differ,
        min((each.ess for each in free), default=MIN_ESS),
        max((each.r_hat for each in free), default=1.0),
        mixings["log_likelihood"].r_hat if mixings["log_likelihood"] else 1.0,
        trees_differ,
    )
