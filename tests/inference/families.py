"""Small families, each as the oracle takes it and as the sampler does."""

from dataclasses import replace
from functools import partial

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from oracles.exact_posterior import Family
from scipy import stats

from ppl_lang.data import MISSING, Calibration, Dataset, Traits
from ppl_lang.distributions import Catastrophes, StochasticDollo, UniformRootAge, sample_tree
from ppl_lang.inference import Guide, Target
from ppl_lang.trees import Constraints

DEFAULT_PRIORS = {
    "death_rate": stats.loguniform(1e-7, 0.1),
    "catastrophe_strength": stats.uniform(),
    "catastrophe_rate": stats.gamma(1.5, scale=2e-4),
    "observed_fraction": stats.uniform(),
}
RELAXED_PRIORS = {
    "death_rate": stats.lognorm(0.5, scale=2e-4),
    "catastrophe_strength": stats.uniform(0.05, 0.55),
    "catastrophe_rate": stats.lognorm(0.6, scale=3e-4),
    "pace": stats.lognorm(0.4),
}


def relaxed(data, calibrations):
    """A model with a per-edge site, in which a catastrophe is worth about one edge's years."""
    tree = sample_tree("tree", UniformRootAge(calibrations, max_root_age=6000))
    death_rate = numpyro.sample("death_rate", dist.LogNormal(np.log(2e-4), 0.5))
    strength = numpyro.sample("catastrophe_strength", dist.Uniform(0.05, 0.6))
    rate = numpyro.sample("catastrophe_rate", dist.LogNormal(np.log(3e-4), 0.6))
    with tree.edges():
        pace = numpyro.sample("pace", dist.LogNormal(0.0, 0.4))
        counts = numpyro.sample("catastrophes", Catastrophes(rate * tree.lengths))
    log_survival = counts * jnp.log1p(-strength) - death_rate * pace * tree.lengths
    numpyro.sample("traits", StochasticDollo(tree, log_survival=log_survival), obs=data)


def calibration(taxa, *ages, **bounds):
    return Calibration(taxa, tuple(taxa), *ages, **bounds)


FOUR = Family(
    tuple("ABCD"),
    (calibration("D", 200, 1500),),
    max_root_age=6000,
    priors=DEFAULT_PRIORS,
    spacings={
        "death_rate": stats.lognorm(3, scale=3e-5),
        "observed_fraction": stats.powerlaw(2),
    },
    traits=("1100", "11?0", "0111", "?011"),
)
FIVE = Family(
    tuple("ABCDE"),
    (
        calibration("AB", 300, 2000, originate_min=1000, originate_max=4500),
        calibration("E", 200, 1500),
    ),
    max_root_age=6000,
    priors=RELAXED_PRIORS,
    traits=("11000", "111?0", "00110", "?0011", "00100"),
    min_present=1,
)
# With six, a clade can move both inside a constrained clade and around it.
SIX = replace(
    FIVE,
    languages=tuple("ABCDEF"),
    calibrations=(
        calibration("ABC", 600, 3000),
        calibration("D", originate_min=700, originate_max=4500),
        calibration("F", 200, 1500),
    ),
    traits=("110000", "11?100", "000110", "0?0011", "111111", "001100", "?00110"),
    min_present=2,
)


def dataset(family):
    codes = {"0": 0, "1": 1, "?": MISSING}
    traits = family.traits or ("1" * len(family.languages),)
    cells = np.array([[codes[cell] for cell in trait] for trait in traits], np.int8).T
    return Dataset(Traits(family.languages, cells, traits), family.calibrations)


def target_and_guide(family, model):
    traits = dataset(family).traits().registered(family.min_present)
    constraints = Constraints(family.languages, family.calibrations)
    return Target(partial(model, traits, constraints)), Guide(traits.cells)
