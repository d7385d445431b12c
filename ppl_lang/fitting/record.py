"""What `run.toml` holds, and the digests by which a run knows its data and its program."""

import hashlib
import json
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import ppl_lang
from ppl_lang import inference, models
from ppl_lang.data import Characters, Dataset
from ppl_lang.options.commands import SHIPPED, FitOptions, ModelOptions
from ppl_lang.options.loading import ReadOptions, Source
from ppl_lang.runs.stored_data import data_text
from ppl_lang.studies.study import Study


def record_of(study: Study, settings: FitOptions, source: Source) -> dict[str, Any]:
    space = study.target.tree_space
    options = settings.model_dump(mode="json", exclude_none=True, exclude={"model", "structure"})
    model = settings.model
    options["model"] = model if isinstance(model, str) else getattr(model, "__name__", "own")
    if settings.model in SHIPPED:
        options["uniform_on"] = space.uniform_on
        options["clock"] = settings.clock or ("none" if study.undated else "strict")
        options |= {} if study.relative else {"max_root_age": space.max_root_age}
    given = source, settings.calibrations, settings.structure, settings.backbone, settings.topology
    files = [Path(each).resolve() for each in given if isinstance(each, str | Path)]
    return {
        "options": options,
        "data": {
            "source": study.dataset.source,
            "sha256": cells_digest(study.dataset),
            "files": {str(path): file_digest(path) for path in files},
        },
        "versions": {name: version(name) for name in ("ppl-lang", "jax", "numpyro", "arviz")},
        "calibrations": [
            {name: value for name, value in asdict(each).items() if value is not None}
            for each in study.dataset.calibrations
        ],
    }


def cells_digest(dataset: Dataset) -> str:
    coded = dataset.coded
    cells = (
        repr((coded.cells, coded.homoplastic, coded.types)).encode()
        if isinstance(coded, Characters)
        else coded.cells.tobytes()
    )
    return hashlib.sha256("\n".join(coded.languages).encode() + cells).hexdigest()


def file_digest(path: Path) -> str:
    """Of a file, or of the tables in a CLDF folder."""
    files = sorted(path.rglob("*.csv")) if path.is_dir() else [path]
    return _digest(each.read_bytes() for each in files if each.is_file())


def program_key(record: dict[str, Any], tables: list[Dataset], device: str) -> str | None:
    """A digest of all that decides a shipped model's program. A user's may depend on anything."""
    if record["options"]["model"] not in SHIPPED:
        return None
    names = ModelOptions.model_fields.keys() - ReadOptions.model_fields.keys()
    options = {name: value for name, value in record["options"].items() if name in names}
    versions = [version(name) for name in ("jax", "jaxlib", "numpyro")]
    facts = [options, record["calibrations"], data_text(tables), versions, device]
    folders = (Path(package.__path__[0]) for package in (ppl_lang, inference, models))
    code = (file.read_bytes() for folder in folders for file in sorted(folder.rglob("*.py")))
    return _digest([json.dumps(facts, sort_keys=True).encode(), *code])


def _digest(parts: Any) -> str:
    return hashlib.sha256(b"".join(parts)).hexdigest()
