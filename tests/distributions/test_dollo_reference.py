"""The likelihood and the tree priors against values that were computed elsewhere."""

import json

import jax
import numpy as np
import pytest
from scipy.integrate import quad

from ppl_lang.data import MISSING, Calibration, Traits, read
from ppl_lang.data.newick import parse_newick
from ppl_lang.distributions import StochasticDollo, UniformRootAge, Yule
from ppl_lang.trees import Constraints
from ppl_lang.trees.newick import from_newick


def reference(shared, name):
    return json.loads((shared / "reference" / f"{name}.json").read_text())


def traits_of(case):
    cells = [[MISSING if cell in "?-" else int(cell) for cell in row] for row in case["matrix"]]
    return Traits(tuple(case["taxa"]), np.array(cells, np.int8), ("",) * len(cells[0]))


@pytest.mark.parametrize("index", range(24))
def test_enumerated_likelihoods(shared, index):
    case = reference(shared, "dollo")[index]
    parameters = case["parameters"]
    tree, annotations = from_newick(parse_newick(case["newick"]), case["taxa"])
    counts = np.array([int(each.get("catastrophes", 0)) for each in annotations])
    traits = traits_of(case).registered(case["min_present"])
    shown = np.array([parameters["observed_fraction"][name] for name in case["taxa"]])

    @jax.jit
    def both(tree):
        survival = jax.numpy.exp(-parameters["death_rate"] * tree.lengths)
        survival *= (1 - parameters.get("catastrophe_strength", 0)) ** counts
        dollo = StochasticDollo(tree, survival, observed_fraction=shown)
        return dollo.log_prob(traits), dollo.per_character(traits)

    total, each = both(tree)
    assert total == pytest.approx(case["log_likelihood"], abs=1e-9, rel=0)
    np.testing.assert_allclose(each, case["per_character"], atol=1e-9, rtol=0)


@pytest.mark.parametrize("index", range(12))
def test_traitlab_likelihoods(shared, index):
    case = reference(shared, "traitlab")["likelihood"][index]
    written = read(shared / "data" / case["file"]).traits() if "file" in case else traits_of(case)
    traits = written.registered(case["min_present"])
    assert (list(traits.languages), traits.shape[1]) == (case["taxa"], case["traits"])
    tree, _ = from_newick(parse_newick(case["newick"]), case["taxa"])
    shown = case["xi"] and np.array(case["xi"])

    @jax.jit
    def log_likelihood(tree):
        log_survival = -case["mu"] * tree.lengths
        return StochasticDollo(tree, log_survival=log_survival, observed_fraction=shown).log_prob(
            traits
        )

    assert log_likelihood(tree) == pytest.approx(case["loglik"], abs=1e-9, rel=0)


def log_tree_prior(case):
    calibrations = [
        Calibration(
            **{k: v for k, v in clade.items() if v is not None} | {"taxa": tuple(clade["taxa"])}
        )
        for clade in case["clades"]
    ]
    constraints = Constraints(case["taxa"], calibrations)
    tree, _ = from_newick(parse_newick(case["newick"]), case["taxa"])
    # The Newick's lengths leave a modern language a rounding error away from age 0.
    packed = tree._replace(ages=np.where(tree.ages < 1e-9, 0, tree.ages)).pack()
    weighting = case["uniform_on"].replace("_", "-")
    if case["tree_prior"] == "flat":
        return jax.jit(UniformRootAge(constraints, case["max_root_age"], weighting).log_prob)(
            packed
        )

    # TraitLab integrates the rate against 1/rate, which here is over our prior's whole range.
    density = jax.jit(
        lambda log_rate: Yule(constraints, jax.numpy.exp(log_rate), uniform_on=weighting).log_prob(
            packed
        )
    )
    peak = np.log((len(case["taxa"]) - 1) / tree.lengths.sum())
    area, _ = quad(
        lambda x: np.exp(density(x) - density(peak)),
        np.log(1e-7),
        0,
        points=[peak],
        epsabs=1e-13,
        epsrel=1e-13,
    )
    return density(peak) + np.log(area)


def test_traitlab_tree_priors(shared):
    cases = reference(shared, "traitlab")["prior"]
    assert {case["tree_prior"] for case in cases} == {"flat", "yule"}
    for case in cases:
        assert log_tree_prior(case) == pytest.approx(case["log_prior"], abs=1e-9, rel=0), case[
            "name"
        ]
