"""The folder of a simulation."""

import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from ppl_lang.data import Dataset, InputError
from ppl_lang.data.calibration_table import calibration_rows
from ppl_lang.data.writing import write, write_table


def check_unused(folder: Path) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already exists. Choose another --out.")


def write_simulation(
    folder: Path, data: Dataset, structure: Dataset | None, truth: dict[str, Any]
) -> None:
    """The files appear only once all are written."""
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent) as scratch:
            draft = Path(scratch)
            write(Dataset(data.coded), draft / "data.nex")
            if structure:
                write(structure, draft / "structure.csv")
            write_table(draft / "calibrations.csv", calibration_rows(data.calibrations))
            text = json.dumps(truth, indent=1, ensure_ascii=False)
            (draft / "truth.json").write_text(text + "\n", encoding="utf-8")
            check_unused(folder)
            folder.mkdir(exist_ok=True)
            for file in list(draft.iterdir()):
                file.replace(folder / file.name)
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
