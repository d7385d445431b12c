"""The birth-death-catastrophe Dollo model of Ryder and Nicholls."""

from typing import Literal

import jax.numpy as jnp
import numpyro
import numpyro.distributions as dist

from ppl_lang.data import Traits
from ppl_lang.distributions import Catastrophes, StochasticDollo
from ppl_lang.models.family_tree import TreeOptions, family_tree
from ppl_lang.trees import Constraints


def dollo(
    data: Traits,
    calibrations: Constraints,
    *,
    tree_options: TreeOptions = TreeOptions(),  # noqa: B008
    catastrophes: bool = True,
    catastrophe_rate_prior: Literal["gamma", "log-uniform"] = "gamma",
    missing: Literal["model", "ignore", "absent"] = "model",
) -> None:
    """Traits are born at `birth_rate` (λ) and die at `death_rate` (μ).

    Catastrophes strike at `catastrophe_rate` (ρ) and kill the share `catastrophe_strength` (κ).
    Each language shows the share `observed_fraction` (ξ) of its cells.
    """
    tree = family_tree(calibrations, tree_options)
    death_rate = numpyro.sample("death_rate", dist.LogUniform(1e-7, 1e-1))
    log_survival = -death_rate * tree.lengths

    if catastrophes:
        strength = numpyro.sample("catastrophe_strength", dist.Uniform(0.0, 1.0))
        priors = {"gamma": dist.Gamma(1.5, 5000.0), "log-uniform": dist.LogUniform(1e-7, 1.0)}
        rate = numpyro.sample("catastrophe_rate", priors[catastrophe_rate_prior])
        with tree.edges():
            counts = numpyro.sample("catastrophes", Catastrophes(rate * tree.lengths))
        losses = counts * jnp.maximum(jnp.log1p(-strength), -700.0)
        log_survival += losses
        numpyro.deterministic("catastrophe_share", jnp.abs(losses.sum() / log_survival.sum()))

    shown = None
    if missing == "model":
        with tree.languages():
            shown = numpyro.sample("observed_fraction", dist.Uniform(0.0, 1.0))

    traits = StochasticDollo(tree, log_survival=log_survival, observed_fraction=shown)
    numpyro.sample("traits", traits, obs=data)

    # λ is integrated out of the likelihood. Given the rest, λ Z / μ is gamma with shape N.
    if data.shape[1]:
        expected = numpyro.sample("_expected_traits", dist.Gamma(float(data.shape[1])))
        mass = traits.registered_mass(data.min_present)
        numpyro.deterministic("birth_rate", death_rate * expected / mass)
