"""Densities on the ages of calibrated nodes."""

from collections import defaultdict
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.stats import gamma, norm
from jaxtyping import Float
from numpy.typing import ArrayLike
from scipy import special

from ppl_lang.data.ages import parse_density


def standard(text: str) -> tuple[str, float, float, float]:
    """The family, shape, location and scale: the age is location + scale × a standard draw."""
    density = parse_density(text)
    given = density.parameters
    offset = given.get("offset", 0.0)
    match density.family:
        case "normal":
            return "normal", 1.0, given["mean"], given["sd"]
        case "lognormal":
            median = given["mean"] * np.exp(-(given["sigma"] ** 2) / 2)
            return "lognormal", given["sigma"], offset, median
        case "exponential":
            return "gamma", 1.0, offset, given["mean"]
    return "gamma", given["shape"], offset, given["scale"]


def quantiles(text: str, chances: ArrayLike) -> Float[np.ndarray, " chances"]:
    """The ages with these shares of the mass below them. A normal density's may be negative."""
    family, shape, location, scale = standard(text)
    if family == "gamma":
        return location + scale * special.gammaincinv(shape, np.asarray(chances))
    draws = special.ndtri(np.asarray(chances))
    return location + scale * (draws if family == "normal" else np.exp(shape * draws))


def log_density(
    texts: Sequence[str], forms: Float[Array, "densities 3"], ages: Float[Array, " densities"]
) -> Float[Array, ""]:
    """The sum of each density's logarithm at its age. `forms` are the numbers of `standard`."""
    families = defaultdict(list)
    for index, text in enumerate(texts):
        families[standard(text)[0]].append(index)
    total = jnp.zeros(())
    for family, indices in families.items():
        shape, location, scale = forms[np.array(indices)].T
        draws = (ages[np.array(indices)] - location) / scale
        if family == "normal":
            logs = norm.logpdf(draws)
        else:
            # Rounding can put an age exactly on its offset.
            draws = jnp.maximum(draws, 1e-300)
            if family == "gamma":
                logs = gamma.logpdf(draws, shape)
            else:
                logs = norm.logpdf(jnp.log(draws), scale=shape) - jnp.log(draws)
        total += jnp.sum(logs - jnp.log(scale))
    return total
