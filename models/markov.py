"""The binary models that BEAST's users publish with. A trait may arise more than once in each."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array

from ppl_lang.data import Traits
from ppl_lang.distributions import MarkovTraits, Process, gamma_paces, processes
from ppl_lang.models.clocks import Clock, clock_lengths
from ppl_lang.models.family_tree import FLAT, TreeOptions, family_tree
from ppl_lang.models.missing_cells import Missing, observed_fraction
from ppl_lang.trees import Constraints


def markov(
    process: Callable[[Array], Process],
    data: Traits,
    calibrations: Constraints,
    *,
    tree_options: TreeOptions = FLAT,
    clock: Clock = "strict",
    gamma_categories: int = 1,
    ascertainment: Literal["overall", "meaning"] = "overall",
    missing: Missing = "model",
) -> None:
    """`process` samples its own parameters, and takes the years of each edge in each category."""
    tree = family_tree(calibrations, tree_options)
    paces = jnp.ones(1)
    if gamma_categories > 1:
        shapes = dist.LogUniform(processes.LEAST_SHAPE, processes.MOST_SHAPE)
        paces = gamma_paces(numpyro.sample("gamma_shape", shapes), gamma_categories)
    steps = process(clock_lengths(tree, clock)[:, None] * paces)

    by_meaning = ascertainment == "meaning"
    shown = None if by_meaning else observed_fraction(tree, missing)
    traits = MarkovTraits(tree, steps, observed_fraction=shown, by_meaning=by_meaning, like=data)
    numpyro.sample("traits", traits, obs=data)


def _two_state(years: Array) -> Process:
    rate = numpyro.sample("change_rate", dist.LogUniform(1e-7, 1e-1))
    frequency = numpyro.sample("frequency", dist.Uniform(0.0, 1.0))
    return processes.two_state(rate * years, frequency)


def _covarion(years: Array) -> Process:
    rate = numpyro.sample("change_rate", dist.LogUniform(1e-7, 1e-1))
    frequency = numpyro.sample("frequency", dist.Uniform(0.0, 1.0))
    alpha = numpyro.sample("alpha", dist.Uniform(0.0, 1.0))
    switching = numpyro.sample("switching", dist.Uniform(0.0, 100.0))
    return processes.covarion(rate * years, frequency, alpha, switching)


def _pseudo_dollo(years: Array) -> Process:
    rate = numpyro.sample("death_rate", dist.LogUniform(1e-7, 1e-1))
    gain_ratio = numpyro.sample("gain_ratio", dist.LogUniform(1e-4, 10.0))
    root_present = numpyro.sample("root_present", dist.Uniform(0.0, 1.0))
    return processes.pseudo_dollo(rate * years, gain_ratio, root_present)


ctmc = partial(markov, _two_state)
covarion = partial(markov, _covarion)
pseudo_dollo = partial(markov, _pseudo_dollo)
