"""What all commands take, and how they answer."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

_DATA = typer.Argument(help="NEXUS, a CLDF folder, a wordlist or a table.")
Data = Annotated[Path, _DATA]
OptionalData = Annotated[Path | None, _DATA]
Run = Annotated[Path, typer.Argument(help="The folder of a run.")]
OwnModel = Annotated[str | None, typer.Option(help="The run's file.py:function, if any.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else.")]


def show(
    result: dict[str, Any],
    as_text: Callable[[dict[str, Any]], str],
    as_json: bool,
    warn: bool = True,
) -> None:
    for warning in result["warnings"] if warn else []:
        typer.echo(warning, err=True)
    typer.echo(json.dumps(result, allow_nan=False) if as_json else as_text(result))
