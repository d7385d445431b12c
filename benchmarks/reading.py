"""The time and memory of `check`, on real data and on up to ten times as many meanings.

Usage: python benchmarks/reading.py FOLDER, where FOLDER holds cldf-iecor and bantu-grollemund2015.
"""

import csv
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from ppl_lang.data import Dataset, Traits, read
from ppl_lang.data.writing import write

COMMAND = [sys.executable, "-c", "from ppl_lang.cli import main; main()"]
SIZES = 1, 3, 10
# The columns of each table whose values differ from one copy of the meanings to the next.
RENAMED = {
    "parameters.csv": ("ID", "Name"),
    "forms.csv": ("ID", "Parameter_ID"),
    "cognates.csv": ("ID", "Form_ID", "Cognateset_ID"),
    "loans.csv": ("Cognateset_ID",),
}


def measure(label, *arguments):
    child = subprocess.Popen(
        [*COMMAND, *map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    assert status == 0, label
    seconds, mebibytes = usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024
    print(f"{label:<36}{seconds:6.1f} CPU-seconds{mebibytes:6.0f} MiB", flush=True)


def larger_cldf(source, folder, times):
    shutil.copytree(source, folder, copy_function=shutil.copyfile)
    folder.chmod(0o700)
    metadata = json.loads((folder / "cldf-metadata.json").read_text(encoding="utf-8"))
    for table in (table for table in metadata["tables"] if table["url"] in RENAMED):
        table["dc:extent"] *= times
        with (source / table["url"]).open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        with (folder / table["url"]).open("w", encoding="utf-8", newline="") as file:
            writer = csv.DictWriter(file, rows[0])
            writer.writeheader()
            writer.writerows(
                row | {column: f"{row[column]}-{copy}" for column in RENAMED[table["url"]]}
                for copy in range(times)
                for row in rows
            )
    (folder / "cldf-metadata.json").write_text(json.dumps(metadata), encoding="utf-8")
    return folder


def larger_matrix(source, folder, times):
    traits = read(source).traits()
    cells = np.tile(traits.cells, times)
    labels = tuple(str(number) for number in range(1, cells.shape[1] + 1))
    return write(Dataset(Traits(traits.languages, cells, labels)), folder.with_suffix(".nex"))[0][0]


def main(data):
    profile = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"], capture_output=True, text=True
    )
    print(f"--help imports JAX: {' jax' in profile.stderr}")
    measure("--help", "--help")
    bantu = data / "bantu-grollemund2015"
    for name, source, enlarge in [
        ("IE-CoR", data / "cldf-iecor", larger_cldf),
        ("Bantu", bantu / "data.nex", larger_matrix),
    ]:
        for times in SIZES:
            with TemporaryDirectory() as folder:
                path = enlarge(source, Path(folder) / "data", times) if times > 1 else source
                measure(f"check {name} × {times}", "check", path)
    calibrated = "check", bantu / "data.nex", "--calibrations", bantu / "calibrations.csv"
    measure("check Bantu with its calibrations", *calibrated)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
