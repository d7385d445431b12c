"""`reconstruct` and `screen`: trees and compatibility, with no sampling."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from ppl_lang import reconstruction
from ppl_lang.data import InputError, nearest_name
from ppl_lang.data.newick import read_tree
from ppl_lang.options.commands import CommandOptions
from ppl_lang.options.loading import Source, load


def reconstruct(
    data: Source, method: str = "quartets", **options: Any
) -> reconstruction.Reconstruction:
    """An unrooted tree by one of the methods of docs/reconstruct.md."""
    if method not in reconstruction.METHODS:
        nearest = nearest_name(method, reconstruction.METHODS)
        raise InputError(f"There is no method {method!r}; did you mean {nearest!r}?")
    dataset = load(data, CommandOptions.resolve(**options))
    result = reconstruction.METHODS[method](dataset.characters())
    return replace(result, notes=(*dataset.notes, *result.notes))


def screen(data: Source, tree: str | Path, **options: Any) -> reconstruction.Screening:
    """The characters that do not fit the tree in this file, and the states that explain them."""
    dataset = load(data, CommandOptions.resolve(**options))
    result = reconstruction.screen(dataset.characters(), read_tree(tree))
    return replace(result, notes=(*dataset.notes, *result.notes))
