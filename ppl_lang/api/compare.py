"""`compare`: which model best predicts a meaning from the others."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np

from ppl_lang.analysis.leave_one_out import (
    LEAST_DRAWS,
    LeftOut,
    against_best,
    left_out,
    total_error,
)
from ppl_lang.checks.checked_run import CheckedRun, checked_run
from ppl_lang.checks.comparable import difference, observed_by
from ppl_lang.checks.unit_scores import unit_scores, units_of
from ppl_lang.data import InputError, Traits
from ppl_lang.data.names import listed
from ppl_lang.studies.reopen import OwnModel, Reopened, reopen

_MOST_DRAWS = 2_000


def compare(
    *runs: str | Path | Sequence[str | Path], model: OwnModel | Sequence[OwnModel] = None
) -> dict[str, Any]:
    """Rank runs of the same data by their leave-one-meaning-out predictive scores.

    `model` has one entry for each run that is of a model of your own, in the runs' order.
    """
    folders = [x for each in runs for x in ([each] if isinstance(each, str | Path) else each)]
    if len({Path(each).resolve() for each in folders}) < max(len(folders), 2):
        raise InputError("Give two or more runs to compare, each once.")
    stored = list(map(checked_run, folders))
    opened = [
        reopen(run.folder, own) for run, own in zip(stored, _models(stored, model), strict=True)
    ]
    _refuse_incomparable(stored, opened)
    tables = opened[0].study.target.observed.values()
    units = [name for data in tables for name in units_of(data)[0]]
    if len(units) < 2:
        raise InputError("The data have fewer than two meanings, so none can be left out.")
    binary = [data for data in tables if isinstance(data, Traits)]
    unit = "meaning" if any(data.meanings for data in binary) else "character"

    warnings = [text for run in stored for text in run.warnings]
    if not all(data.meanings for data in binary):
        warnings.append(
            "The data name no meanings, so each character is its own unit. If several are of one "
            "meaning, the standard errors may be too small."
        )
    scored = [_scored(run, each, units, warnings) for run, each in zip(stored, opened, strict=True)]
    scored.sort(key=lambda each: -each[1]["score"])
    rows = [row | against_best(result, scored[0][0]) for result, row in scored]
    is_sound = all(row["converged"] for row in rows)
    return {
        "best": rows[0]["run"],
        "decisive": is_sound and all(row["clearly_worse"] for row in rows[1:]),
        "unit": unit,
        "units": units,
        "runs": rows,
        "warnings": warnings,
    }


def _models(stored: list[CheckedRun], model: OwnModel | Sequence[OwnModel]) -> list[OwnModel]:
    given = [model] if isinstance(model, str) or callable(model) else list(model or ())
    own = [str(run.folder) for run in stored if run.is_own]
    if len(given) != len(own):
        raise InputError(
            f"Give --model once for each run of a model of your own ({listed(own) or 'none'}), "
            f"in order, and not {len(given)} time(s)."
        )
    return [given.pop(0) if run.is_own else None for run in stored]


def _refuse_incomparable(stored: list[CheckedRun], opened: list[Reopened]) -> None:
    observed = {}
    for run, each in zip(stored, opened, strict=True):
        observed[run.folder] = observed_by(each, run.is_own)
        if not observed[run.folder]:
            raise InputError(f"The model of {run.folder} observes no likelihood of ppl-lang's.")
        if (count := len(each.points.tree.ages)) < LEAST_DRAWS:
            raise InputError(f"{run.folder} has {count} draws, and a score needs {LEAST_DRAWS}.")
    for first, second in combinations(observed, 2):
        if reason := difference(observed[first], observed[second]):
            raise InputError(f"{first} and {second} cannot be compared: {reason}.")


def _scored(
    run: CheckedRun, opened: Reopened, units: list[str], warnings: list[str]
) -> tuple[LeftOut, dict[str, Any]]:
    """Also adds to the warnings."""
    target, chains = opened.study.target, run.summary["chains"]
    places = np.arange(len(opened.points.tree.ages)).reshape(chains, -1)
    places = places[:, :: -(-places.size // _MOST_DRAWS)]
    points = opened.points.draw(places.ravel())
    parts = [unit_scores(target, name, points) for name in target.observed]
    result = left_out(np.hstack([part.logs for part in parts]).reshape(*places.shape, -1))
    warnings += [f"{run.folder}: {text}" for part in parts for text in part.warnings]
    untrusted = [units[at] for at in np.argsort(-result.pareto_k) if not result.trusted[at]]
    if untrusted:
        warnings.append(
            f"{run.folder}: Pareto k is too high for {len(untrusted)} of {len(units)} units "
            f"({listed(untrusted)}), so its score may be too high by about {result.doubt:.1f}."
        )
    return result, {
        "run": str(run.folder),
        "model": run.options["model"],
        "converged": run.summary["converged"],
        "score": float(result.scores.sum()),
        "error": total_error(result.scores),
        "mc_error": result.mc_error,
        "effective_parameters": float(result.penalties.sum()),
        "integrated": [site.lstrip("_") for part in parts for site in part.integrated],
        "untrusted": untrusted,
        "doubt": result.doubt,
        "scores": result.scores.tolist(),
        "pareto_k": [k if np.isfinite(k) else None for k in result.pareto_k.tolist()],
    }
