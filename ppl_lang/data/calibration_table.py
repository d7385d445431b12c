"""Calibrations from a table with the columns name, kind, min, max and taxa."""

import re
from collections.abc import Sequence
from math import inf
from pathlib import Path

from ppl_lang.data.calibrations import Calibration, parse_age, uniquely_named
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.files import read_text
from ppl_lang.data.names import QUOTED, checked_name, match_languages, spelling, unquote
from ppl_lang.data.table import parse_table

_COLUMNS = ("name", "kind", "min", "max", "taxa")


def read_calibrations(path: str | Path, languages: Sequence[str]) -> tuple[Calibration, ...]:
    """One calibration for each row. Columns other than the five are comments."""
    with located(path):
        table = parse_table(
            read_text(path),
            lambda cells: len(set(cells) & set(_COLUMNS)) >= 2,
            f"the columns {', '.join(_COLUMNS)}",
        )
        header = [heading.lower() for heading in table.header]
        for column in _COLUMNS:
            if header.count(column) != 1:
                raise InputError(
                    f"line {table.header_line}: the header needs exactly one column {column!r}"
                )
        calibrations = []
        for line, cells in table.rows:
            with located(f"line {line}"):
                calibrations.append(_calibration(dict(zip(header, cells, strict=True)), languages))
        return uniquely_named(calibrations)


def _calibration(row: dict[str, str], languages: Sequence[str]) -> Calibration:
    if not row["name"]:
        raise InputError("the calibration has no name")
    name, kind = checked_name(row["name"]), row["kind"].lower()
    if kind not in ("clade", "leaf", "originate"):
        raise InputError(f"the kind is {row['kind']!r}; it must be clade, leaf or originate")
    low, high = parse_age(row["min"], 0.0), parse_age(row["max"], inf)
    taxa = match_languages(_names(row["taxa"], languages), languages)
    if kind == "originate":
        return Calibration(name, taxa, originate_min=low, originate_max=high)
    if kind == "leaf" and len(taxa) > 1:
        raise InputError(f"a leaf is one language, but {name!r} names {len(taxa)}")
    if kind == "clade" and len(taxa) == 1:
        raise InputError(
            f"the clade {name!r} has only one language; put all its languages in the one cell, "
            "or use the kind leaf for a language's own age"
        )
    return Calibration(name, taxa, low, high)


def _names(cell: str, languages: Sequence[str]) -> list[str]:
    """Spaces separate names, unless the cell, or its part between commas, is one whole name."""
    known = set(map(spelling, languages))
    if spelling(cell) in known:
        return [cell]
    names: list[str] = []
    for part in map(str.strip, re.findall(rf"(?:{QUOTED}|[^,;\n])+", cell)):
        words = re.findall(rf"{QUOTED}|\S+", part)
        names += [part] if spelling(part) in known else map(unquote, words)
    return names
