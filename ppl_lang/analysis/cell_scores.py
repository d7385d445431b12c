"""The one probability by which all models of the same cells are scored."""

from copy import copy
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float

from ppl_lang.data import MISSING, InputError, Traits
from ppl_lang.distributions import BinaryLikelihood, Likelihood, MarkovTraits, StochasticDollo


def cell_scores(likelihood: Likelihood, data: Any) -> Float[Array, " characters"]:
    """The log probability of each character's known cells, given which ones are known.

    A binary trait's is also given its meaning, and that it is registered. So ξ takes no part, even
    in the normaliser, where a model could otherwise gain just by holding ξ low.
    """
    if not isinstance(likelihood, BinaryLikelihood):
        return likelihood.per_character(data)
    plain = copy(likelihood)
    plain.observed_fraction = None
    if not np.any(data.cells == MISSING):
        return plain.per_character(data)
    if isinstance(plain, MarkovTraits):
        plain.by_meaning = True
        return plain.per_character(data)
    if isinstance(plain, StochasticDollo):
        return plain.per_character(data) - _log_still_registered(plain, data)
    raise InputError(f"A {type(likelihood).__name__} cannot be conditioned on the missing cells.")


def _log_still_registered(dollo: StochasticDollo, data: Traits) -> Float[Array, " traits"]:
    """The share of registered traits that would be so with only each trait's known cells."""
    meanings = data.meaning_numbers * dollo.by_meaning
    kinds, of_trait = np.unique(
        np.column_stack([meanings, data.cells.T != MISSING]), axis=0, return_inverse=True
    )
    log_survival = dollo.log_survival.reshape(dollo.tree.topology.root, -1)

    def mass(meaning: Array, known: Array) -> Array:
        own = log_survival[:, meaning]
        masked = StochasticDollo(dollo.tree, log_survival=own, observed_fraction=known)
        return masked.registered_mass(data.min_present)

    masses = jax.vmap(mass)(jnp.asarray(kinds[:, 0]), jnp.asarray(kinds[:, 1:], float))
    whole = jnp.atleast_1d(dollo.registered_mass(data.min_present))
    return jnp.log(masses[of_trait] / whole[meanings])
