"""`convert`: the data in another format."""

from pathlib import Path
from typing import Any

from ppl_lang.data.writing import write
from ppl_lang.options.commands import CommandOptions
from ppl_lang.options.loading import Source, load


def convert(
    data: Source, out: str | Path, overwrite: bool = False, **options: Any
) -> dict[str, Any]:
    """Write the data, as selected and coded, in the format of `out`'s extension.

    NEXUS (`.nex`) is binary. A table (`.csv`, `.tsv`, `.xlsx`) keeps the coding of the source.
    """
    dataset = load(data, CommandOptions.resolve(**options))
    files, notes = write(dataset, out, overwrite)
    return {
        "files": list(map(str, files)),
        "taxa": list(dataset.languages),
        "calibrations": len(dataset.calibrations),
        "warnings": [*dataset.notes, *notes],
    }
