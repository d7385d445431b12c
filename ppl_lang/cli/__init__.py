"""The `ppl-lang` command: argument parsing over the public functions."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import ppl_lang
from ppl_lang.api.options import DataOptions, FitOptions, ModelOptions
from ppl_lang.cli import printing
from ppl_lang.cli.flags import with_flags
from ppl_lang.data import InputError

BAD_INPUT, NOT_CONVERGED = 2, 3

app = typer.Typer(
    help="Infer and date the family trees of languages.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Data = Annotated[Path, typer.Argument(help="The file of character data.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]


@app.command()
@with_flags(ModelOptions)
def check(data: Data, as_json: Json = False, **options: Any) -> None:
    """Say what was read, what will be dropped, and whether the calibrations can hold."""
    _show(ppl_lang.check(data, **options), printing.check, as_json)


@app.command()
@with_flags(FitOptions)
def fit(
    data: Data,
    out: Annotated[Path, typer.Option(help="A new folder for the run.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Sample the posterior until it converges. Exits with 3 if it has not."""
    run = ppl_lang.fit(data, out=out, **options)
    _show(run.summary, printing.summary, as_json, warn=False)
    if not run.converged:
        raise typer.Exit(NOT_CONVERGED)


@app.command()
@with_flags(DataOptions)
def loglik(
    data: Data,
    tree: Annotated[Path, typer.Option(help="A Newick or NEXUS tree, with lengths in years.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """Give the log-likelihood on one tree."""
    _show(ppl_lang.loglik(data, tree, **options), printing.loglik, as_json)


@app.command()
def summary(
    run: Annotated[Path, typer.Argument(help="The folder of a run.")], as_json: Json = False
) -> None:
    """Give the verdict, dates and tree of a stored run."""
    _show(ppl_lang.summary(run), printing.summary, as_json)


def main() -> None:
    try:
        app()
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT)


def _show(
    result: dict[str, Any],
    as_text: Callable[[dict[str, Any]], str],
    as_json: bool,
    warn: bool = True,
) -> None:
    for warning in result["warnings"] if warn else []:
        typer.echo(warning, err=True)
    typer.echo(json.dumps(result, allow_nan=False) if as_json else as_text(result))
