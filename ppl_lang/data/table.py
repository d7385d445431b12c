"""Tables as people save them: any usual separator or a workbook, a title, empty rows."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from ppl_lang.data.errors import InputError, located
from ppl_lang.data.files import read_text
from ppl_lang.data.names import listed
from ppl_lang.data.workbook import is_workbook, read_sheets

type Row = tuple[int, list[str]]
type IsHeader = Callable[[list[str]], bool]

_TITLE_ROWS = 100
_LINGPY_BLOCK = re.compile(r"(?ms)^<(\w+)(?: [^>\n]*)?>\s*$.*?^</\1>")
# What a spreadsheet would take for a formula, or for a number or date that it spells another way.
_NOT_TEXT = re.compile(r"'*(?:[=+\-@].*|(?!0$|[1-9]\d{0,10}$)\d[\d .,/:eE%-]*)")
_ESCAPE = re.compile(r"""(?m)'(?<![^,;|\t"\n]')'*[=+\-@\d]""")
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')


class Table(NamedTuple):
    """Each row comes with its line number and has one cell, stripped, for each heading."""

    header_line: int
    header: list[str]
    rows: list[Row]

    @property
    def keys(self) -> list[str]:
        return list(map(heading_key, self.header))


def heading_key(heading: str) -> str:
    """What `Language ID` and `language_id` share."""
    return re.sub(r"[\s-]+", "_", heading.lower())


def as_text(cell: str) -> str:
    """The cell, with an apostrophe in front if it needs one to stay text in a spreadsheet."""
    return f"'{cell}" if _NOT_TEXT.fullmatch(cell) else cell


def read_table(
    path: str | Path, is_header: IsHeader, expected: str, sheet: str | None = None
) -> Table:
    """The table in a text file, or in the one sheet of a workbook that has such a header."""
    if not is_workbook(path):
        return parse_table(read_text(path), is_header, expected)
    found = {}
    for name, rows in read_sheets(path, sheet).items():
        if header := _header(rows, is_header):
            found[name] = rows[rows.index(header) :]
    if not found:
        raise InputError(f"found no header row; expected {expected}")
    if len(found) > 1:
        raise InputError(f"the sheets {listed(map(repr, found))} all hold tables; give --sheet")
    ((name, rows),) = found.items()
    with located(f"sheet {name!r}"):
        return _table(rows)


def parse_table(text: str, is_header: IsHeader, expected: str) -> Table:
    """The table under the first row whose cells, as keys, satisfy `is_header`."""
    text = _LINGPY_BLOCK.sub(lambda block: "\n" * block[0].count("\n"), text)
    lines = text.split("\n")
    found = [
        (header[0], -len(header[1]), separator)
        for separator in ",\t;|"
        if (header := _header(_rows(lines, separator, strict=False), is_header))
    ]
    if not found:
        raise InputError(f"found no header row; expected {expected}")
    header_line, width, separator = min(found)
    lines[: header_line - 1] = [""] * (header_line - 1)
    # LingPy and EDICTOR quote nothing, so that a word may start with a quotation mark.
    plain = separator == "\t" and all(
        line.count("\t") == -width - 1 for line in lines if '"' in line and line[0] not in "#@"
    )
    rows = _plain_rows(lines) if plain else _rows(lines, separator, strict=True)
    return _table(map(_unescaped, rows) if _ESCAPE.search(text) else rows)


def _unescaped(row: Row) -> Row:
    return row[0], [c[1:] if c[:1] == "'" and _NOT_TEXT.fullmatch(c) else c for c in row[1]]


def _header(rows: Iterable[Row], is_header: IsHeader) -> Row | None:
    candidates = islice((row for row in rows if not _is_comment(row[1])), _TITLE_ROWS)
    return next((row for row in candidates if is_header(list(map(heading_key, row[1])))), None)


def _is_comment(cells: list[str]) -> bool:
    return cells[0][:1] in ("#", "@") and not any(cells[1:])


def _table(rows: Iterable[Row]) -> Table:
    (header_line, header), *body = rows
    named = [column for column, heading in enumerate(header) if heading]
    unnamed = [column for column, heading in enumerate(header) if not heading]
    kept = []
    for line, cells in body:
        if cells == header or _is_comment(cells):
            continue
        if len(cells) <= named[-1] or any(cells[len(header) :]):
            if re.match(r"#(?:[ @]|$)", cells[0]):
                continue
            raise InputError(
                f"line {line}: the row has {len(cells)} cells but the header has {named[-1] + 1}"
            )
        for column in unnamed:
            if column < len(cells) and cells[column]:
                raise InputError(
                    f"line {line}: column {column + 1} holds {cells[column]!r} but has no heading"
                )
        kept.append((line, cells if len(cells) == len(named) else [cells[c] for c in named]))
    return Table(header_line, [header[column] for column in named], kept)


def _plain_rows(lines: list[str]) -> Iterator[Row]:
    for line, text in enumerate(lines, 1):
        cells = [cell.strip() for cell in text.split("\t")]
        if '"' in text:
            cells = [
                cell[1:-1].replace('""', '"').strip() if _QUOTED_CELL.fullmatch(cell) else cell
                for cell in cells
            ]
        if any(cells):
            yield line, cells


def _rows(lines: list[str], separator: str, strict: bool) -> Iterator[Row]:
    texts = (text + "\n" for text in lines)
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            cells = list(map(str.strip, row))
            if any(cells):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"line {line}: check the quotation marks ({error})") from None
