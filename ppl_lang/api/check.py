"""`check`: what was read, and whether it can be fitted."""

from typing import Any

import numpy as np

from ppl_lang.api.loading import Source
from ppl_lang.api.options import ModelOptions
from ppl_lang.api.study import prepare
from ppl_lang.data import MISSING


def check(data: Source, **options: Any) -> dict[str, Any]:
    """Say what was read, what will be dropped or recoded, and whether the calibrations can hold.

    Whatever `fit` would refuse before it compiles raises the same `InputError` here.
    """
    study = prepare(data, ModelOptions.resolve(**options))
    written = study.dataset.traits()
    return {
        "taxa": list(written.languages),
        "characters": written.shape[1],
        "kept": study.traits.shape[1],
        "present": int(np.sum(written.cells == 1)),
        "missing": int(np.sum(written.cells == MISSING)),
        "calibrations": len(study.dataset.calibrations),
        "warnings": study.warnings,
    }
