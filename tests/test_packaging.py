"""An editable install finds everything, so only these tests see what a release would leave out.

They need the package index. Each install is by pip, into a new environment outside the checkout
that holds only the declared dependencies, which uv links in from its cache.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]
PIP, UV = (sys.executable, "-m", "pip"), (sys.executable, "-m", "uv")


def run(*arguments, **options):
    done = subprocess.run(arguments, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def files_in(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packaging")
    yield folder
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def source(place):
    """The working tree as a repository: uncommitted changes count, and earlier builds do not."""
    ignored = [line.strip("/") for line in (ROOT / ".gitignore").read_text().split()]
    folder = shutil.copytree(ROOT, place / "source", ignore=shutil.ignore_patterns(".*", *ignored))
    author = "-c", "user.name=test", "-c", "user.email=test@invalid", "-c", "commit.gpgsign=false"
    for arguments in ["init"], ["add", "."], ["commit", "--no-verify", "-m", "Test"]:
        run("git", *author, *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def releases(place, source):
    """What pip is given, for each way to install."""
    copy = shutil.copytree(source, place / "building")
    run(*UV, "build", "--python", sys.executable, "--out-dir", place / "dist", cwd=copy)
    (wheel,), (sdist,) = ((place / "dist").glob(pattern) for pattern in ("*.whl", "*.tar.gz"))
    return {"wheel": wheel, "sdist": sdist, "git": f"git+{source.as_uri()}"}


def test_the_wheel_has_every_file_of_the_package_and_no_other(source, releases):
    folders = tomllib.loads((source / "pyproject.toml").read_text())["tool"]["setuptools"]
    expected = {
        f"{package.replace('.', '/')}/{name}"
        for package, folder in folders["package-dir"].items()
        for name in files_in(source / folder)
    }
    with zipfile.ZipFile(releases["wheel"]) as wheel:
        found = {name for name in wheel.namelist() if ".dist-info/" not in name}
        (metadata,) = (name for name in wheel.namelist() if name.endswith("/METADATA"))
        assert b"Requires-Python: >=3.12" in wheel.read(metadata)
    assert found == expected
    assert "ppl_lang/py.typed" in found


def test_the_sdist_has_the_whole_project(source, releases):
    with tarfile.open(releases["sdist"]) as sdist:
        found = {name.partition("/")[2] for name in sdist.getnames()}
    assert {name for name in files_in(source) if not name.startswith(".git/")} <= found


@pytest.mark.parametrize("kind", ["wheel", "sdist", "git"])
def test_a_clean_install_runs_the_demo(place, source, releases, kind, tmp_path):
    # Each environment takes the last one's path, so that the dependencies' bytecode still serves.
    home = place / "environment"
    python = home / "bin" / "python"
    run(*UV, "venv", "--clear", "--python", sys.executable, home, cwd=tmp_path)
    run(*UV, "pip", "install", "--python", python, "-r", source / "pyproject.toml", cwd=tmp_path)
    run(*PIP, "--python", python, "install", "--no-compile", releases[kind], cwd=tmp_path)

    clean = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}
    user = {"cwd": tmp_path, "env": clean | {"PYTHONPYCACHEPREFIX": str(place / "bytecode")}}
    package = Path(
        run(python, "-c", "import ppl_lang; print(ppl_lang.__path__[0])", **user).strip()
    )
    assert package.resolve().is_relative_to(home.resolve())
    demo = "fit", package / "examples" / "simulated.nex", "--out", "run"
    # Every further worker would load JAX and the program again.
    options = "--seed", "0", "--workers", "1", "--json"
    summary = json.loads(run(home / "bin" / "ppl-lang", *demo, *options, **user))

    low, high = summary["parameters"]["root_age"]["hpd95"]
    assert summary["converged"]
    assert low < 6000 < high
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert "<svg" in page
    assert all(language in page for language in summary["taxa"])


@pytest.mark.parametrize(
    "command",
    [("make", "demo", f"PYTHON={sys.executable}"), (sys.executable, "setup.py", "egg_info")],
    ids=["make", "pip's first step"],
)
def test_an_older_python_is_told_what_is_needed(command, tmp_path):
    for name in "Makefile", "pyproject.toml", "setup.py":
        shutil.copy(ROOT / name, tmp_path)
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.version_info = (3, 11, 7)")
    older = os.environ | {"PYTHONPATH": str(tmp_path)}
    with pytest.raises(AssertionError, match=r"needs Python 3\.12 or later, and .* is 3\.11\."):
        run(*command, cwd=tmp_path, env=older)
    assert not (tmp_path / ".venv").exists()
