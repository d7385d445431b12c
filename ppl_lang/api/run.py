"""`load_run`: a stored run, as `fit` returned it."""

from pathlib import Path

from ppl_lang.fitting.run import Run, stored_run


def load_run(folder: str | Path) -> Run:
    """The run that is stored in this folder, or its draws so far."""
    return stored_run(Path(folder))
