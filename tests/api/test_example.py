"""A default fit of the bundled family by the installed command, and the folder that it leaves."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from functools import partial
from pathlib import Path

import arviz
import dendropy
import jax
import numpy as np
import pytest

import ppl_lang
from ppl_lang.examples.simulate import write_example
from ppl_lang.influence.quantities import quantity
from ppl_lang.studies.reopen import reopen

PROGRAM = Path(sys.executable).with_name("ppl-lang")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("example") / "run"


@pytest.fixture(scope="module")
def process(example, folder):
    arguments = [PROGRAM, "fit", example, "--out", folder, "--seed", "0", "--json"]
    return subprocess.run(arguments, capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def summary(process):
    assert process.returncode == 0, process.stderr
    return json.loads(process.stdout)


@pytest.fixture(scope="module")
def posterior(summary, folder):
    return arviz.from_netcdf(folder / "posterior.nc")["posterior"].to_dataset().load()


@pytest.fixture(scope="module")
def truth(example):
    return json.loads(example.with_name("truth.json").read_text())


def assert_meets_calibrations(tree, calibrations):
    tree.calc_node_root_distances()
    present = max(leaf.root_distance for leaf in tree.leaf_nodes())
    nodes = {frozenset(leaf.taxon.label for leaf in node.leaf_nodes()): node for node in tree}
    for each in calibrations:
        node = nodes[frozenset(each.taxa)]
        assert each.min <= present - node.root_distance <= each.max
        assert each.originate_min <= present - node.parent_node.root_distance <= each.originate_max


def test_the_bundled_files_are_what_the_script_writes(example, tmp_path):
    write_example(tmp_path)
    for name in "simulated.nex", "truth.json":
        assert (tmp_path / name).read_text() == example.with_name(name).read_text()


def test_the_calibrations_are_true(example, truth):
    calibrations = ppl_lang.read(example).calibrations
    assert len(calibrations) == 4
    assert_meets_calibrations(
        dendropy.Tree.get(data=truth["newick"], schema="newick"), calibrations
    )


def test_it_converges_around_the_truth(summary, truth):
    assert (summary["converged"], summary["problems"], summary["chains"]) == (True, [], 4)
    for name in "root_age", "death_rate", "catastrophe_strength":
        low, high = summary["parameters"][name]["hpd95"]
        assert low < truth["parameters"][name] < high
    yew = summary["parameters"]["observed_fraction[Yew]"]
    assert abs(yew["mean"] - truth["parameters"]["observed_fraction"]["Yew"]) < 3 * yew["sd"]
    tree = dendropy.Tree.get(data=truth["newick"], schema="newick")
    true_clades = [sorted(leaf.taxon.label for leaf in node.leaf_nodes()) for node in tree]
    certain = [each["taxa"] for each in summary["clades"] if each["probability"] > 0.99]
    assert len(certain) > 3
    assert all(clade in true_clades for clade in certain)


def test_arviz_confirms_the_verdict(summary, posterior):
    names = ["root_age", "tree_length", "death_rate", "catastrophe_rate", "observed_fraction"]
    ess, r_hat = arviz.ess(posterior[names]), arviz.rhat(posterior[names])
    assert all(ess[name].min() >= 400 and r_hat[name].max() <= 1.01 for name in names)
    root = summary["parameters"]["root_age"]
    assert root["mean"] == pytest.approx(posterior["root_age"].mean().item())
    assert root["ess"] == pytest.approx(ess["root_age"].item())
    assert root["r_hat"] == pytest.approx(r_hat["root_age"].item())
    assert root["hpd95"] == pytest.approx(arviz.hdi(posterior["root_age"], prob=0.95).values)


def test_it_says_how_many_traits_were_dropped(example, process, summary):
    rare = np.sum((ppl_lang.read(example).traits().cells == 1).sum(axis=0) < 2)
    assert f"Dropped {rare} of 600 traits" in process.stderr
    assert any(f"Dropped {rare} of 600 traits" in each for each in summary["warnings"])


def test_summary_repeats_the_fit(command, folder, summary):
    assert json.loads((folder / "summary.json").read_text()) == summary
    assert ppl_lang.summary(folder) == command("summary", folder, "--json").json == summary
    assert {"cpu_seconds", "wall_seconds"} <= summary.keys()
    assert {"taxa", "probability", "age"} <= summary["clades"][0].keys()


def test_the_text_gives_the_root_the_verdict_and_the_majority_tree(command, folder, summary):
    text, root = command("summary", folder).out, summary["parameters"]["root_age"]
    assert f"Root age: {root['mean']:.0f} years" in text
    assert "95% HPD {:.0f}–{:.0f}".format(*root["hpd95"]) in text
    assert "\nConverged" in text

    drawn = [(line.index("─"), line.split("─ ")[1]) for line in text.splitlines() if "─ " in line]
    clades = {}
    for index, (depth, label) in enumerate(drawn):
        after = [*drawn[index + 1 :], (0, "")]
        inside = after[: next(k for k, (other, _) in enumerate(after) if other <= depth)]
        if inside:
            clades[tuple(sorted(name for _, name in inside if name in summary["taxa"]))] = label
    assert clades == {
        tuple(each["taxa"]): f"{each['probability']:.0%}, {each['age']:.0f}"
        for each in summary["clades"]
        if each["probability"] > 0.5
    }


def test_the_text_survives_a_narrow_encoding(folder, summary):
    """Windows gives this one to output that is redirected to a file."""
    environment = os.environ | {"PYTHONIOENCODING": "cp1252"}
    arguments = [PROGRAM, "summary", folder]
    process = subprocess.run(arguments, capture_output=True, env=environment, check=False)
    assert (process.returncode, b"Root age" in process.stdout) == (0, True)


def test_run_toml_records_the_defaults(folder, summary):
    record = tomllib.loads((folder / "run.toml").read_text())
    defaults = {"model": "dollo", "min_present": 2, "missing": "model", "catastrophes": True}
    defaults |= {"tree_prior": "uniform-root-age", "max_root_age": 16_000, "chains": 4, "seed": 0}
    assert {name: record["options"][name] for name in defaults} == defaults
    assert (record["format_version"], len(record["data"]["sha256"])) == (1, 64)
    assert {"ppl-lang", "jax", "numpyro"} <= record["versions"].keys()


def test_logs_and_trees_hold_the_same_draws(example, folder, posterior):
    draws = posterior.isel(chain=3)
    log = np.genfromtxt(folder / "chain-4.log", delimiter="\t", names=True)
    headline = "log_posterior", "log_likelihood", "root_age", "tree_length"
    assert log.dtype.names[:5] == ("state", *headline)
    for name in *headline, "death_rate":
        np.testing.assert_allclose(log[name], draws[name], rtol=1e-10)

    trees = dendropy.TreeList.get(path=folder / "chain-4.trees", schema="nexus")
    calibrations = ppl_lang.read(example).calibrations
    for tree, row in zip(trees, log, strict=True):
        assert tree.label == f"STATE {row['state']:.0f}"
        assert tree.length() == pytest.approx(row["tree_length"])
        marks = [int(node.annotations.get_value("catastrophes", 0)) for node in tree]
        assert sum(marks) == row["catastrophes"]
        assert_meets_calibrations(tree, calibrations)


def test_loglik_of_a_stored_draw_is_the_logged_one(example, folder, posterior, tmp_path):
    """This ties each catastrophe to its edge, and each parameter to its language."""
    index = int(posterior["catastrophes"][0].sum("edge").argmax("draw"))
    draw = posterior.isel(chain=0, draw=index)
    lines = (folder / "chain-1.trees").read_text().splitlines()
    tree = [line for line in lines if line.startswith("tree ")][index]
    kept = [line for line in lines if line == tree or not line.startswith("tree ")]
    (tmp_path / "tree.nex").write_text("\n".join(kept))
    parameters = {name: draw[name].item() for name in ("death_rate", "catastrophe_strength")}
    parameters["observed_fraction"] = draw["observed_fraction"].to_series().to_dict()
    found = ppl_lang.loglik(example, tmp_path / "tree.nex", parameters=parameters)
    assert found["log_likelihood"] == pytest.approx(draw["log_likelihood"].item(), rel=1e-10)


def test_the_summary_tree_meets_the_calibrations_and_marks_catastrophes(example, folder, summary):
    tree = dendropy.Tree.get(path=folder / "summary.tree", schema="nexus")
    assert_meets_calibrations(tree, ppl_lang.read(example).calibrations)
    root_age = tree.seed_node.distance_from_tip()
    assert root_age == pytest.approx(summary["parameters"]["root_age"]["mean"])
    chances = {
        leaf.taxon.label: float(leaf.annotations.get_value("catastrophe_probability"))
        for leaf in tree.leaf_nodes()
    }
    assert chances["Oak"] > chances["Maple"]


def test_a_run_is_never_overwritten(command, example, folder, summary):
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}
    outcome = command("fit", example, "--out", folder)
    assert outcome.status == 2
    assert "never overwrites" in outcome.err
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


@pytest.fixture
def copied(summary, folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "run")


def test_sensitivity_of_the_root(command, copied, summary, posterior):
    outcome = command("sensitivity", copied, "--what-if", "max_root_age=6000", "--json")
    result, root = outcome.json, summary["parameters"]["root_age"]
    assert (result["target"], result["unit"]) == ("root_age", "years")
    assert result["mean"] == pytest.approx(root["mean"], rel=0.005)
    rows = {each["name"]: each for each in result["derivatives"]}
    assert rows["death_rate.low"]["derivative"] == rows["death_rate.low"]["error"] == 0
    top = rows["observed_fraction.high"]
    assert top["value"] + top["step"] < 1 and top["sentence"].startswith("Lowering")
    assert sum(name.startswith("character[") for name in rows) == summary["traits"]
    # The clock is free, so stretching every age stretches the root by as much.
    dates = [each for each in rows.values() if each["kind"] == "calibration"]
    total = sum(each["value"] * each["derivative"] for each in dates)
    error = sum((each["value"] * each["error"]) ** 2 for each in dates) ** 0.5
    assert abs(total - root["mean"]) < 4 * error < root["mean"]

    (answer,) = result["what_if"]
    below = posterior["root_age"].where(posterior["root_age"] < 6000).mean().item()
    assert abs(answer["mean"] - below) < 4 * answer["error"]
    assert json.loads((copied / "sensitivity.json").read_text()) == result
    assert result["derivatives"][0]["name"] in (copied / "report.html").read_text(encoding="utf-8")


def test_sensitivity_s_targets_are_the_summary_s(copied, summary):
    study, points = reopen(copied)
    clade = min(summary["clades"], key=lambda each: abs(each["probability"] - 0.7))
    certain = summary["clades"][0]
    expected = {
        f"clade[{', '.join(clade['taxa'])}]": clade["probability"],
        f"age[{','.join(certain['taxa'])}]": certain["age"],
        **{x: summary["parameters"][x]["mean"] for x in ("observed_fraction[Yew]", "catastrophes")},
    }
    for name, mean in expected.items():
        asked = quantity(name, study.target, jax.tree.map(lambda x: x[0], points), False, True)
        values = jax.lax.map(partial(asked.at, study.target), points)
        assert values.mean() == pytest.approx(mean, rel=0.03)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "root"}, "did you mean 'root_age'"),
        ({"target": "clade[Oak,Mapel]"}, "did you mean 'Maple'"),
        ({"target": lambda draw: draw["ages"]}, "one number"),
        ({"target": lambda draw: draw["age"]}, "has no 'age'"),
        ({"target": lambda draw: float(draw["root_age"])}, "jax.numpy"),
        ({"what_if": "max_root=9000"}, "did you mean 'max_root_age'"),
        ({"what_if": "max_root_age"}, "NAME=NUMBER"),
        ({"what_if": {"likelihood": -1}}, "cannot be -1"),
    ],
)
def test_sensitivity_refuses(folder, summary, options, words):
    with pytest.raises(ppl_lang.InputError, match=words):
        ppl_lang.sensitivity(folder, **options)
