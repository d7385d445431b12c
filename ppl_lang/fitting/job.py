"""A fit that is ready to run: a new one, or a stored one that is to go on."""

import json
import math
import secrets
from pathlib import Path
from typing import Any, NamedTuple

import jax
import numpy as np

from ppl_lang.data import Dataset, InputError
from ppl_lang.data.names import listed
from ppl_lang.fitting.outline import Outline
from ppl_lang.fitting.record import cells_digest, file_digest, record_of
from ppl_lang.inference.start import start_points
from ppl_lang.inference.vetting import refuse_numbered_nodes
from ppl_lang.options.commands import SHIPPED, FitOptions
from ppl_lang.options.loading import Source
from ppl_lang.runs.folder import CHECKPOINT, opened, write_result
from ppl_lang.runs.stored_data import write_data
from ppl_lang.studies.reopen import stored_inputs
from ppl_lang.studies.study import Study, prepare

# The options that belong to one command, and not to the run.
_PASSING = {"max_minutes", "workers", "scheduler"}
_CHANGEABLE = _PASSING | {"draws", "device", "model"}


class Job(NamedTuple):
    study: Study
    settings: FitOptions
    record: dict[str, Any]
    outline: Outline

    def store(self, folder: Path) -> None:
        """With this and `run.toml`, the run can start again from nothing."""
        write_data(folder, self.study.tables)
        facts = {"outline": self.outline._asdict(), "model_check": _model_check(self)}
        write_result(folder / CHECKPOINT, "job", facts)


def new_job(source: Source, settings: FitOptions) -> Job:
    if settings.seed is None:
        settings = settings.model_copy(update={"seed": secrets.randbits(32)})
    study = prepare(source, settings)
    if settings.model not in SHIPPED:
        refuse_numbered_nodes(study.target)
    record, outline = record_of(study, settings, source), Outline.of(study, settings.prior_only)
    return Job(study, settings, record, outline)


def stored_job(folder: Path, source: Source | None, given: FitOptions) -> Job:
    """Refuses data, options or a model that differ from the run's."""
    with opened(folder, finished=False) as record:
        is_map = record["options"]["method"] == "map"
        facts, data = stored_facts(folder), record["data"]
        options = {name: x for name, x in record["options"].items() if name not in _PASSING}
    if is_map:
        raise InputError("A run of --method map cannot be resumed. Fit it again.")
    asked = given.model_dump(mode="json", include=given.model_fields_set - {"model", "structure"})
    if differing := [x for x in asked.keys() - _CHANGEABLE if asked[x] != options.get(x)]:
        raise InputError(f"A resumed run keeps its options, so drop {listed(sorted(differing))}.")
    is_given = "model" in given.model_fields_set and given.model != options["model"]
    is_own = "model" in given.model_fields_set and given.model not in SHIPPED
    if is_given and not is_own:
        raise InputError(f"The run is of the model {options['model']}, not {given.model}.")
    inputs = stored_inputs(folder, given.model if is_own else None, finished=False)
    _check_data(data, inputs.dataset, source)
    options |= {name: x for name, x in asked.items() if name in _CHANGEABLE and x is not None}
    settings = FitOptions.model_validate(options | ({"model": given.model} if is_own else {}))
    job = Job(inputs.study(), settings, record | {"options": options}, Outline(**facts["outline"]))
    if not math.isclose(_model_check(job), facts["model_check"], rel_tol=1e-9):
        raise InputError(f"This is not the model that {folder} was started with.")
    return job


def stored_facts(folder: Path) -> dict[str, Any]:
    return json.loads((folder / CHECKPOINT / "job.json").read_text(encoding="utf-8"))


def _check_data(recorded: dict[str, Any], stored: Dataset, source: Source | None) -> None:
    files = recorded["files"]
    if cells_digest(stored) != recorded["sha256"]:
        raise InputError("The run's data.json has changed since it began.")
    for path in map(Path, files):
        if path.exists() and file_digest(path) != files[str(path)]:
            raise InputError(
                f"{path} has changed since the run began. Start a new run; or move that file away, "
                "to go on with the run's own copy of the old data."
            )
    if source is not None and not (
        cells_digest(source) == recorded["sha256"]
        if isinstance(source, Dataset)
        else file_digest(Path(source)) in files.values()
    ):
        raise InputError("These are not the run's data. It keeps a copy, so give none.")


def _model_check(job: Job) -> float:
    """A user's model is known by its density at one point. The options determine a shipped one."""
    if job.settings.model in SHIPPED:
        return 0.0
    (point,) = start_points(job.study.target, [np.random.default_rng(0)])
    return float(np.nan_to_num(jax.jit(job.study.target.density)(point).tempered()))
