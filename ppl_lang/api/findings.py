"""Results that are computed after a fit, and kept in its folder for the report."""

from pathlib import Path
from typing import Any

from ppl_lang.api.report import report
from ppl_lang.runs.folder import write_result


def kept(run: str | Path, name: str, result: dict[str, Any]) -> dict[str, Any]:
    """Store the result as `name.json`, and redraw the report. A read-only run still answers."""
    try:
        write_result(Path(run), name, result)
    except OSError as error:
        warning = f"The result is not stored in {run}: {error.strerror}."
        return result | {"warnings": [*result["warnings"], warning]}
    report(run)
    return result
