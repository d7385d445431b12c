"""Claiming a folder for a run, and the files that say what the run is."""

import json
import os
import shutil
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import tomli_w
from filelock import FileLock, Timeout

from ppl_lang.data import InputError

FORMAT_VERSION = 1
CHECKPOINT = "checkpoint"


@contextmanager
def claimed(folder: Path, record: dict[str, Any]) -> Iterator[None]:
    """Lock a new or empty folder and write `run.toml`. A run that is refused is taken back."""
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise FileExistsError
        (folder / CHECKPOINT).mkdir()
    except FileExistsError:
        raise InputError(
            f"{folder} already exists, and fit never overwrites. Choose another --out, or go on "
            "with its run by --resume."
        ) from None
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from None
    try:
        with locked(folder, record):
            yield
    except InputError:
        if not any((folder / x).exists() for x in ("posterior.nc", f"{CHECKPOINT}/state.npz")):
            with suppress(OSError):
                shutil.rmtree(folder / CHECKPOINT)
                for name in "run.toml", "data.json":
                    (folder / name).unlink(missing_ok=True)
                for path in created:
                    path.rmdir()
        raise


@contextmanager
def locked(folder: Path, record: dict[str, Any] | None = None) -> Iterator[None]:
    """Be the run's only writer. The system frees the lock of a process that dies."""
    try:
        with FileLock(folder / CHECKPOINT / "lock", timeout=0):
            if record:
                write_record(folder, record)
            yield
    except Timeout:
        raise InputError(f"Another process is writing the run in {folder}.") from None
    except OSError as error:
        cure = " `fit --resume` goes on from its last checkpoint."
        cure *= (folder / CHECKPOINT / "state.npz").exists()
        raise InputError(f"cannot write to {folder}: {error.strerror or error}.{cure}") from error


@contextmanager
def replaced(path: Path) -> Iterator[Path]:
    """Gives a draft to write, which then takes the file's place whole, or not at all."""
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_record(folder: Path, record: dict[str, Any]) -> None:
    with replaced(folder / "run.toml") as draft:
        draft.write_text(tomli_w.dumps({"format_version": FORMAT_VERSION} | record), "utf-8")


def write_result(folder: Path, name: str, result: dict[str, Any]) -> None:
    text = json.dumps(result, indent=1, ensure_ascii=False, allow_nan=False)
    with replaced(folder / f"{name}.json") as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def is_finished(folder: Path) -> bool:
    return (folder / "summary.json").is_file()


def read_summary(folder: Path) -> dict[str, Any]:
    with opened(folder):
        return json.loads((folder / "summary.json").read_text(encoding="utf-8"))


@contextmanager
def opened(folder: Path, finished: bool = True) -> Iterator[dict[str, Any]]:
    """Gives a run's `run.toml`. Whatever fails inside is taken for damage to the run."""
    if not (folder / "run.toml").is_file():
        raise InputError(f"{folder} is not a run: it has no run.toml.")
    if finished and not is_finished(folder):
        raise InputError(
            f"The run in {folder} has no results: it is still going, or it was killed."
        )
    try:
        record = tomllib.loads((folder / "run.toml").read_text(encoding="utf-8"))
        if record["format_version"] > FORMAT_VERSION:
            raise InputError(f"its format, {record['format_version']}, needs a newer ppl-lang")
        yield record
    except (OSError, ValueError, KeyError, TypeError, EOFError, BadZipFile) as error:
        raise InputError(f"The run in {folder} cannot be read: {error}") from None
