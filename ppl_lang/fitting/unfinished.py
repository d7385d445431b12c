"""The results so far of a run that is still going, or that was killed."""

from pathlib import Path
from typing import Any

import xarray as xr

from ppl_lang.data import InputError
from ppl_lang.fitting.job import stored_facts
from ppl_lang.fitting.outline import Outline
from ppl_lang.runs.checkpoint import Checkpoint
from ppl_lang.runs.folder import opened

_UNFINISHED = "The run is still going, or was killed; if so, `fit --resume` goes on with it."


def results_so_far(folder: Path) -> tuple[xr.DataTree, dict[str, Any], str]:
    with opened(folder, finished=False):
        progress = Checkpoint(folder).load()
        outline = progress and Outline(**stored_facts(folder)["outline"])
    if not (progress and outline and progress.count):
        done = progress.iterations if progress else 0
        raise InputError(
            f"{folder} has no draws yet, after {done} iterations of warm-up. {_UNFINISHED}"
        )
    draws = outline.labelled(progress.draws())
    summary, newick = outline.results(draws, [_UNFINISHED])
    summary["warnings"].append(f"These are the draws so far. {_UNFINISHED}")
    return draws, summary | progress.figures(), newick
