"""`root-ranges`: Bayes factors between competing ranges of the root's age."""

import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from ppl_lang.analysis.bayes_factors import Chance, Hypothesis
from ppl_lang.api.report import kept
from ppl_lang.checks.checked_run import checked_prior_draws, checked_run
from ppl_lang.checks.folds import prior_faults
from ppl_lang.data import InputError
from ppl_lang.distributions import TreePrior
from ppl_lang.inference.prior_sampler import prior_ages
from ppl_lang.studies.reopen import OwnModel, stored_inputs
from ppl_lang.trees.constraints import FIXED_WIDTH

type Range = str | Sequence[float]

# 6.500 could be meant as 6500, so a fraction has one or two digits.
_RANGE = re.compile(r"\s*(\d+(?:\.\d\d?)?)\s*[-–]\s*(\d+(?:\.\d\d?)?)\s*")


def root_ranges(
    run: str | Path,
    ranges: str | Sequence[Range],
    model: OwnModel = None,
    *,
    prior_draws: int | None = None,
) -> dict[str, Any]:
    """Each range is `"6000-6500"` or `(6000, 6500)`, in years before the present.

    A Bayes factor is the ranges' posterior odds over their prior odds.
    """
    bounds = dict(map(_parsed, [ranges] if isinstance(ranges, str) else ranges))
    if not bounds:
        raise InputError("Give the ranges of the root's age, such as 6000-6500 8000-9000.")
    stored, prior_draws = checked_run(run), checked_prior_draws(prior_draws)
    target = stored.dated_study(stored_inputs(run, model)).target
    warnings = stored.warnings + _cut_ranges(bounds, target.tree_space)
    root = np.array([target.tree_space.calibrations.family])
    posterior = stored.trace("root_age")[..., None]
    prior = prior_ages(target, root, np.array([False]), prior_draws)

    def within(low: float, high: float) -> Hypothesis:
        both = posterior, prior
        return Hypothesis(*(Chance.of(((low <= x) & (x <= high))[..., 0], x) for x in both))

    hypotheses = {name: within(*each) for name, each in bounds.items()}
    for name, each in hypotheses.items():
        if not each.prior.is_seen:
            warnings.append(f"No draw of the prior falls in {name}. Raise --prior-draws.")
    result = {
        "ranges": [
            {"name": name, "min": low, "max": high} | hypotheses[name].described()
            for name, (low, high) in bounds.items()
        ],
        "comparisons": [
            {"first": a, "second": b, "bayes_factor": hypotheses[a].against(hypotheses[b])}
            for a, b in combinations(bounds, 2)
        ],
        "warnings": warnings + prior_faults(prior),
    }
    return kept(run, "root_ranges", result)


def _parsed(given: Range) -> tuple[str, tuple[float, float]]:
    match = _RANGE.fullmatch(given) if isinstance(given, str) else None
    try:
        low, high = map(float, match.groups() if match else () if isinstance(given, str) else given)
    except (TypeError, ValueError):
        raise InputError(f"Write a range of years as 6000-6500, not {given!r}.") from None
    if not 0 <= low < high < np.inf:
        raise InputError(f"The range {given!r} must run from a younger age to an older one.")
    return f"{low:.10g}-{high:.10g}", (low, high)


def _cut_ranges(bounds: dict[str, tuple[float, float]], space: TreePrior) -> list[str]:
    """A warning for each range that the prior cuts short, and an error if it leaves nothing."""
    table, warnings = space.calibrations, []
    least = max(table.min.max(), table.originate_min.max())
    most = min(table.max[table.family], space.max_root_age)
    if most - least < 2 * FIXED_WIDTH:
        raise InputError(f"The run fixes the root's age at {least:g}, so it cannot weigh ranges.")
    allowed = f"the run's calibrations and max_root_age allow {least:.0f} to {most:.0f}"
    for name, (low, high) in bounds.items():
        if high <= least or low >= most:
            raise InputError(f"The root cannot lie in {name}: {allowed}.")
        if low < least or high > most:
            warnings.append(f"Only part of {name} counts: {allowed}.")
    return warnings
