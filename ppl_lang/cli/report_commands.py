"""The command that writes the page."""

from pathlib import Path
from typing import Annotated

import typer

import ppl_lang
from ppl_lang.cli.shared import Json, Run, show

app = typer.Typer()


@app.command()
def report(
    run: Run,
    out: Annotated[Path | None, typer.Option(help="The file. Default: RUN/report.html.")] = None,
    as_json: Json = False,
) -> None:
    """Write the page of a stored run again."""
    result = {"report": str(ppl_lang.report(run, out)), "warnings": []}
    show(result, "Wrote {0[report]}.".format, as_json)
