"""Files of options and of parameters."""

import json
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeGuard

from ppl_lang.data import InputError
from ppl_lang.options.traitlab import ParameterFile


def read_config(path: Path) -> dict[str, Any]:
    """Options by their Python names, from TOML or TraitLab's .par. Paths start from the file."""
    if _is_par(path):
        return ParameterFile(path).options()
    stored = {name.replace("-", "_"): value for name, value in _load(path, tomllib.loads).items()}
    for name in stored.keys() & {"calibrations", "parameters", "backbone", "topology", "structure"}:
        if isinstance(stored[name], str):
            stored[name] = path.parent / stored[name]
    if ".py:" in str(stored.get("model")):
        stored["model"] = str(path.parent / stored["model"])
    return stored


def data_file(data: Path | None, config: Path | None) -> Path:
    """The data that were given, or else those that a .par file names."""
    if not (found := data or (_is_par(config) and ParameterFile(config).data)):
        raise InputError("Give the DATA, or a --config of TraitLab's that names them.")
    return found


def run_folder(out: Path | None, config: Path | None) -> Path:
    """The folder that was given, or else the output that a .par file names."""
    if not (found := out or (_is_par(config) and ParameterFile(config).out)):
        raise InputError("Give a new folder for the run, as --out RUN.")
    return found


def read_parameters(path: Path) -> dict[str, Any]:
    return _load(path, json.loads)


def _is_par(config: Path | None) -> TypeGuard[Path]:
    return config is not None and config.suffix.lower() == ".par"


def _load(path: Path, parse: Callable[[str], Any]) -> dict[str, Any]:
    try:
        content = parse(path.read_text(encoding="utf-8-sig"))
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from None
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected an object of names and values")
    return content
