"""The tables of a CLDF data set.

pycldf reads the metadata, which say what each file and column is. The rows go through our own
table reader, since pycldf types every cell of every column, which takes ten times as long.
"""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ppl_lang.data.errors import InputError, located
from ppl_lang.data.files import read_text
from ppl_lang.data.names import listed
from ppl_lang.data.table import Table, heading_key, parse_table


class CldfTable:
    """One file, whose columns go by their CLDF terms or else by their headings."""

    def __init__(self, folder: Path, metadata: Any) -> None:
        self.name = str(metadata.url)
        columns = [each for each in metadata.tableSchema.columns if not each.virtual]
        self._terms = {
            str(each.propertyUrl).partition("cldf.clld.org/v1.0/terms.rdf#")[2]: each
            for each in columns
        }
        headings = {heading_key(each.header) for each in columns}
        with located(self.name):
            self.table: Table = parse_table(
                _text(folder / self.name),
                lambda cells: len(headings.intersection(cells)) >= min(2, len(headings)),
                f"the columns {listed(each.header for each in columns)}",
            )

    def has(self, term: str) -> bool:
        return self._key(term) in self.table.keys

    def column(self, term: str, required: bool = False) -> list[str]:
        """The cells, with "" for a null. A column that is not there is all nulls."""
        if not self.has(term):
            if required:
                raise InputError(f"{self.name}: there is no column for {term}")
            return [""] * len(self.table.rows)
        at = self.table.keys.index(self._key(term))
        nulls = self._terms[term].inherit_null() if term in self._terms else []
        return ["" if cells[at] in nulls else cells[at] for _, cells in self.table.rows]

    def lists(self, term: str) -> list[list[str]]:
        """The values in each cell, which are several if the column has a separator."""
        separator = self._terms[term].inherit("separator") if term in self._terms else None
        cells = self.column(term, required=True)
        return [
            list(filter(None, cell.split(separator) if separator else [cell])) for cell in cells
        ]

    def ids(self) -> dict[str, int]:
        """The position of the row with each ID."""
        positions: dict[str, int] = {}
        for position, key in enumerate(self.column("id", required=True)):
            if positions.setdefault(key, position) != position:
                raise InputError(f"{self.place(position)}: the ID {key!r} appears twice")
        return positions

    def place(self, position: int) -> str:
        return f"{self.name}: line {self.table.rows[position][0]}"

    def _key(self, term: str) -> str:
        return heading_key(self._terms[term].header if term in self._terms else term)


class Cldf:
    def __init__(self, metadata: Path) -> None:
        import pycldf

        self._folder = metadata.parent
        with _as_metadata():
            self._dataset = pycldf.Dataset.from_metadata(metadata)

    def table(self, name: str) -> CldfTable | None:
        """The table of this component or file name, if there is one."""
        with _as_metadata():
            metadata = self._dataset.get(name)
            if metadata is None:
                return None
            rows = metadata.common_props.get("dc:extent")
        table = CldfTable(self._folder, metadata)
        if isinstance(rows, int) and rows != len(table.table.rows):
            raise InputError(
                f"{table.name} has {len(table.table.rows)} rows, but the metadata declare {rows}; "
                "if rows were added or removed on purpose, mend or delete its dc:extent"
            )
        return table


def find_metadata(folder: Path) -> Path | None:
    """The one metadata file in the folder or, as in a repository, in its `cldf`."""
    for place in folder, folder / "cldf":
        found = [
            path for path in sorted(place.glob("*.json")) if "cldf.clld.org/v1" in read_text(path)
        ]
        if len(found) > 1:
            raise InputError(f"there are several data sets; give one of {listed(map(str, found))}")
        if found:
            return found[0]
    return None


@contextmanager
def _as_metadata() -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except Exception as error:  # pycldf meets ill-formed metadata with errors of every kind.
        cause = getattr(error, "strerror", None) or str(error)
        raise InputError(f"cannot be read as CLDF metadata ({cause!r})") from None


def _text(path: Path) -> str:
    """CLDF lets a table be zipped."""
    packed = path.with_name(path.name + ".zip")
    if path.exists() or not packed.exists():
        return read_text(path)
    try:
        with zipfile.ZipFile(packed) as archive:
            member = next(each for each in archive.infolist() if each.filename.endswith(path.name))
            return read_text(zipfile.Path(archive, member.filename), member.file_size)
    except (zipfile.BadZipFile, StopIteration, OSError):
        raise InputError(f"{packed.name} is damaged, or does not hold it") from None
