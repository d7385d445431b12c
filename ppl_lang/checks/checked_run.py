"""What every check asks of a stored run before it uses it."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import xarray as xr

from ppl_lang.data import InputError
from ppl_lang.options.commands import SHIPPED
from ppl_lang.runs.folder import opened, read_summary
from ppl_lang.studies.reopen import Inputs, with_draws
from ppl_lang.studies.study import Study

# In each chain. Narrow bounds hold in only a few of a thousand draws of a prior.
_PRIOR_DRAWS = 5_000


class CheckedRun(NamedTuple):
    folder: Path
    options: dict[str, Any]  # as in run.toml
    summary: dict[str, Any]

    @property
    def is_own(self) -> bool:
        return self.options["model"] not in SHIPPED

    @property
    def is_approximate(self) -> bool:
        return self.summary.get("method") == "map"

    @property
    def warnings(self) -> list[str]:
        if self.is_approximate:
            return [f"The draws in {self.folder} are an approximation on one tree."]
        doubt = f"The run in {self.folder} has not converged, so do not rely on these figures."
        return [] if self.summary["converged"] else [doubt]

    def trace(self, name: str) -> np.ndarray:
        with opened(self.folder), xr.open_datatree(self.folder / "posterior.nc") as draws:
            return draws["posterior"].to_dataset()[name].values

    def dated_study(self, inputs: Inputs) -> Study:
        study = with_draws(self.folder, inputs).study if self.is_own else inputs.study()
        if study.relative:
            raise InputError(f"The run in {self.folder} has no dates in years to check.")
        return study


def checked_run(
    run: str | Path, may_be_approximate: bool = False, may_be_prior: bool = False
) -> CheckedRun:
    folder = Path(run)
    with opened(folder) as record:
        options = record["options"]
    checked = CheckedRun(folder, options, read_summary(folder))
    if options.get("prior_only") and not may_be_prior:
        raise InputError(f"The run in {run} is prior-only, so it says nothing of the data.")
    if checked.is_approximate and not may_be_approximate:
        raise InputError(
            f"The run in {run} is a Laplace approximation on one tree, and this needs the "
            "posterior itself. Fit it again without --method map."
        )
    return checked


def checked_prior_draws(draws: int | None) -> int:
    return _PRIOR_DRAWS if draws is None else at_least("prior_draws", draws, 100)


def at_least(name: str, value: int, least: int) -> int:
    if not isinstance(value, int) or value < least:
        raise InputError(f"Option {name} cannot be {value!r}: give a whole number from {least} up.")
    return value
