"""What the page computes, against plain ways of computing it."""

from itertools import product

import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
import xarray as xr
from scipy import stats

from ppl_lang.analysis.drawn_tree import DrawnTree
from ppl_lang.analysis.losses import fewest_losses
from ppl_lang.data import Dataset, Traits
from ppl_lang.distributions import UniformRootAge, sample_tree
from ppl_lang.fitting.run_prior import run_prior
from ppl_lang.options.commands import ModelOptions
from ppl_lang.studies.study import NOMINAL_ROOT_AGE, prepare

TREE = DrawnTree("(((A:1,B:1):1,(C:1,F:1):1):1,(D:2,E:2):1);")


def plain_losses(present):
    """The largest clades without the trait, below the ancestor of those that have it."""
    top = TREE.ancestor(present)
    lacks = [not present & set(TREE.members(node)) for node in range(TREE.root + 1)]
    below = [node for node in range(top) if set(TREE.members(node)) < set(TREE.members(top))]
    return sum(lacks[node] and not lacks[TREE.parents[node]] for node in below)


def test_losses_are_the_fewest_over_every_reading_of_the_missing_cells():
    names = np.array(list("ABCDEF"))
    columns = np.array([each for each in product([0, 1, -1], repeat=6) if 1 in each])

    def fewest(column):
        readings = product(*([0, 1] if cell < 0 else [cell] for cell in column))
        return min(plain_losses(set(names[np.array(each) == 1])) for each in readings)

    found = fewest_losses(TREE, Traits.of(names.tolist(), columns.T))
    assert found.tolist() == [fewest(column) for column in columns]


def test_a_group_is_described_by_its_stretches_of_rows():
    assert TREE.languages == list("DEABCF")
    assert TREE.describe("EABCF") == "E … F (5)"
    assert TREE.describe("FDE") == "D, E, F"
    assert TREE.node_of("AC") is None
    # This tree has no ages, so a split may be named by either side.
    assert TREE.node_of("CFDE") == TREE.node_of("AB")


def test_declared_priors_are_in_the_runs_units_and_dependent_ones_have_no_curve():
    def model(data, calibrations):
        tree = sample_tree("tree", UniformRootAge(calibrations))
        rate = numpyro.sample("death_rate", dist.Gamma(2.0, 10_000.0))
        numpyro.sample("of_rate", dist.Normal(rate))
        numpyro.sample("of_tree", dist.Normal(tree.root_age))
        numpyro.sample("of_coin", dist.Normal(numpyro.sample("coin", dist.Bernoulli(0.5))))

    study = prepare(Dataset(Traits.of("ABC", np.ones((3, 2)))), ModelOptions(model=model))
    draws = ("chain", "draw"), np.linspace(0.5, 1.5, 20).reshape(2, 10)
    sites = dict.fromkeys(study.target.continuous, draws)
    ages = ("chain", "draw", "node"), np.zeros((2, 10, 5))
    prior = run_prior(study, xr.Dataset(sites | {"ages": ages}, {"language": list("ABC")}), False)

    assert study.relative
    assert prior["parameter"].values.tolist() == ["death_rate"]
    exact = stats.gamma(2, scale=NOMINAL_ROOT_AGE / 10_000).pdf(prior["value"])
    assert prior["density"].values == pytest.approx(exact)
    assert prior["declared"].values.tolist() == [
        "UniformRootAge(uniform_on=topologies)",
        "Gamma(concentration=2, rate=10000)",
        *["Normal, given other parameters"] * 3,
    ]
