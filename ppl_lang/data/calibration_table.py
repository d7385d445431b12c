"""Calibrations as a table with the columns name, kind, min, max and taxa, and perhaps density."""

import re
from collections.abc import Iterator, Sequence
from math import inf
from pathlib import Path

from ppl_lang.data.ages import format_age, parse_age
from ppl_lang.data.calibrations import Calibration, Dating, uniquely_named
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.names import QUOTED, checked_name, match_languages, quote, spelling, unquote
from ppl_lang.data.table import read_table

_COLUMNS = ("name", "kind", "min", "max", "taxa")
_DENSITY = ("density", "distribution", "prior")
_PARAMETERS = ("mean", "sd", "sigma", "stdev", "offset", "age")


def read_calibrations(path: str | Path, languages: Sequence[str]) -> tuple[Calibration, ...]:
    """One calibration for each row, or for a clade's row and its parent's under one name."""
    with located(path):
        table = read_table(
            path,
            lambda cells: len(set(cells) & set(_COLUMNS)) >= 2,
            f"the columns {', '.join(_COLUMNS)}",
        )
        header = ["density" if key in _DENSITY else key for key in table.keys]
        with located(f"line {table.header_line}"):
            for column in (*_COLUMNS, "density"):
                optional = column == "density" or (column in ("min", "max") and "density" in header)
                if header.count(column) > 1 or not (optional or column in header):
                    raise InputError(f"the header needs exactly one column {column!r}")
        calibrations: list[Calibration] = []
        latest: dict[tuple[str, frozenset[str]], int] = {}
        for line, cells in table.rows:
            with located(f"line {line}"):
                clade, dating = _row(dict(zip(header, cells, strict=True)), languages)
                key = clade.name, frozenset(clade.taxa)
                if key not in latest or dating.on_parent in (
                    each.on_parent for each in calibrations[latest[key]].datings
                ):
                    latest[key] = len(calibrations)
                    calibrations.append(clade)
                calibrations[latest[key]] = calibrations[latest[key]].dated(*dating)
        return uniquely_named(calibrations)


def calibration_rows(calibrations: Sequence[Calibration]) -> Iterator[list[str]]:
    """The table that `read_calibrations` reads back."""
    yield [*_COLUMNS, "density"]
    for each in calibrations:
        own = "leaf" if len(each.taxa) == 1 else "clade"
        for on_parent, low, high, density in each.datings or [Dating(False, 0, inf, "")]:
            bounds = format_age(low) if low else "", format_age(high) if high < inf else ""
            taxa = " ".join(map(quote, each.taxa))
            yield [each.name, "originate" if on_parent else own, *bounds, taxa, density]


def _row(row: dict[str, str], languages: Sequence[str]) -> tuple[Calibration, Dating]:
    if not row["name"]:
        raise InputError("the calibration has no name")
    name, kind = checked_name(row["name"]), row["kind"].lower()
    if kind not in ("clade", "leaf", "originate"):
        raise InputError(f"the kind is {row['kind']!r}; it must be clade, leaf or originate")
    low, high = parse_age(row.get("min", ""), 0.0), parse_age(row.get("max", ""), inf)
    density = row.get("density", "")
    density = "" if density.lower() == "uniform" else density
    if "(" not in density and (stray := [key for key in _PARAMETERS if row.get(key)]):
        raise InputError(
            f"the column {stray[0]!r} is not read; write a density whole, in a column 'density', "
            "as in normal(3450, 125)"
        )
    taxa = match_languages(_names(row["taxa"], languages), languages)
    if kind == "leaf" and len(taxa) > 1:
        raise InputError(f"a leaf is one language, but {name!r} names {len(taxa)}")
    if kind == "clade" and len(taxa) == 1:
        raise InputError(
            f"the clade {name!r} has only one language; put all its languages in the one cell, "
            "or use the kind leaf for a language's own age"
        )
    return Calibration(name, taxa), Dating(kind == "originate", low, high, density)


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
