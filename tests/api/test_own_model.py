"""`fit(model, data)`, with a relaxed clock whose root is bounded well below the true age."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from numpyro import handlers

import ppl_lang
from ppl_lang.distributions import StochasticDollo, UniformRootAge, sample_tree


def relaxed_dollo(data, calibrations):
    tree = sample_tree("tree", UniformRootAge(calibrations, max_root_age=4000))
    death_rate = numpyro.sample("death_rate", dist.LogUniform(1e-7, 1e-1))
    spread = numpyro.sample("spread", dist.HalfNormal(0.5))
    with tree.edges():
        pace = numpyro.sample("pace", dist.LogNormal(-(spread**2) / 2, spread))
    numpyro.deterministic("half_life", jnp.log(2) / death_rate)
    survival = jnp.exp(-death_rate * pace * tree.lengths)
    numpyro.sample("traits", StochasticDollo(tree, survival), obs=data)


@pytest.fixture(scope="module")
def run(example):
    options = {"chains": 2, "draws": 100, "seed": 0, "set": {"spread": 0.1}}
    return ppl_lang.fit(relaxed_dollo, ppl_lang.read(example), **options)


def test_its_sites_are_sampled_and_reported(run):
    posterior, parameters = run.draws["posterior"], run.summary["parameters"]
    assert posterior["pace"].dims == ("chain", "draw", "edge")
    assert 0.05 < np.log(posterior["pace"]).std() < 0.2
    np.testing.assert_allclose(posterior["half_life"] * posterior["death_rate"], np.log(2))
    assert parameters["half_life"]["ess"] > 0
    assert parameters["spread"]["ess"] is None
    assert not any(name.startswith("pace") for name in parameters)


def test_a_root_that_leans_on_its_bound_is_a_stated_problem(run):
    assert run.draws["posterior"]["root_age"].max() <= 4000
    assert any("leans on its upper bound of 4000" in each for each in run.summary["problems"])


def without_a_tree(data, calibrations):
    numpyro.sample("death_rate", dist.LogUniform(1e-7, 1e-1))


def with_a_count(data, calibrations):
    relaxed_dollo(data, calibrations)
    numpyro.sample("count", dist.Poisson(3.0))


def with_a_branch(data, calibrations):
    relaxed_dollo(data, calibrations)
    if numpyro.sample("switch", dist.Bernoulli(0.5)):
        numpyro.sample("extra", dist.Normal())


def with_a_subsample(data, calibrations):
    relaxed_dollo(data, calibrations)
    with handlers.seed(rng_seed=0), numpyro.plate("some", 10, subsample_size=2):
        pass


def outside_the_plate(data, calibrations):
    tree = sample_tree("tree", UniformRootAge(calibrations))
    with numpyro.plate("branches", len(tree.lengths)):
        pace = numpyro.sample("pace", dist.LogNormal(0, 0.3))
    numpyro.sample("traits", StochasticDollo(tree, jnp.exp(-2e-4 * pace * tree.lengths)), obs=data)


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (without_a_tree, {}, "must call sample_tree"),
        (with_a_count, {}, "'count' is discrete"),
        (with_a_branch, {}, "After sampling 'switch'"),
        (with_a_subsample, {}, "'some' is subsampled"),
        (outside_the_plate, {}, "'traits' depends on how .* Sample 'pace' inside"),
        (handlers.substitute(relaxed_dollo, {"tree": jnp.zeros(67)}), {}, "'tree' cannot be held"),
        ("absent.py:model", {}, "no file absent.py"),
        (f"{__file__}:relaxed_dolo", {}, "nearest is 'relaxed_dollo'"),
        (relaxed_dollo, {"max_root_age": 9000}, "drop max_root_age"),
        (relaxed_dollo, {"set": {"pace": [1.0] * 22}}, "fix 'pace' to one number"),
    ],
)
def test_models_that_cannot_be_sampled_as_asked(example, model, options, message):
    with pytest.raises(ppl_lang.InputError, match=message):
        ppl_lang.fit(example, model=model, **options)
