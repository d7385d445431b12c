"""`cross-validate`: which calibrations the data and the other calibrations contradict."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ppl_lang.api.report import kept
from ppl_lang.checks.checked_run import checked_prior_draws, checked_run
from ppl_lang.checks.folds import Fold, run_fold
from ppl_lang.data import Calibration, InputError
from ppl_lang.data.names import listed
from ppl_lang.data.selection import pick
from ppl_lang.inference.workers import workers_for
from ppl_lang.options.commands import FitOptions
from ppl_lang.studies.reopen import OwnModel, stored_inputs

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
    workers: int | None = None,
    scheduler: str | None = None,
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
    given |= {"workers": workers, "scheduler": scheduler}
    given["seed"] = stored.options["seed"] if seed is None else seed
    settings: dict[str, Any] = {name: x for name, x in given.items() if x is not None}
    sampling = FitOptions.resolve(**settings)
    inputs = stored_inputs(run, model)
    known = stored.dated_study(inputs).target.tree_space.calibrations.calibrations
    folds = [Fold(inputs, each, sampling, prior_draws) for each in _chosen(known, calibration)]

    entries: dict[str, Any] = {x["name"]: x | {"retest": None} for x in _map(folds, sampling)}
    if not entries:
        raise KeyboardInterrupt
    flagged = [name for name, entry in entries.items() if entry["flagged"]]
    worst = max(flagged, key=lambda name: entries[name]["distance"], default=None)
    warnings = []
    if left := [each.calibration.name for each in folds[len(entries) :]]:
        warnings.append(f"Cross-validation was interrupted, and did not test {listed(left)}.")
    elif worst:
        suspects = [each for each in folds if each.calibration.name in set(flagged) - {worst}]
        for retest in _map([each._replace(drop_ages=worst) for each in suspects], sampling):
            entries[retest["name"]] = _retested(entries[retest["name"]], retest, worst)
    warnings += [f"{name}: {text}" for name, x in entries.items() for text in x["problems"]]
    result = {"calibrations": list(entries.values()), "worst": worst, "warnings": warnings}
    return kept(run, "cross_validation", result)


def _map(folds: Sequence[Fold], options: FitOptions) -> list[dict[str, Any]]:
    """The folds' entries in order, as far as any Ctrl-C. A lone fold's chains share the cores."""
    entries: list[dict[str, Any]] = []
    pool = workers_for(len(folds), options.workers, options.scheduler, options.device)
    with suppress(KeyboardInterrupt), pool as workers:
        if workers.are_elsewhere:
            alone = options.model_copy(update={"workers": 1})
            folds = [each._replace(sampling=alone) for each in folds]
        entries.extend(workers.map(run_fold, folds))
    return entries


def _retested(entry: dict[str, Any], retest: dict[str, Any], worst: str) -> dict[str, Any]:
    """A wrong calibration distorts the predictions of the others, so they get a fold without it."""
    note = f"Without the ages of {worst} it is {retest['verdict']}."
    entry = entry | {"retest": retest, "problems": [*entry["problems"], note, *retest["problems"]]}
    if retest["flagged"] or retest["problems"]:
        return entry
    return entry | {"verdict": "doubtful", "flagged": False}


def _chosen(known: Sequence[Calibration], names: str | Sequence[str]) -> list[Calibration]:
    if not names:
        if dated := [each for each in known if each.testable]:
            return dated
        raise InputError("No calibration of this run gives an age, so there is none to test.")
    chosen = [known[at] for at in sorted(pick(names, [x.name for x in known], "calibration"))]
    if undated := [repr(each.name) for each in chosen if not each.testable]:
        raise InputError(f"There is no age to test in {listed(undated)}: a clade always holds.")
    return chosen
