"""An editable install finds everything, so only these tests see what a wheel would leave out."""

import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SETUP = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]


def source_files():
    """Each file of the source folders, with the package that it belongs to."""
    for package, folder in SETUP["package-dir"].items():
        for path in (ROOT / folder).rglob("*"):
            parts = path.relative_to(ROOT / folder).parts
            if path.is_file() and not any(part.startswith((".", "__pycache__")) for part in parts):
                yield ".".join([package, *parts[:-1]]), path


def test_every_package_is_listed():
    assert {name for name, path in source_files() if path.suffix == ".py"} == set(SETUP["packages"])


def test_every_other_file_is_package_data():
    left_out = [
        path
        for package, path in source_files()
        if not any(map(path.match, ["*.py", *SETUP["package-data"].get(package, [])]))
    ]
    assert left_out == []
