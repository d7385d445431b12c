"""Variants end to end: simulate, fit, and use the run again."""

import json
import re
import runpy
from pathlib import Path

import jax
import numpy as np
import pytest
from numpyro import handlers
from numpyro.infer import Predictive
from numpyro.infer.reparam import LocScaleReparam

import ppl_lang
from ppl_lang import models
from ppl_lang.data.newick import parse_newick
from ppl_lang.inference.start import start_points
from ppl_lang.options.commands import ModelOptions
from ppl_lang.studies.reopen import reopen
from ppl_lang.studies.study import prepare
from ppl_lang.trees import Constraints


def assert_recovers(summary, truth, names):
    """Within four posterior standard deviations, which are themselves small."""
    for name in names:
        found, true = summary["parameters"][name], truth["parameters"][name]
        assert abs(found["mean"] - true) < 4 * found["sd"] < 1.2 * true, name


def assert_reopens(run, **options):
    """The stored points give the log-likelihoods that the sampler recorded."""
    study, points = reopen(run, **options)
    last = jax.tree.map(lambda x: x[-1], points)
    logs = np.genfromtxt(sorted(run.glob("chain-*.log"))[-1], skip_header=1)[:, 2]
    assert np.abs(logs - jax.jit(study.target.per_character)(last).sum()).min() < 1e-6


def test_the_manuals_variant_recovers_its_parameters(command, tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "variants.md").read_text()
    source, commands = (re.search(f"```{x}\n(.*?)```", page, re.S)[1] for x in ("python", "sh"))
    assert len(source.splitlines()) <= 20
    monkeypatch.chdir(tmp_path)
    Path("speeds.py").write_text(source)
    simulate, fit = (line.split()[1:] for line in commands.splitlines())
    truth = command(*simulate, "--seed", 0, "--characters", 1500, "--json").json
    summary = command(*fit, "--seed", 0, "--draws", 200, "--chains", 2, "--json").json
    assert_recovers(summary, truth, ["boost", "death_rate", "root_age"])
    assert "give that again as --model" in command("ancestors", "run").err
    assert_reopens(Path("run"), model="speeds.py:two_speeds")


@pytest.fixture(scope="module")
def joint(tmp_path_factory):
    """Relative ages, and a second table."""
    folder = tmp_path_factory.mktemp("joint")
    options = {"model": "joint", "catastrophes": False, "seed": 0}
    family = ppl_lang.simulate(folder / "family", languages=6, characters=200, **options)
    data, structure = (folder / "family" / name for name in ("data.nex", "structure.csv"))
    run = ppl_lang.fit(data, structure=structure, out=folder / "run", chains=1, draws=50, **options)
    return family, run, folder / "run"


def test_a_joint_run_has_both_kinds_and_opens_again(joint):
    _, run, folder = joint
    assert run.summary["age_unit"] == "root age"
    assert len(run.summary["characters"]) == 40
    assert {"death_rate", "change_rate[morphological]"} <= run.summary["parameters"].keys()
    assert_reopens(folder)


def test_ancestors_have_what_their_descendants_and_others_share(command, joint):
    family, run, folder = joint
    clade = min((x["taxa"] for x in run.summary["clades"] if x["probability"] == 1), key=len)
    found = command("ancestors", folder, *clade, "--json").json
    assert (found["taxa"], found["clade_probability"]) == (clade, 1)
    traits, chances = family.data.coded, np.array([x["probability"] for x in found["states"]])
    inside = np.isin(traits.languages, clade)
    shared = (traits.cells[inside] == 1).any(axis=0) & (traits.cells[~inside] == 1).any(axis=0)
    np.testing.assert_allclose(chances[:200][shared], 1)
    assert chances[:200][~shared].min() < 0.5
    assert len(chances) == 200 + sum(map(len, family.structure.coded.states))
    assert 0.9 < chances[200:].max() < 1
    assert "two languages or more" in command("ancestors", folder, "L1").err


def test_simulating_from_a_run(joint):
    family, run, folder = joint
    again = ppl_lang.simulate(run=folder, seed=1)
    assert again.data.coded.shape == family.data.coded.shape
    assert again.structure.coded.labels == family.structure.coded.labels
    rate = again.truth["parameters"]["death_rate"] * again.truth["parameters"]["root_age"]
    assert np.isclose(run.draws["posterior"]["death_rate"], rate, rtol=1e-6).any()


def test_a_covarion_with_an_ancestor_under_the_fossilised_prior(tmp_path):
    (tmp_path / "tree.nwk").write_text(
        "(((A:900,B:900):1101,C:1):2000,((D:1500,E:700):1000,F:2500):1501);"
    )
    (tmp_path / "ages.csv").write_text(
        "name,kind,min,max,taxa\nc,leaf,1900,2100,C\ne,leaf,800,800,E\n"
    )
    options = {"model": "covarion", "clock": "relaxed", "gamma_categories": 2, "seed": 0}
    ppl_lang.simulate(tmp_path / "family", tree=tmp_path / "tree.nwk", characters=800, **options)
    run = ppl_lang.fit(
        tmp_path / "family" / "data.nex",
        calibrations=tmp_path / "ages.csv",
        tree_prior="fossilised-birth-death",
        ancestor="C=A,B",
        out=tmp_path / "run",
        chains=1,
        draws=100,
        **options,
    )
    posterior = run.draws["posterior"].isel(chain=0)
    ages, parents = posterior["ages"].values, posterior["parents"].values
    np.testing.assert_allclose(ages[np.arange(100), parents[:, 2]] - ages[:, 2], 1)
    assert 1900 <= ages[:, 2].min() < 1950 < 2050 < ages[:, 2].max() <= 2100
    assert ["D", "E", "F"] in [x["taxa"] for x in run.summary["clades"] if x["probability"] > 0.5]
    assert_reopens(tmp_path / "run")


@pytest.mark.parametrize("name", ["dollo", "ctmc", "homoplasy"])
def test_predictive_draws_from_a_shipped_model(example, name):
    dataset = ppl_lang.read(example).without_characters(["#21:end"])
    data = dataset.characters() if name == "homoplasy" else dataset.traits().registered(1)
    held = {"death_rate": 2e-4, "observed_fraction": np.full(12, 0.9)}
    model = handlers.substitute(handlers.uncondition(getattr(models, name)), held)
    predictive = Predictive(model, num_samples=2)
    draws = jax.jit(lambda key: predictive(key, data, Constraints(data.languages)))(
        jax.random.key(0)
    )
    cells = draws["characters" if name == "homoplasy" else "traits"]
    assert cells.shape == (2, *data.shape)
    assert (cells[0] != cells[1]).any()
    assert name == "homoplasy" or (cells == 1).any(axis=1).all()


def test_handlers_hold_and_reparameterise_sites(example):
    def target(model):
        return prepare(example, ModelOptions.resolve(model=model)).target

    def relaxed(data, calibrations):
        models.dollo(data, calibrations, clock="relaxed", catastrophes=False)

    plain = target(relaxed)
    (point,) = start_points(plain, [np.random.default_rng(0)])
    expected, held = jax.jit(plain.density)(point), {"edge_spread": point.values["edge_spread"]}
    for handler in handlers.condition, handlers.substitute:
        variant = target(handler(relaxed, held))
        assert plain.shapes.keys() - variant.shapes.keys() == {"edge_spread"}
        assert sum(jax.jit(variant.density)(point)) == pytest.approx(
            float(sum(expected)), rel=1e-12
        )
    variant = target(handlers.reparam(relaxed, {"_edge_pace": LocScaleReparam(0)}))
    values = point.values | {"_edge_pace_decentered": point.values["_edge_pace"]}
    assert "_edge_pace_decentered" in variant.edge_axes
    np.testing.assert_allclose(jax.jit(variant.density)(point._replace(values=values)), expected)


def test_a_simulated_folder(command, tmp_path):
    options = "--languages", 9, "--ancient", 2, "--missing-by", "meaning", "--seed", 3
    for name in "ab":
        assert command("simulate", "--out", tmp_path / name, *options).status == 0
    files = [{x.name: x.read_text() for x in (tmp_path / name).iterdir()} for name in "ab"]
    assert files[0] == files[1]
    assert files[0].keys() == {"data.nex", "calibrations.csv", "truth.json"}
    truth = json.loads(files[0]["truth.json"])
    assert truth["parameters"]["root_age"] == 6000
    data = ppl_lang.read(tmp_path / "a/data.nex").with_calibrations(tmp_path / "a/calibrations.csv")
    assert set(data.languages) == set(parse_newick(truth["newick"]).labels) - {""}
    assert [len(each.taxa) == 1 for each in data.calibrations] == [True] * 2 + [False] * 3
    traits = data.traits()
    assert (traits.cells == 1).sum(axis=0).min() == 2
    assert (traits.cells < 0).any()
    assert not any(
        np.ptp(1 * (traits.cells[:, x] < 0), axis=1).any() for x in traits.by_meaning().values()
    )
    assert "already exists" in command("simulate", "--out", tmp_path / "a").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "ctmc", "borrowing": 0.1}, "need the Dollo model"),
        ({"languages": 2}, "languages cannot be 2"),
        ({"languages": 6000}, "5,000"),
        ({"run": "any", "languages": 5}, "drop languages"),
        ({"set": {"death_rate": 0.1}, "languages": 3, "characters": 5}, "hardly a trait"),
    ],
)
def test_simulations_that_cannot_be_made(options, message):
    with pytest.raises(ppl_lang.InputError, match=message):
        ppl_lang.simulate(seed=0, **options)


@pytest.mark.parametrize(
    ("model", "parameters", "expected"),
    [
        ("ctmc", {}, -4106.796830412625),
        ("covarion", {"alpha": 0.1, "switching": 0.1}, -4092.3291549361925),
    ],
)
def test_likelihoods_are_beasts(shared, tmp_path, model, parameters, expected):
    """BEAST 1.10.4 gave these, through benchmarks/beast_likelihoods.py."""
    script, matrix = runpy.run_path(str(shared / "race/beast.py")), shared / "race/semitic.nex"
    (tmp_path / "tree.nwk").write_text(script["upgma"](script["read_matrix"](matrix, False)))
    fixed = {"change_rate": 2e-5, "frequency": 0.05} | parameters
    options = {"model": model, "set": fixed, "min_present": 1, "missing": "ignore"}
    found = ppl_lang.loglik(matrix, tmp_path / "tree.nwk", **options)["log_likelihood"]
    assert found == pytest.approx(expected, rel=1e-12)


def test_replicates_differ_and_each_repeats_from_its_own_seed(command, tmp_path):
    options = "--languages", 5, "--characters", 30, "--no-catastrophes"
    truths = command(
        "simulate", "--out", tmp_path / "all", "--replicates", 2, "--workers", 2, *options, "--json"
    )
    first, second = truths.json["replicates"]
    assert first["newick"] != second["newick"]
    command("simulate", "--out", tmp_path / "again", "--seed", second["seed"], *options)
    for name in "data.nex", "truth.json":
        text = (tmp_path / "all" / "replicate-2" / name).read_text()
        assert text == (tmp_path / "again" / name).read_text()
