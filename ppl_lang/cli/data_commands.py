"""Commands that look at data."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

import ppl_lang
from ppl_lang.api.config import data_file
from ppl_lang.api.loading import PRIOR_DRAWS, ReadOptions
from ppl_lang.api.options import ModelOptions
from ppl_lang.cli.flags import with_flags
from ppl_lang.cli.shared import Data, Json, OptionalData, show

app = typer.Typer()
_WIDTH = 100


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
    show(result, lambda result: "\n".join(_check_lines(result)), as_json)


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


def _check_lines(result: dict[str, Any]) -> Iterator[str]:
    is_binary, cells = result["coding"] == "binary", len(result["taxa"]) * result["characters"]
    columns = "traits" if is_binary else "multistate characters"
    columns += f" in {result['meanings']} meanings" if is_binary and result["meanings"] else ""
    yield (
        f"{len(result['taxa'])} languages and {result['characters']} {columns}, of which "
        f"{result['kept']} are kept.\n{result['present']} cells are "
        f"{'present' if is_binary else 'known'}, and {result['missing']} "
        f"({result['missing'] / cells:.1%}) are missing.\n\nCoverage by language:"
    )
    shares = sorted(result["coverage"].items(), key=lambda item: item[1])
    entries = [f"{min(share, 0.99) if share < 1 else 1:5.0%} {name}" for name, share in shares]
    width = max(map(len, entries)) + 1
    lines = -(-len(entries) // max(_WIDTH // width, 1))
    for line in range(lines):
        yield "".join(entry.ljust(width) for entry in entries[line::lines]).rstrip()
    count = result["calibrations"]
    yield f"\n{count} calibration(s), which can all hold." if count else "\nNo calibrations."
    if result["ages"]:
        yield from _age_lines(result["ages"])


def _age_lines(ages: list[dict[str, Any]]) -> Iterator[str]:
    def spread(points: list[float] | None) -> str:
        return "{1:.0f} ({0:.0f}–{2:.0f})".format(*points) if points else ""

    yield "Ages as median (central 95%); ± is the Monte Carlo error of the implied median."
    rows = [["calibration", "of", "prior", "stated", "implied", "±"]]
    for age in ages:
        error = "" if age["error"] is None else f"{age['error']:.0f}"
        points = spread(age["stated"]), spread(age["implied"])
        rows.append([age["name"], age["node"], age["prior"], *points, error])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        yield "  ".join(map(str.ljust, row, widths)).rstrip()
