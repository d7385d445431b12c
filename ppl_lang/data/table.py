"""Delimited text as spreadsheets save it: any usual separator, a title, empty rows and columns."""

import csv
import io
from collections.abc import Callable, Iterator
from typing import NamedTuple

from ppl_lang.data.errors import InputError


class Table(NamedTuple):
    """Each row comes with its line number and has one cell, stripped, for each heading."""

    header_line: int
    header: list[str]
    rows: list[tuple[int, list[str]]]


def parse_table(text: str, is_header: Callable[[list[str]], bool], expected: str) -> Table:
    """The table under the first row whose cells, in lower case, satisfy `is_header`."""
    separators = [s for s in ",\t;|" if s in text]
    found = []
    for separator in separators:
        for line, cells in _rows(text, separator, strict=False):
            if is_header([cell.lower() for cell in cells]):
                found.append((line, -len(cells), separator))
                break
            if line > 100:
                break
    if not found:
        raise InputError(f"found no header row; expected {expected}")
    header_line, _, separator = min(found)
    lines = text.split("\n")
    below_title = "\n" * (header_line - 1) + "\n".join(lines[header_line - 1 :])
    (_, header), *body = _rows(below_title, separator, strict=True)
    named = [column for column, heading in enumerate(header) if heading]
    rows = []
    for line, cells in body:
        if cells == header or (cells[0].startswith("#") and not any(cells[1:])):
            continue
        if len(cells) <= named[-1] or any(cells[len(header) :]):
            raise InputError(
                f"line {line}: the row has {len(cells)} cells but the header has {named[-1] + 1}"
            )
        for column, (heading, cell) in enumerate(zip(header, cells, strict=False), 1):
            if cell and not heading:
                raise InputError(f"line {line}: column {column} holds {cell!r} but has no heading")
        rows.append((line, [cells[column] for column in named]))
    return Table(header_line, [header[column] for column in named], rows)


def _rows(text: str, separator: str, strict: bool) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict
    )
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"line {line}: check the quotation marks ({error})") from None
