"""The `ppl-lang` command: argument parsing over the public functions."""

import io
import sys

import typer

from ppl_lang.cli import (
    checking_commands,
    data_commands,
    model_commands,
    reconstruct_commands,
    report_commands,
)
from ppl_lang.data import InputError

BAD_INPUT = 2

app = typer.Typer(
    help="Infer and date the family trees of languages.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.add_typer(data_commands.app)
app.add_typer(model_commands.app)
app.add_typer(report_commands.app)
app.add_typer(checking_commands.app)
app.add_typer(reconstruct_commands.app)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    try:
        app()
    except InputError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(BAD_INPUT)
