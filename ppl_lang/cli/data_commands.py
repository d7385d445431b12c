"""Commands that look at data."""

from typing import Any

import typer

import ppl_lang
from ppl_lang.api.options import ModelOptions
from ppl_lang.cli.flags import with_flags
from ppl_lang.cli.shared import Data, Json, show

app = typer.Typer()


@app.command()
@with_flags(ModelOptions)
def check(data: Data, as_json: Json = False, **options: Any) -> None:
    """Say what was read, what will be dropped, and whether the calibrations can hold."""
    show(ppl_lang.check(data, **options), _check_text, as_json)


def _check_text(result: dict[str, Any]) -> str:
    cells = len(result["taxa"]) * result["characters"]
    return (
        f"{len(result['taxa'])} languages and {result['characters']} traits, of which "
        f"{result['kept']} are kept.\n{result['present']} cells are present, and "
        f"{result['missing']} ({result['missing'] / cells:.1%}) are missing.\n"
        + (
            f"{result['calibrations']} calibration(s), which can all hold."
            if result["calibrations"]
            else "No calibrations."
        )
    )
