"""Markov processes for one binary trait. They take times with the axes edge and rate category."""

from functools import cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Bool, Float
from scipy.special import gammaincinv

type Times = Float[Array, "edges categories"]

# The shapes for which `gamma_paces` holds.
LEAST_SHAPE, MOST_SHAPE = 0.1, 100.0


class Process(NamedTuple):
    """Any process on a few states, of which some show the trait. Categories are equally likely."""

    transitions: Float[Array, "edges categories states states"]  # from the top to the bottom
    root: Float[Array, " states"]
    shows: Bool[np.ndarray, " states"]


def two_state(changes: Times, frequency: ArrayLike) -> Process:
    """A trait comes and goes, `changes` times on average, and is present with this `frequency`."""
    root = _both(frequency)
    mixed = -jnp.expm1(-changes / (2 * root.prod()))[..., None, None]
    return Process(jnp.eye(2) + mixed * (root - jnp.eye(2)), root, np.array([False, True]))


def covarion(
    changes: Times, frequency: ArrayLike, alpha: ArrayLike, switching: ArrayLike
) -> Process:
    """`two_state`, which switches between a fast phase and one that is `alpha` times as fast.

    The states are absent and present while slow, and then while fast. As in BEAST, `changes`
    counts only visible ones, and each phase ends at `switching` times the fast rate.
    """
    visible = _both(frequency)
    time = (changes / (visible.prod() * (1 + jnp.asarray(alpha))))[..., None, None]
    # The generator is S ⊗ Π + (S - diag(alpha, 1)) ⊗ (I - Π), where S switches the phase and Π
    # draws the visible state afresh. Those two projections are orthogonal.
    flip, gap = np.array([[0.0, 1.0], [1.0, 0.0]]), (1 - jnp.asarray(alpha)) / 2
    switched = -jnp.expm1(-2 * switching * time) / 2 * (flip - jnp.eye(2))
    middle, radius = switching + 1 - gap, jnp.sqrt(switching**2 + gap**2 + 1e-300)
    slow, fast = (jnp.expm1(-(middle + sign * radius) * time) for sign in (-1, 1))
    axis = (switching * flip + gap * np.diag([1.0, -1.0])) / radius
    unchanged = (slow + fast) / 2 * jnp.eye(2) + (slow - fast) / 2 * axis
    afresh = jnp.broadcast_to(visible, (2, 2))
    moves = sum(
        phases[..., :, None, :, None] * states[:, None]
        for phases, states in [(switched, afresh), (unchanged, jnp.eye(2) - afresh)]
    )
    transitions = jnp.maximum(jnp.eye(4) + jnp.reshape(moves, (*changes.shape, 4, 4)), 0)
    return Process(transitions, jnp.tile(visible, 2) / 2, np.array([False, True] * 2))


def pseudo_dollo(deaths: Times, gain_ratio: ArrayLike, root_present: ArrayLike) -> Process:
    """A trait is not yet gained, then present, then lost for good, after Bouckaert and Robbeets.

    Lineages may gain it in parallel, at `gain_ratio` times the rate at which they lose it.
    """
    gains = gain_ratio * deaths
    least = jnp.where(gains < deaths, gains, deaths)
    gap = gains + deaths - 2 * least
    spread = jnp.where(gap < 1e-8, 1 - gap / 2, -jnp.expm1(-gap) / jnp.maximum(gap, 1e-8))
    gained = gains * jnp.exp(-least) * spread
    rows = [
        [jnp.exp(-gains), gained, jnp.maximum(-jnp.expm1(-gains) - gained, 0)],
        [0 * deaths, jnp.exp(-deaths), -jnp.expm1(-deaths)],
        [0 * deaths, 0 * deaths, 0 * deaths + 1],
    ]
    transitions = jnp.stack([jnp.stack(row, axis=-1) for row in rows], axis=-2)
    return Process(transitions, jnp.append(_both(root_present), 0), np.array([False, True, False]))


def gamma_paces(shape: ArrayLike, categories: int) -> Float[Array, " categories"]:
    """The medians of equally likely slices of a gamma distribution, scaled to a mean of 1."""
    place = _place(jnp.log(shape))
    terms = [jnp.ones(()), place]
    for _ in range(len(_log_medians(categories)) - 2):
        terms.append(2 * place * terms[-1] - terms[-2])
    paces = jnp.exp(jnp.stack(terms) @ _log_medians(categories))
    return paces / paces.mean()


@cache
def _log_medians(categories: int) -> Float[np.ndarray, "terms categories"]:
    """Chebyshev series in the log shape, since JAX has no gamma quantile."""
    places = np.polynomial.chebyshev.chebpts1(40)
    shapes = LEAST_SHAPE * (MOST_SHAPE / LEAST_SHAPE) ** ((places[:, None] + 1) / 2)
    medians = gammaincinv(shapes, (np.arange(categories) + 0.5) / categories)
    return np.polynomial.chebyshev.chebfit(places, np.log(medians / shapes), len(places) - 1)


def _place(log_shape: Array) -> Array:
    """From -1 to 1. Outside that, the series means nothing."""
    place = 2 * (log_shape - np.log(LEAST_SHAPE)) / np.log(MOST_SHAPE / LEAST_SHAPE) - 1
    return jnp.where(jnp.abs(place) < 1 + 1e-9, place, jnp.nan)


def _both(chance: ArrayLike) -> Float[Array, " 2"]:
    return jnp.stack([1 - jnp.asarray(chance), chance])
