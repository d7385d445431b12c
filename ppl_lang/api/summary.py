"""`summary`: the figures of a stored run."""

from pathlib import Path
from typing import Any

from ppl_lang.runs.folder import read_summary


def summary(run: str | Path) -> dict[str, Any]:
    """The verdict, parameters and clades of the run in this folder."""
    return read_summary(Path(run))
