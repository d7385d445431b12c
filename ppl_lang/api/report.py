"""`report`: the page of a run."""

from pathlib import Path

from ppl_lang.api.run import Run


def report(run: str | Path | Run, out: str | Path | None = None) -> Path:
    """Write the page to `out`, or else as `report.html` in the run's folder. Gives its path."""
    return Path(out or "report.html")
