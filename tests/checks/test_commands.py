"""The checks on runs of a simulated family, as a user runs them."""

import json
import shutil
import tomllib
from dataclasses import asdict, replace
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
import tomli_w
from api.conftest import command  # noqa: F401

import ppl_lang
from ppl_lang import models
from ppl_lang.data import Calibration
from ppl_lang.models.family_tree import TreeOptions

TREE = "(((A:900,B:900):1600,(C:1400,D:1400):1100):2500,((E:1200,F:1200):1800,G:3000):2000);"
TRUE_AGES = {"AB": 900, "CD": 1400, "ABCD": 2500, "EF": 1200, "EFG": 3000}
CLADES = {name: Calibration(name, tuple(name), 0.9 * x, 1.1 * x) for name, x in TRUE_AGES.items()}


@pytest.fixture(scope="module", autouse=True)
def no_later_pages(no_pages):
    with patch("ppl_lang.api.report.report"):
        yield


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The data are of the Dollo model. A free CTMC would become that, as its frequency nears 0."""
    folder = tmp_path_factory.mktemp("checks")
    (folder / "tree.nwk").write_text(TREE)
    plain = {"catastrophes": False, "seed": 0}
    data = ppl_lang.simulate(tree=folder / "tree.nwk", characters=600, meanings=60, **plain).data
    data = replace(data, calibrations=tuple(CLADES.values()))
    for model, fixed in ("dollo", {}), ("ctmc", {"frequency": 0.3}):
        ppl_lang.fit(data, out=folder / model, model=model, set=fixed, chains=2, draws=500, **plain)
    return folder


@pytest.fixture
def run(request):
    return request.getfixturevalue("command")


@pytest.fixture
def altered(runs, tmp_path):
    """A copy of the Dollo run that records other calibrations, options or results."""

    def alter(calibrations=None, summary=None, **options):
        folder = shutil.copytree(runs / "dollo", tmp_path / str(len(list(tmp_path.iterdir()))))
        record = tomllib.loads((folder / "run.toml").read_text())
        record["options"] = {
            n: x for n, x in (record["options"] | options).items() if x is not None
        }
        if calibrations is not None:
            record["calibrations"] = list(map(asdict, calibrations))
        (folder / "run.toml").write_text(tomli_w.dumps(record))
        stored = ppl_lang.summary(folder) | (summary or {})
        (folder / "summary.json").write_text(json.dumps(stored))
        return folder

    return alter


def test_the_wrong_calibration_is_the_one_flagged(run, altered):
    folder = altered((CLADES | {"EF": replace(CLADES["EF"], min=2300.0, max=2600.0)}).values())
    names = "--calibration", "EF", "--calibration", "CD"
    result = run(
        "cross-validate",
        folder,
        *names,
        "--chains",
        2,
        "--workers",
        2,
        "--prior-draws",
        1000,
        "--json",
    ).json
    assert result == json.loads((folder / "cross_validation.json").read_text())
    right, wrong = result["calibrations"]
    assert (right["flagged"], wrong["flagged"], result["worst"]) == (False, True, "EF")
    assert right["converged"] and wrong["converged"]
    assert right["bayes_factor"]["value"] > 1 > wrong["bayes_factor"]["value"]
    low, _, high = wrong["ages"][0]["predicted"]
    assert low < TRUE_AGES["EF"] < high


def test_a_calibration_that_only_the_worst_one_contradicts_is_cleared(altered):
    def run_fold(fold):
        name = fold.calibration.name
        distance = {"AB": 3, "CD": 4, "EF": 9}.get(name, 0) * (
            (name, fold.drop_ages) != ("AB", "EF")
        )
        verdict = "contradicted" if distance else "consistent"
        found = {"verdict": verdict, "flagged": distance > 0, "distance": distance}
        return {"name": name, "problems": []} | found

    with patch("ppl_lang.api.cross_validate.run_fold", run_fold):
        result = ppl_lang.cross_validate(altered())
    verdicts = [each["verdict"] for each in result["calibrations"]]
    assert verdicts == ["doubtful", "contradicted", "consistent", "contradicted", "consistent"]
    assert result["worst"] == "EF"


def test_a_fold_that_has_not_mixed_gives_no_verdict(altered):
    """Its draws contradict the calibration, but each chain is somewhere else."""
    ages = np.array([[0.0] * 7 + [100, 200, 300, 400, 500, 600]]) * np.array([1, 2])[:, None, None]
    ages = ages * np.random.default_rng(0).uniform(0.99, 1.01, (2, 200, 1))
    parents = np.broadcast_to([7, 7, 8, 8, 10, 10, 11, 9, 9, 12, 11, 12], (2, 200, 12))
    draws = {"ages": ages, "parents": parents, "root_age": ages[..., -1]}
    with (
        patch(
            "ppl_lang.checks.folds._sample", return_value=draws | {"log_likelihood": ages[..., 8]}
        ),
        patch("ppl_lang.checks.folds.prior_ages", return_value=ages[..., 7:8]),
    ):
        result = ppl_lang.cross_validate(altered(), "AB")
    (entry,) = result["calibrations"]
    assert (entry["p_value"], entry["verdict"], entry["flagged"]) == (0, "unconverged", False)
    assert "AB: The chains disagree" in result["warnings"][0]


def test_the_only_calibration_that_sets_the_clock_is_untestable(run, altered):
    outcome = run("cross-validate", altered([CLADES["AB"], CLADES["CD"].undated()]))
    assert outcome.status == 0
    assert "No verdict: AB." in outcome.out
    assert "nothing predicts it" in outcome.err


def test_root_ranges_favour_the_true_age(run, runs):
    ranges = "4500-5500", "9000-20000"
    result = run("root-ranges", runs / "dollo", *ranges, "--prior-draws", 500, "--json").json
    assert result == json.loads((runs / "dollo" / "root_ranges.json").read_text())
    factor = result["comparisons"][0]["bayes_factor"]
    assert factor["bound"] == "lower"
    assert factor["value"] > 10
    assert any("Only part of 9000-20000" in each for each in result["warnings"])


def test_compare_picks_the_generating_model(run, runs):
    result = run("compare", runs / "ctmc", runs / "dollo", "--json").json
    assert (result["best"], result["unit"]) == (str(runs / "dollo"), "meaning")
    assert result["runs"][1]["clearly_worse"]


def test_only_the_generating_model_reproduces_the_data(run, runs):
    assert ppl_lang.predict(runs / "ctmc")["checks"][0]["flagged"]
    assert "Traits per language" in run("predict", runs / "dollo").out
    checks = json.loads((runs / "dollo" / "predictive.json").read_text())["checks"]
    assert [each["flagged"] for each in checks] == [False] * 3
    for each in checks:
        assert len({len(each[key]) for key in ("x", "observed", "median", "low", "high")}) == 1
    assert sum(checks[0]["observed"]) == 600


def test_a_model_of_one_s_own_must_be_the_one_that_was_fitted(runs, altered):
    unset = dict.fromkeys(["catastrophes", "clock", "uniform_on", "max_root_age"])
    folder, same = altered(model="mine", **unset), partial(models.dollo, catastrophes=False)
    result = ppl_lang.compare(folder, runs / "dollo", model=same)
    assert (result["runs"][1]["difference"], result["decisive"]) == (0, False)
    with pytest.raises(ppl_lang.InputError, match="not the model that"):
        ppl_lang.predict(
            folder, partial(same, tree_options=TreeOptions(uniform_on="labelled-histories"))
        )


def test_refusals_name_their_cause(run, runs, altered):
    dollo, approximate = runs / "dollo", altered(summary={"method": "map"})
    for cause, *arguments in [
        ("Laplace", "compare", dollo, approximate),
        ("Laplace", "cross-validate", approximate),
        ("Laplace", "root-ranges", approximate, "1-2"),
        ("prior-only", "compare", dollo, altered(prior_only=True)),
        ("min_present is 2 against 3", "compare", dollo, altered(min_present=3)),
        ("model against ignore", "compare", dollo, altered(missing="ignore")),
        ("each once", "compare", dollo, dollo),
        ("--model once for each", "compare", dollo, altered(model="mine.py:mine")),
        ("did you mean 'ABCD'", "cross-validate", dollo, "--calibration", "ABCDE"),
        ("no dates in years", "cross-validate", altered([])),
        ("as 6000-6500", "root-ranges", dollo, "6.000-6.500"),
        ("younger age to an older", "root-ranges", dollo, "6500-6000"),
        ("allow 2700 to 16000", "root-ranges", dollo, "1000-2000"),
        ("draws cannot be 5", "predict", dollo, "--draws", 5),
    ]:
        outcome = run(*arguments)
        assert (outcome.status, cause in outcome.err) == (2, True), outcome.err
