"""`report`: the page of a run, which is drawn again whenever a command adds a result."""

from contextlib import nullcontext
from pathlib import Path
from typing import Any

from ppl_lang.data import InputError
from ppl_lang.fitting.run import Run, blamed
from ppl_lang.runs.folder import replaced, write_result


def report(run: str | Path | Run, out: str | Path | None = None) -> Path:
    """Write the page to `out`, or else as `report.html` in the run's folder, and give its path."""
    # Matplotlib takes a while to import, and a fit with no folder needs none of it.
    from ppl_lang.figures.results import Results
    from ppl_lang.page.render import render

    folder = run.folder if isinstance(run, Run) else Path(run)
    if not (path := Path(out) if out else folder and folder / "report.html"):
        raise InputError("This run has no folder, so give the page's file as out.")
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The page's name must end in .html, and {path} does not.")
    with nullcontext() if isinstance(run, Run) else blamed(f"The run in {run}"):
        page = render(Results(run))
    try:
        with replaced(path) as draft:
            draft.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}") from None
    return path


def kept(run: str | Path, name: str, result: dict[str, Any]) -> dict[str, Any]:
    """Store the result as `name.json`, and redraw the report. A read-only run still answers."""
    try:
        write_result(Path(run), name, result)
    except OSError as error:
        warning = f"The result is not stored in {run}: {error.strerror}."
        return result | {"warnings": [*result["warnings"], warning]}
    report(run)
    return result
