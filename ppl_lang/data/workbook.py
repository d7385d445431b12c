"""The cells of an xlsx workbook, as text."""

import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from ppl_lang.data.errors import InputError, located
from ppl_lang.data.names import nearest_name

MAX_SHEET_CELLS = 20_000_000
_MAX_UNPACKED = 50 * MAX_SHEET_CELLS
_MAX_ROWS, _MAX_COLUMNS = 1_048_576, 16_384


def is_workbook(path: str | Path) -> bool:
    suffix = Path(path).suffix.lower()
    if suffix in (".xls", ".ods", ".numbers"):
        raise InputError(f"{suffix} files are not read; save it as xlsx or as CSV")
    return suffix in (".xlsx", ".xlsm")


def read_sheets(path: str | Path, only: str | None) -> dict[str, list[tuple[int, list[str]]]]:
    """Each sheet's rows that are not empty, with their numbers. A formula gives its value."""
    sheets = _load(path, values=False)
    if only is not None:
        if only not in sheets:
            raise InputError(
                f"no sheet is called {only!r}; did you mean {nearest_name(only, sheets)!r}?"
            )
        sheets = {only: sheets[only]}
    found = {}
    computed: dict[str, Any] = {}
    for name, sheet in sheets.items():
        with located(f"sheet {name!r}"):
            _check_size(sheet.max_row, sheet.max_column)
            grid = []
            for row in sheet.iter_rows():
                if any(cell.data_type == "f" for cell in row):
                    computed = computed or _load(path, values=True)
                    row = [_result(cell, computed[name]) for cell in row]
                grid.append(["" if cell.value is None else str(cell.value).strip() for cell in row])
        for area in sheet.merged_cells.ranges:
            for line, column in area.cells:
                grid[line - 1][column - 1] = grid[area.min_row - 1][area.min_col - 1]
        found[name] = [(line, cells) for line, cells in enumerate(grid, 1) if any(cells)]
    return found


def write_sheet(path: Path, rows: Iterable[Sequence[str]]) -> None:
    """Every cell is text, so that no name becomes a formula and no 8/13 a date."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    rows = list(rows)
    _check_size(len(rows), len(rows[0]))
    book = Workbook(write_only=True)
    sheet = book.create_sheet("data")
    for row in rows:
        cells = [WriteOnlyCell(sheet, text) for text in row]
        for cell in cells:
            cell.data_type, cell.number_format = "s", "@"
        sheet.append(cells)
    book.save(path)


def _load(path: str | Path, values: bool) -> dict[str, Any]:
    from openpyxl import load_workbook

    try:
        with ZipFile(path) as archive:
            if sum(each.file_size for each in archive.infolist()) > _MAX_UNPACKED:
                raise ValueError(f"it unpacks to more than the limit of {_MAX_UNPACKED:,} bytes")
        # Its warnings are about styles and extensions, which hold no data.
        with warnings.catch_warnings(action="ignore"):
            return {
                sheet.title: sheet for sheet in load_workbook(path, data_only=values).worksheets
            }
    except Exception as error:  # A damaged workbook fails in many libraries' own ways.
        cause = getattr(error, "strerror", None) or str(error)
        raise InputError(f"cannot be read as a workbook ({cause!r})") from None


def _result(cell: Any, computed: Any) -> Any:
    result = computed[cell.coordinate]
    if cell.data_type == "f" and result.value is None and result.data_type == "n":
        raise InputError(
            f"cell {cell.coordinate} holds a formula that was never computed; open the workbook "
            "in a spreadsheet and save it"
        )
    return result


def _check_size(rows: int, columns: int) -> None:
    if rows * columns > MAX_SHEET_CELLS or rows > _MAX_ROWS or columns > _MAX_COLUMNS:
        raise InputError(
            f"{rows:,} rows by {columns:,} columns are more than the limit for a sheet, "
            f"{MAX_SHEET_CELLS:,} cells in {_MAX_ROWS:,} rows; use CSV"
        )
