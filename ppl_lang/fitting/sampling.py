"""The sampling of a fit, with its checkpoints."""

import math
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

import xarray as xr

from ppl_lang.data import InputError
from ppl_lang.fitting.job import Job
from ppl_lang.fitting.progress_bar import run_with_progress
from ppl_lang.fitting.record import program_key
from ppl_lang.inference.launch import launch
from ppl_lang.inference.workers import workers_for
from ppl_lang.runs.checkpoint import Checkpoint
from ppl_lang.runs.folder import opened, write_record
from ppl_lang.runs.progress import Progress

type Results = tuple[xr.DataTree, dict[str, Any], str]

ENDINGS = {
    "finished": [],
    "time": ["The run stopped at its limit of max_minutes."],
    "interrupt": ["The run was interrupted."],
}


class Clock:
    """The time that this process has spent on a fit."""

    def __init__(self) -> None:
        self._began = self._wall = time.monotonic()
        self._cpu = time.process_time()

    def deadline(self, minutes: float | None) -> float:
        return self._began + 60 * (minutes or math.inf)

    def charge(self, progress: Progress) -> None:
        wall, cpu = time.monotonic(), time.process_time()
        progress.wall_seconds += wall - self._wall
        progress.cpu_seconds += cpu - self._cpu
        self._wall, self._cpu = wall, cpu


def sample(job: Job, folder: Path | None, clock: Clock, stack: ExitStack) -> Results:
    settings, study, checkpoint, stored = job.settings, job.study, None, None
    if folder is not None:
        with opened(folder, finished=False):
            stored = (checkpoint := Checkpoint(folder)).load()
    if stored and settings.draws and settings.draws < (most := max(map(len, stored.records))):
        raise InputError(
            f"The run has {most} draws a chain, and none is ever dropped. Ask for more."
        )

    @cache
    def begin(folder: Path) -> None:
        """Until its chains have started, a resumed run stays as it was."""
        write_record(folder, job.record)
        # Results that are there would be those of fewer draws.
        (folder / "summary.json").unlink(missing_ok=True)

    def save(progress: Progress) -> None:
        clock.charge(progress)
        if folder and checkpoint:
            begin(folder)
            checkpoint.save(progress)

    key = program_key(job.record, study.tables, settings.device)
    with workers_for(
        settings.chains, settings.workers, settings.scheduler, settings.device
    ) as workers:
        progress, ending = run_with_progress(
            lambda: launch(
                *(study.target, study.data, settings.chains, settings.seed, workers),
                key=key,
                progress=stored,
                save=save,
            ),
            job.outline.labelled,
            settings.draws,
            clock.deadline(settings.max_minutes),
            job.outline.warnings,
            stack,
        )
    draws = job.outline.labelled(progress.draws())
    summary, newick = job.outline.results(draws, ENDINGS[ending])
    clock.charge(progress)
    return draws, summary | progress.figures(), newick
