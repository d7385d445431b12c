"""The cells of a NEXUS matrix, by its FORMAT."""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass

from ppl_lang.data.errors import InputError, located
from ppl_lang.data.files import check_size
from ppl_lang.data.names import QUOTED, checked_name, match_languages, spelling, unquote
from ppl_lang.data.nexus_syntax import Command, settings, single

# A row is a string with one symbol a cell or, if some cell is (01) or {01}, a list of cells.
type Row = str | list[str]

_NAME = re.compile(rf"\s*({QUOTED}|\S+)")
_CELL = re.compile(r"\([^(){}]+\)|\{[^(){}]+\}|.")
_UNSUPPORTED = ("TRANSPOSE", "TOKENS", "NOLABELS", "EQUATE", "ITEMS", "STATESFORMAT")


@dataclass(frozen=True)
class Format:
    symbols: str = string.digits
    missing: str = "?-"
    match: str = ""
    interleaved: bool = False
    respect_case: bool = False

    def cells(self, text: str) -> Row:
        """The cells in a line, with `?` for every mark of a missing one."""
        text = "".join((text if self.respect_case else text.upper()).split())
        text = text.translate(str.maketrans(self.missing, "?" * len(self.missing)))
        if "(" in text or "{" in text:
            return _CELL.findall(text.replace(",", ""))
        return text

    def stranger(self, cells: Row) -> str | None:
        """The first cell that is not made of symbols."""
        strangers = {
            cell
            for cell in set(cells).difference(self.symbols, "?", self.match)
            if len(cell) == 1 or not set(cell[1:-1]) <= set(self.symbols)
        }
        return next(cell for cell in cells if cell in strangers) if strangers else None


def parse_format(command: Command) -> Format:
    found = settings(
        command,
        ("DATATYPE", "SYMBOLS", "MISSING", "GAP", "MATCHCHAR"),
        ("INTERLEAVE", "RESPECTCASE", "LABELS", "NOTOKENS", *_UNSUPPORTED),
    )
    on = {key for key, value in found.items() if "".join(value).upper() not in ("NO", "FALSE")}
    if refused := [key for key in _UNSUPPORTED if key in on]:
        raise InputError(
            f"FORMAT {refused[0]} is not supported; write one named row for each language, "
            "with one symbol a cell"
        )
    if "RESPECTCASE" not in on:
        found = {key: [value.upper() for value in values] for key, values in found.items()}
    datatype = single(found, "DATATYPE", "STANDARD").upper()
    if datatype not in ("STANDARD", "BINARY", "RESTRICTION"):
        raise InputError(f"DATATYPE is {datatype!r}; it must be STANDARD, BINARY or RESTRICTION")
    symbols = "".join("".join(found.get("SYMBOLS", [])).split())
    symbols = re.sub(
        r"(\w)~(\w)", lambda m: "".join(map(chr, range(ord(m[1]), ord(m[2]) + 1))), symbols
    )
    symbols = symbols or (string.digits if datatype == "STANDARD" else "01")
    marks = {key: single(found, key) for key in ("MISSING", "GAP", "MATCHCHAR")}
    for key, mark in marks.items():
        if len(mark) > 1 or (mark.isalnum() and mark in "01"):
            raise InputError(f"{key} is {mark!r}; it must be one symbol, other than 0 and 1")
    missing = (marks["MISSING"] + marks["GAP"] + "?-").replace(marks["MATCHCHAR"] or "?", "?")
    if "-" in symbols and "-" not in marks.values() and "+" in symbols:
        missing = missing.replace("-", "")
    return Format(symbols, missing, marks["MATCHCHAR"], "INTERLEAVE" in on, "RESPECTCASE" in on)


def parse_matrix(command: Command, form: Format, width: int, taxa: Sequence[str]) -> dict[str, Row]:
    """Each language's row of `width` cells. `taxa` are the names declared beforehand, if any.

    A row may run on over several lines, or be interleaved whether or not FORMAT says so.
    """
    known = {spelling(name): name for name in taxa}
    pieces: dict[str, list[tuple[int, Row]]] = {}
    lengths: dict[str, int] = {}
    name, interleaved, awaited = "", False, False
    for line, text in enumerate(command.body.split("\n"), command.line):
        if not (first := _NAME.match(text)):
            continue
        word = unquote(first[1])
        runs_on = awaited or (
            not (form.interleaved or interleaved)
            and 0 < lengths.get(name, 0) < width
            and form.stranger(form.cells(text)) is None
            and (spelling(word) not in known or not text[first.end() :].strip())
        )
        with located(f"line {line}"):
            if not runs_on:
                text = text[first.end() :]
                if spelling(word) not in known:
                    if taxa:
                        match_languages([word], taxa)
                    known[spelling(word)] = checked_name(word)
                    check_size(len(known), width)
                name = known[spelling(word)]
                if lengths.setdefault(name, 0) >= width:
                    raise InputError(
                        f"the language {name!r} appears again after all {width} cells of NCHAR"
                    )
                interleaved |= name in pieces
            cells = form.cells(text)
            if (stranger := form.stranger(cells)) is not None:
                raise InputError(
                    f"{name!r} has {stranger!r} as character "
                    f"{lengths[name] + cells.index(stranger) + 1}, which is not among the symbols "
                    f"{form.symbols!r} (a name with spaces needs 'quotes')"
                )
        awaited = not cells
        pieces.setdefault(name, []).append((line, cells))
        lengths[name] += len(cells)
    if interleaved:
        _check_aligned(pieces)
    for name, length in lengths.items():
        if length != width:
            raise InputError(
                f"line {pieces[name][-1][0]}: {name!r} has {length} cells, but NCHAR is {width}"
            )
    rows = {name: _joined([cells for _, cells in parts]) for name, parts in pieces.items()}
    return _matched(rows, form.match) if form.match and rows else rows


def _check_aligned(pieces: dict[str, list[tuple[int, Row]]]) -> None:
    """A cell too few in one block and one too many in a later block would shift those between."""
    (leader, model), *others = ((name, [p for p in pieces[name] if p[1]]) for name in pieces)
    for name, parts in others:
        for (line, cells), (_, above) in zip(parts, model, strict=False):
            if len(cells) != len(above):
                raise InputError(
                    f"line {line}: {name!r} has {len(cells)} cells in this block of the matrix, "
                    f"but {leader!r} has {len(above)}"
                )


def _joined(parts: Sequence[Row]) -> Row:
    if all(isinstance(part, str) for part in parts):
        return "".join(map(str, parts))
    return [cell for part in parts for cell in part]


def _matched(rows: dict[str, Row], match: str) -> dict[str, Row]:
    """MATCHCHAR stands for the cell of the first language."""
    leader, top = next(iter(rows.items()))
    if match in top:
        raise InputError(f"the first row, {leader!r}, cannot hold the MATCHCHAR {match!r}")
    return {
        name: [above if cell == match else cell for cell, above in zip(row, top, strict=True)]
        for name, row in rows.items()
    }
