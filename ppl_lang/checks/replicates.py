"""New data from a draw of the posterior, with the same cells missing as in the real data."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import numpy as np
from jax import Array

from ppl_lang.analysis.predictive import Cells, Presence
from ppl_lang.data import MISSING, Characters, InputError, Traits
from ppl_lang.inference import Point, Target

type Replicate = Callable[[Point, np.random.Generator], Presence]

_LEAST_LANES = 1_024
_MOST_ROUNDS = 10_000


def replicator(target: Target, name: str) -> tuple[Presence, Replicate]:
    """The data of the observed site `name`, and a function that draws their like."""
    data = target.observed[name]

    def likelihood(point: Point) -> Any:
        return target.sites_at(point)[name]["fn"]

    if isinstance(data, Traits):

        @jax.jit
        def evolve(point: Point, seed: int, meanings: Array) -> Array:
            return likelihood(point).evolve(jax.random.split(jax.random.key(seed)), meanings)

        def traits(point: Point, rng: np.random.Generator) -> Presence:
            return Presence.of_traits(registered_like(data, partial(evolve, point), rng))

        return Presence.of_traits(data.cells), traits

    cells = _single_states(data)
    simulate = jax.jit(lambda point, seed: likelihood(point).simulate(jax.random.key(seed), data))

    def states(point: Point, rng: np.random.Generator) -> Presence:
        drawn = simulate(point, rng.integers(1 << 63))
        return Presence.of_states(np.where(cells == MISSING, MISSING, drawn))

    return Presence.of_states(cells), states


def registered_like(
    data: Traits, evolve: Callable[[Any, np.ndarray], Any], rng: np.random.Generator
) -> Cells:
    """Each trait is the first new one of its meaning that its own known cells would register.

    Every round shares all its lanes among the traits that still wait, so rare ones get many tries.
    """
    known, meanings = data.cells != MISSING, data.meaning_numbers
    cells, waiting = np.zeros_like(data.cells), np.arange(data.shape[1])
    for _ in range(_MOST_ROUNDS):
        lanes = np.resize(waiting, max(data.shape[1], _LEAST_LANES))
        shown = np.asarray(evolve(rng.integers(1 << 63), meanings[lanes])) & known[:, lanes]
        passed = np.flatnonzero(shown.sum(axis=0) >= data.min_present)
        done, first = np.unique(lanes[passed], return_index=True)
        cells[:, done] = shown[:, passed[first]]
        if not len(waiting := np.setdiff1d(waiting, done)):
            return np.where(known, cells, MISSING)
    raise InputError(
        f"At a draw of this run, next to no trait reaches {data.min_present} languages, so its "
        "data cannot be replicated."
    )


def _single_states(data: Characters) -> Cells:
    """A replicate has no polymorphic cells, so those count as missing."""
    return np.array([[x[0] if len(x) == 1 else MISSING for x in row] for row in data.cells]).T
