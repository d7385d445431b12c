"""`data.json`: the data of a run, as they were selected and coded, so that it stands alone."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from ppl_lang.data import Calibration, Characters, Dataset, Traits


def write_data(folder: Path, tables: list[Dataset]) -> None:
    (folder / "data.json").write_text(data_text(tables) + "\n", encoding="utf-8")


def data_text(tables: list[Dataset]) -> str:
    def fields(table: Dataset) -> dict[str, Any]:
        coded = vars(table.coded) | {"excluded": table.excluded}
        if isinstance(table.coded, Traits):
            coded["cells"] = table.coded.rows()
        return coded

    return json.dumps([fields(table) for table in tables], ensure_ascii=False)


def read_data(folder: Path) -> list[Dataset]:
    def table(stored: dict[str, Any]) -> Dataset:
        fields = {name: _frozen(value) for name, value in stored.items()}
        excluded = fields.pop("excluded")
        if "states" in fields:
            return Dataset(Characters(**fields), excluded=excluded)
        symbols = np.array([np.frombuffer(row.encode(), np.uint8) for row in fields.pop("cells")])
        cells = (symbols == ord("1")).astype(np.int8) - (symbols == ord("?"))
        return Dataset(Traits(cells=cells, **fields), excluded=excluded)

    return [table(each) for each in json.loads((folder / "data.json").read_text(encoding="utf-8"))]


def stored_calibrations(record: dict[str, Any]) -> tuple[Calibration, ...]:
    """Those in `run.toml`."""
    return tuple(
        Calibration(**{name: _frozen(value) for name, value in each.items()})
        for each in record["calibrations"]
    )


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
