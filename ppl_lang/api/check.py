"""`check`: what was read, and whether it can be fitted."""

from typing import Any

import numpy as np

from ppl_lang.checks.implied import implied_ages
from ppl_lang.data import MISSING, Characters, InputError, Joint
from ppl_lang.data.audit import coverage, findings
from ppl_lang.options.commands import ModelOptions
from ppl_lang.options.loading import PRIOR_DRAWS, Source
from ppl_lang.studies.study import prepare


def check(data: Source, prior_draws: int = PRIOR_DRAWS, **options: Any) -> dict[str, Any]:
    """Say what was read, what will be dropped or recoded, and what the calibrations imply.

    Whatever `fit` would refuse before it compiles raises the same `InputError` here. The implied
    ages come from `prior_draws` draws a chain of the tree prior, and 0 does without them.
    """
    if prior_draws < 0 or 0 < prior_draws < 10:
        raise InputError(f"Option prior_draws cannot be {prior_draws}: give 0, or 10 or more.")
    study = prepare(data, ModelOptions.resolve(**options))
    dataset, modelled = study.dataset, study.data
    written = dataset.characters() if isinstance(modelled, Characters) else dataset.traits()
    if isinstance(written, Characters):
        missing = sum(row.count(()) for row in written.cells)
        present = len(written.languages) * len(written.labels) - missing
    else:
        present, missing = (int(np.sum(written.cells == value)) for value in (1, MISSING))
    has_meanings = isinstance(written, Characters) or written.meanings
    ages, shifts = implied_ages(study, prior_draws)
    return {
        "taxa": list(dataset.languages),
        "coding": "multistate" if isinstance(written, Characters) else "binary",
        "characters": written.shape[1],
        "meanings": len(set(dataset.meanings)) if has_meanings else None,
        "kept": (modelled.traits if isinstance(modelled, Joint) else modelled).shape[1],
        "present": present,
        "missing": missing,
        "coverage": coverage(dataset),
        "duplicates": list(map(list, dataset.duplicates())),
        "calibrations": len(dataset.calibrations),
        "ages": ages,
        "warnings": study.warnings + findings(dataset) + shifts,
    }
