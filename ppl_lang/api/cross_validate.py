"""`cross-validate`: which calibrations the data and the other calibrations contradict."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from ppl_lang.api.checked_run import checked_prior_draws, checked_run
from ppl_lang.api.findings import kept
from ppl_lang.api.folds import Fold, run_fold
from ppl_lang.api.options import FitOptions
from ppl_lang.api.reopen import OwnModel
from ppl_lang.data import Calibration, InputError
from ppl_lang.data.names import listed
from ppl_lang.data.selection import pick

# By default a fold may take so many times as long as the run did, and at least so many minutes.
_PATIENCE, _LEAST_MINUTES = 3, 10


def cross_validate(
    run: str | Path,
    calibration: str | Sequence[str] = (),
    model: OwnModel = None,
    *,
    chains: int | None = None,
    draws: int | None = None,
    max_minutes: float | None = None,
    seed: int | None = None,
    device: str | None = None,
    prior_draws: int | None = None,
) -> dict[str, Any]:
    """Fit again without the ages of each named calibration in turn, and predict them.

    By default that is every dated calibration. The other options are those of `fit`, for each fold,
    and `prior_draws` is the length of the chains that sample its prior.
    """
    stored, prior_draws = checked_run(run), checked_prior_draws(prior_draws)
    if max_minutes is None and draws is None:
        max_minutes = max(_PATIENCE * stored.summary["wall_seconds"] / 60, _LEAST_MINUTES)
    given = {"chains": chains, "draws": draws, "max_minutes": max_minutes, "device": device}
    given["seed"] = stored.options["seed"] if seed is None else seed
    settings: dict[str, Any] = {name: x for name, x in given.items() if x is not None}
    sampling = FitOptions.resolve(**settings)
    known = stored.dated_study(model).target.tree_space.calibrations.calibrations
    folds = [
        Fold(stored.folder, model, each, sampling, prior_draws)
        for each in _chosen(known, calibration)
    ]

    entries: list[dict[str, Any]] = []
    warnings = []
    try:
        for entry in map_folds(folds):
            entries.append(entry)
    except KeyboardInterrupt:
        if not entries:
            raise
        left = listed(fold.calibration.name for fold in folds[len(entries) :])
        warnings.append(f"Cross-validation was interrupted, and did not test {left}.")
    flagged = [each for each in entries if each["flagged"]]
    worst = max(flagged, key=lambda each: each["distance"])["name"] if flagged else None
    warnings += [f"{each['name']}: {text}" for each in entries for text in each["problems"]]
    if len(flagged) > 1:
        warnings.append(
            "One wrong calibration also distorts the others' predictions. Fit again with "
            f"--drop-ages for {worst!r}, and cross-validate that run before you doubt the rest."
        )
    result = {"calibrations": entries, "worst": worst, "warnings": warnings}
    return kept(run, "cross_validation", result)


def map_folds(folds: Sequence[Fold]) -> Iterator[dict[str, Any]]:
    """The folds' entries, in order. No fold depends on another."""
    return map(run_fold, folds)


def _chosen(known: Sequence[Calibration], names: str | Sequence[str]) -> list[Calibration]:
    if not names:
        if dated := [each for each in known if each.testable]:
            return dated
        raise InputError("No calibration of this run gives an age, so there is none to test.")
    chosen = [known[at] for at in sorted(pick(names, [x.name for x in known], "calibration"))]
    if undated := [repr(each.name) for each in chosen if not each.testable]:
        raise InputError(f"There is no age to test in {listed(undated)}: a clade always holds.")
    return chosen
