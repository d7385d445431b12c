"""Commands that need no sampling."""

from pathlib import Path
from typing import Annotated, Any

import typer

import ppl_lang
from ppl_lang.cli.flags import with_flags
from ppl_lang.cli.shared import Data, Json, show
from ppl_lang.data.names import listed
from ppl_lang.options.commands import CommandOptions

app = typer.Typer()
_METHODS = (
    "quartets, bipartitions, phonological-splits, one-contact, lexical-distance or "
    "phonological-distance."
)


@app.command()
@with_flags(CommandOptions)
def reconstruct(
    data: Data,
    method: Annotated[str, typer.Option(help=_METHODS)] = "quartets",
    as_json: Json = False,
    **options: Any,
) -> None:
    """Give a tree, as Newick, from compatibility or from distances."""
    result = ppl_lang.reconstruct(data, method, **options)
    warnings = list(result.notes)
    if conflicts := result.conflicts:
        warnings.append(
            f"Characters in conflict with the tree: {listed(conflicts, len(conflicts))}."
        )
    warnings += [
        f"Contact: {' '.join(each.a)} with {' '.join(each.b)}." for each in result.contacts
    ]
    show(result.as_dict() | {"warnings": warnings}, lambda _: result.newick, as_json)


@app.command()
@with_flags(CommandOptions)
def screen(
    data: Data,
    tree: Annotated[Path, typer.Option(help="A Newick or NEXUS tree.")],
    as_json: Json = False,
    **options: Any,
) -> None:
    """List the characters that do not fit a tree, and the states that would explain each."""
    result = ppl_lang.screen(data, tree, **options)
    lines = [f"{len(result.incompatible)} character(s) are incompatible with the tree."]
    for each in result.incompatible:
        cure = " or ".join(each.explained_by)
        lines.append(
            f"{each.character}: "
            + (f"fits if state {cure} is homoplastic" if cure else "no single state explains it")
        )
    show(result.as_dict() | {"warnings": list(result.notes)}, lambda _: "\n".join(lines), as_json)
