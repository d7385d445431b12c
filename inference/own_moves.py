"""Moves that come with a user's model."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax

from ppl_lang.inference.metropolis import Proposal, accept_or_reject
from ppl_lang.inference.target import Point, Target


class Move(NamedTuple):
    """A Metropolis-Hastings move, which is tried `steps` times in every iteration.

    `propose(key, point)` gives a `Proposal`, and the model's density accepts or rejects it. The
    discrete `sites` that it names are left to it, so they may have any number of values.
    """

    propose: Callable[[Array, Point], Proposal]
    sites: Sequence[str] = ()
    steps: int = 1


def with_moves[Model: Callable[..., Any]](*moves: Move) -> Callable[[Model], Model]:
    """A decorator that gives a model these moves, beside those of the sampler."""

    def decorate(model: Model) -> Model:
        model.moves = moves  # type: ignore[attr-defined]
        return model

    return decorate


def own_kernel(target: Target, move: Move, key: Array, point: Point, heat: Array) -> Point:
    def step(old: tuple[Point, Array], key: Array) -> tuple[tuple[Point, Array], None]:
        key, test = jax.random.split(key)
        proposal = move.propose(key, old[0])
        moved = jax.tree.map(lambda x, like: jnp.asarray(x, like.dtype), proposal.point, old[0])
        new = moved, target.density(moved).tempered(heat)
        log_ratio = new[1] - old[1] + proposal.log_ratio
        return accept_or_reject(jax.random.uniform(test), log_ratio, new, old), None

    start = point, target.density(point).tempered(heat)
    return lax.scan(step, start, jax.random.split(key, move.steps))[0][0]
