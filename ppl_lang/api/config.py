"""Files of options and of parameters."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ppl_lang.data import InputError


def read_config(path: Path) -> dict[str, Any]:
    """Options by their Python names. Paths are relative to the file."""
    stored = {name.replace("-", "_"): value for name, value in _load(path, tomllib.loads).items()}
    for name in stored.keys() & {"calibrations", "parameters"}:
        if isinstance(stored[name], str):
            stored[name] = path.parent / stored[name]
    return stored


def read_parameters(path: Path) -> dict[str, Any]:
    return _load(path, json.loads)


def _load(path: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    try:
        content = parse(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected an object of names and values")
    return content
