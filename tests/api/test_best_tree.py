"""`fit --method map`."""

import json

import dendropy
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

import ppl_lang
from ppl_lang.distributions import UniformRootAge, sample_tree


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("map") / "run"


@pytest.fixture(scope="module")
def outcome(command, example, folder):
    return command("fit", example, "--out", folder, "--method", "map", "--seed", 0, "--chains", 2)


def test_it_finds_the_simulated_family(outcome, example, folder):
    truth, summary = (
        json.loads(example.with_name("truth.json").read_text()),
        ppl_lang.summary(folder),
    )
    assert (outcome.status, summary["method"], summary["converged"]) == (0, "map", True)
    tree = dendropy.Tree.get(data=truth["newick"], schema="newick")
    true_clades = [sorted(leaf.taxon.label for leaf in node.leaf_nodes()) for node in tree]
    assert len(summary["clades"]) == 10
    assert sum(each["taxa"] in true_clades for each in summary["clades"]) >= 8
    root = summary["parameters"]["root_age"]
    assert abs(root["mode"] - truth["parameters"]["root_age"]) < 3 * root["sd"] < 2000


def test_every_output_says_what_it_is_and_claims_no_support(command, outcome, folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert all("Laplace approximation" in text for text in (outcome.out, outcome.err, page))
    assert "100%" not in outcome.out
    assert "posterior=" not in (folder / "summary.tree").read_text()
    assert ppl_lang.summary(folder)["parameters"]["root_age"]["ess"] is None
    for arguments in ["sensitivity"], ["fit", "--resume"]:
        assert "--method map" in command(*arguments, folder).err


def test_it_is_exact_for_a_normal_posterior(example):
    def model(data, calibrations):
        sample_tree("tree", UniformRootAge(calibrations))
        first = numpyro.sample("first", dist.Normal(3.0, 2.0))
        second = numpyro.sample("second", dist.Normal(first, 1.0))
        numpyro.sample("seen", dist.Normal(second, 1.0), obs=jnp.array(9.0))

    run = ppl_lang.fit(model, example, method="map", chains=1, draws=4000, seed=0)
    modes = [run.summary["parameters"][name]["mode"] for name in ("first", "second")]
    np.testing.assert_allclose(modes, [7, 8], atol=0.01)
    draws = [run.draws["posterior"][name].values.ravel() for name in ("first", "second")]
    np.testing.assert_allclose(np.cov(draws), np.linalg.inv([[1.25, -1], [-1, 2]]), rtol=0.1)
