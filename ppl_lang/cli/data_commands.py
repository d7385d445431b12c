"""Commands that look at data."""

from pathlib import Path
from typing import Annotated, Any

import typer

import ppl_lang
from ppl_lang.cli import data_text
from ppl_lang.cli.flags import with_flags
from ppl_lang.cli.shared import Data, Json, OptionalData, show
from ppl_lang.options.commands import ModelOptions
from ppl_lang.options.config import data_file
from ppl_lang.options.loading import PRIOR_DRAWS, ReadOptions

app = typer.Typer()


@app.command()
@with_flags(ModelOptions)
def check(
    data: OptionalData = None,
    prior_draws: Annotated[
        int, typer.Option(help="Draws a chain for the ages that the prior implies; 0 skips them.")
    ] = PRIOR_DRAWS,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Say what was read, what will be dropped, and what the calibrations imply."""
    result = ppl_lang.check(data_file(data, options.get("config")), prior_draws, **options)
    show(result, data_text.check, as_json)


@app.command()
@with_flags(ReadOptions)
def convert(
    data: Data,
    out: Annotated[Path, typer.Argument(help="A new .nex, .csv, .tsv or .xlsx file.")],
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace OUT.")] = False,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Write the data in the format of OUT's extension."""
    result = ppl_lang.convert(data, out, overwrite, **options)
    show(result, lambda result: f"Wrote {' and '.join(result['files'])}.", as_json)
