"""Claiming a folder for a run, and the files that say what the run is."""

import json
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import tomli_w

from ppl_lang.data import InputError

FORMAT_VERSION = 1


@contextmanager
def claimed(folder: Path, record: dict[str, Any]) -> Iterator[None]:
    """Write `run.toml` into a new or empty folder, and take it back if nothing else follows."""
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise FileExistsError
        with (folder / "run.toml").open("xb") as file:
            tomli_w.dump({"format_version": FORMAT_VERSION} | record, file)
    except FileExistsError:
        raise InputError(
            f"{folder} already exists, and fit never overwrites. Choose another --out."
        ) from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        yield
    finally:
        if len(list(folder.iterdir())) == 1:
            (folder / "run.toml").unlink()
            with suppress(OSError):
                for path in created:
                    path.rmdir()


def write_result(folder: Path, name: str, result: dict[str, Any]) -> None:
    """Replace `name.json` whole, or not at all."""
    text = json.dumps(result, indent=1, ensure_ascii=False, allow_nan=False)
    draft = folder / f".{name}.{os.getpid()}"
    draft.write_text(text + "\n", encoding="utf-8")
    draft.replace(folder / f"{name}.json")


def read_summary(folder: Path) -> dict[str, Any]:
    with opened(folder):
        return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


@contextmanager
def opened(folder: Path) -> Iterator[dict[str, Any]]:
    """Gives `run.toml` of a finished run. Whatever fails inside is taken for damage to the run."""
    if not (folder / "run.toml").is_file():
        raise InputError(f"{folder} is not a run: it has no run.toml.")
    if not (folder / "summary.json").is_file():
        raise InputError(
            f"The run in {folder} has no results: it is still going, or it was killed."
        )
    try:
        record = tomllib.loads((folder / "run.toml").read_text(encoding="utf-8"))
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"its format, {record['format_version']}, needs a newer ppl-lang")
        yield record
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"The run in {folder} cannot be read: {error}") from None
