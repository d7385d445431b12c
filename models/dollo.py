"""The birth-death-catastrophe Dollo model of Ryder and Nicholls."""

from typing import Literal

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist
from jax import Array

from ppl_lang.data import Traits
from ppl_lang.distributions import Catastrophes, Gamma, StochasticDollo, meaning_plate
from ppl_lang.models.clocks import Clock, clock_lengths, log_normal
from ppl_lang.models.family_tree import FLAT, TreeOptions, family_tree
from ppl_lang.models.missing_cells import Missing, observed_fraction
from ppl_lang.trees import Constraints, Tree


def dollo(
    data: Traits,
    calibrations: Constraints,
    *,
    tree_options: TreeOptions = FLAT,
    clock: Clock = "strict",
    meaning_rates: bool = False,
    catastrophes: bool = True,
    catastrophe_rate_prior: Literal["gamma", "log-uniform"] = "gamma",
    missing: Missing = "model",
) -> tuple[Tree, Array]:
    """Traits are born at `birth_rate` (λ) and die at `death_rate` (μ).

    Catastrophes strike at `catastrophe_rate` (ρ) and kill the share `catastrophe_strength` (κ).
    Gives the tree and its clock's lengths, for models that add other characters.
    """
    tree = family_tree(calibrations, tree_options)
    lengths = clock_lengths(tree, clock)
    death_rate = numpyro.sample("death_rate", dist.LogUniform(1e-7, 1e-1))
    log_survival = -death_rate * lengths

    if catastrophes:
        strength = numpyro.sample("catastrophe_strength", dist.Uniform(0.0, 1.0))
        priors = {"gamma": Gamma(1.5, 5000.0), "log-uniform": dist.LogUniform(1e-7, 1.0)}
        rate = numpyro.sample("catastrophe_rate", priors[catastrophe_rate_prior])
        with tree.edges():
            counts = numpyro.sample("catastrophes", Catastrophes(rate * tree.lengths))
        losses = counts * jnp.maximum(jnp.log1p(-strength), -700.0)
        log_survival += losses
        numpyro.deterministic("catastrophe_share", jnp.abs(losses.sum() / log_survival.sum()))

    if meaning_rates and data.shape[1]:
        spread = numpyro.sample("meaning_spread", dist.HalfNormal(1.0))
        with meaning_plate(data):
            log_survival = log_survival[:, None] * log_normal("meaning_pace", spread)

    shown = observed_fraction(tree, missing)
    traits = StochasticDollo(tree, log_survival=log_survival, observed_fraction=shown, like=data)
    numpyro.sample("traits", traits, obs=data)

    # λ is integrated out of the likelihood. Given the rest, λ Z / μ is gamma with shape N.
    if data.shape[1] and not meaning_rates:
        expected = numpyro.sample("_expected_traits", Gamma(float(data.shape[1])))
        mass = traits.registered_mass(data.min_present)
        numpyro.deterministic("birth_rate", death_rate * expected / mass)
    return tree, lengths
