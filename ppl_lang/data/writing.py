"""Writing data. A file takes its place only once it has been read back as the same data."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ppl_lang.data.calibration_table import calibration_rows, read_calibrations
from ppl_lang.data.calibrations import Calibration
from ppl_lang.data.cells import parse_states
from ppl_lang.data.characters import Characters
from ppl_lang.data.dataset import Dataset
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.nexus_writing import nexus_lines
from ppl_lang.data.reading import read
from ppl_lang.data.table import as_text
from ppl_lang.data.traits import Traits
from ppl_lang.data.workbook import write_sheet

_NEXUS = (".nex", ".nexus", ".nxs")
_TABLES = (".csv", ".tsv", ".xlsx")


def write(data: Dataset, path: str | Path, overwrite: bool = False) -> tuple[list[Path], list[str]]:
    """Write the format of the extension, and give the files and notes.

    A table cannot hold calibrations, so they go into a second table beside it.
    """
    path, notes = Path(path), []
    is_nexus = path.suffix.lower() in _NEXUS
    files = [path]
    if data.calibrations and not is_nexus:
        files.append(path.with_name(f"{path.stem}-calibrations{path.suffix}"))
        notes.append(f"The calibrations are in {files[1]}; give it as --calibrations.")
    if not is_nexus and isinstance(data.coded, Characters):
        data = replace(data, coded=_with_plain_states(data.coded, notes))
    with located(path):
        if not is_nexus and path.suffix.lower() not in _TABLES:
            raise InputError(f"the extension must be one of {', '.join(_NEXUS + _TABLES)}")
        if any(each.free for each in data.calibrations):
            raise InputError("no file format holds a backbone that lacks some languages")
        for file in files:
            if file.exists() and not overwrite:
                raise InputError(f"{file.name} already exists; give --overwrite to replace it")
        try:
            with TemporaryDirectory(dir=path.parent) as folder:
                drafts = [Path(folder) / file.name for file in files]
                if is_nexus:
                    text = "".join(f"{line}\n" for line in nexus_lines(data))
                    drafts[0].write_text(text, encoding="utf-8")
                else:
                    tables = _rows(data.coded), calibration_rows(data.calibrations)
                    for draft, rows in zip(drafts, tables, strict=False):
                        write_table(draft, rows)
                _check_reads_back(data, drafts)
                for draft, file in zip(drafts, files, strict=True):
                    draft.replace(file)
        except OSError as error:
            raise InputError(f"cannot be written ({error.strerror})") from None
    return files, notes


def _rows(coded: Traits | Characters) -> Iterator[list[str]]:
    if isinstance(coded, Traits):
        about = {"trait": coded.labels} | ({"meaning": coded.meanings} if coded.meanings else {})
        yield [*about, *coded.languages]
        for *names, column in zip(*about.values(), coded.cells.T, strict=True):
            yield [*names, *("01?"[cell] for cell in column.tolist())]
        return
    yield ["character", "type", "homoplastic", *coded.languages]
    for label, kind, cells, known in map(coded.character, range(len(coded.labels))):
        homoplastic = "" if known is None else "/".join(known) or "none"
        yield [label, kind, homoplastic, *("/".join(cell) or "?" for cell in cells)]


def _with_plain_states(characters: Characters, notes: list[str]) -> Characters:
    def is_plain(state: str) -> bool:
        with suppress(InputError):
            return parse_states(state) == (state,)
        return False

    states = tuple(
        names if all(map(is_plain, names)) else tuple(map(str, range(1, len(names) + 1)))
        for names in characters.states
    )
    if changed := sum(old != new for old, new in zip(characters.states, states, strict=True)):
        notes.append(
            f"The states of {changed} character(s) are numbered, as no cell can name them."
        )
    return replace(characters, states=states)


def write_table(path: Path, rows: Iterable[Sequence[str]]) -> None:
    if path.suffix.lower() == ".xlsx":
        write_sheet(path, rows)
        return
    # Without a byte-order mark, Excel reads the file in the computer's own code page.
    rows = [[as_text(cell) for cell in row] for row in rows]
    is_ascii = all(cell.isascii() for row in rows for cell in row)
    with path.open("w", encoding="utf-8" if is_ascii else "utf-8-sig", newline="") as file:
        separator = "\t" if path.suffix.lower() == ".tsv" else ","
        csv.writer(file, delimiter=separator, lineterminator="\n").writerows(rows)


def _check_reads_back(data: Dataset, drafts: Sequence[Path]) -> None:
    def facts(calibrations: Iterable[Calibration]) -> set[tuple]:
        return {(frozenset(c.taxa), x) for c in calibrations for x in [None, *c.datings]}

    with located("this format cannot hold the data"):
        try:
            back = read(drafts[0])
            dates = (
                read_calibrations(drafts[1], back.languages) if drafts[1:] else back.calibrations
            )
        except InputError as error:
            raise InputError(str(error).removeprefix(f"{drafts[0]}: ")) from None
        if lost := [name for name in data.languages if name not in back.languages]:
            raise InputError(f"{lost[0]!r} would not be read back as a language")
        if not _same(data, back):
            raise InputError("the characters would not be read back as they are")
        if facts(dates) != facts(data.calibrations):
            raise InputError("the calibrations would not be read back as they are")


def _same(data: Dataset, back: Dataset) -> bool:
    if isinstance(data.coded, Characters):
        fields = ("languages", "labels", "types", "cells", "homoplastic")
        old, new = data.coded, back.characters()
        return all(getattr(old, field) == getattr(new, field) for field in fields)
    traits = back.traits()
    return (
        (traits.languages, traits.labels) == (data.languages, data.coded.labels)
        and data.coded.meanings in (None, traits.meanings)
        and np.array_equal(traits.cells, data.coded.cells)
    )
