import json
import os
import shutil
from dataclasses import replace
from importlib.resources import files

import pytest
from playwright.sync_api import sync_playwright
from report import made_up
from report.made_up import CALIBRATION, CHARACTER, NAMES

import ppl_lang
from ppl_lang.data import Calibration, Dataset

_QUIET = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    """The one real fit of these tests, in which everything has a hostile name."""
    traits = ppl_lang.read(str(files("ppl_lang.examples") / "simulated.nex")).traits()
    traits = traits.select(range(len(NAMES))).registered(2)
    traits = replace(traits, languages=NAMES, labels=(CHARACTER, *traits.labels[1:]))
    calibrations = (
        Calibration(CALIBRATION, NAMES[:2], 900, 1100, originate_min=1500, originate_max=4000),
        Calibration("ancient", NAMES[2:3], 200, 400),
    )
    data = Dataset(traits, calibrations, source="<i>family</i>.nex")
    options = {"catastrophes": False, "missing": "ignore", "chains": 2, "draws": 40, "seed": 0}
    return ppl_lang.fit(data, out=tmp_path_factory.mktemp("fitted") / "run", **options)


@pytest.fixture
def copy(fitted, tmp_path):
    return shutil.copytree(fitted.folder, tmp_path / "run")


@pytest.fixture(scope="module")
def checked(fitted, tmp_path_factory):
    """The folder of that fit, with every later finding in it."""
    folder = shutil.copytree(fitted.folder, tmp_path_factory.mktemp("checked") / "run")
    for name, result in made_up.findings(NAMES, CALIBRATION, CHARACTER).items():
        (folder / f"{name}.json").write_text(json.dumps(result))
    ppl_lang.report(folder)
    return folder


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=_QUIET)
