"""`summary`: the figures of a stored run."""

from pathlib import Path
from typing import Any

from ppl_lang.runs.folder import is_finished, read_summary


def summary(run: str | Path) -> dict[str, Any]:
    """The verdict, parameters and clades of the run in this folder, or of its draws so far."""
    if is_finished(Path(run)):
        return read_summary(Path(run))
    # This loads JAX, which a finished run can do without.
    from ppl_lang.fitting.unfinished import results_so_far

    return results_so_far(Path(run))[1]
