"""The base of every distribution of characters on a tree."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int
from numpyro.distributions import Distribution, constraints

from ppl_lang.data import MISSING
from ppl_lang.trees import Tree

_MOST_TRIES = 100_000


class Likelihood(Distribution):
    """It is observed as `Traits` or `Characters`, and drawn as an array of their cells.

    The number and kinds of the characters are not random, so `sample` needs data to be `like`.
    """

    support = constraints.dependent
    gradient_is_dear = False  # it costs several values, so the topology is worth more steps
    pytree_data_fields: tuple[str, ...] = ("tree",)
    pytree_aux_fields: tuple[str, ...] = ("like",)

    def __init__(self, tree: Tree, like: Any) -> None:
        self.tree, self.like = tree, like
        super().__init__()

    def per_character(self, value: Any) -> Float[Array, " characters"]:
        """The log probability of each character. They add up to `log_prob`."""
        raise NotImplementedError

    def simulate(self, key: Array, like: Any) -> Int[Array, "languages characters"]:
        """New cells, for characters of the same kinds as these."""
        raise NotImplementedError

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        if self.like is None or sample_shape:
            raise ValueError(f"Give {type(self).__name__} like=data, and no sample_shape.")
        return self.simulate(key, self.like)


def retried(
    key: Array, draw: Callable[[Array], Array], passes: Callable[[Array], Array]
) -> Int[Array, "rows characters"]:
    """Draw each column, from three keys, until it passes. One that never does is all missing."""

    def attempt(carry: tuple[Array, Array, Array, Array]) -> tuple[Array, Array, Array, Array]:
        key, cells, passed, tries = carry
        keys = jax.random.split(key, 4)
        fresh = draw(keys[1:])
        return (
            keys[0],
            jnp.where(~passed & passes(fresh), fresh, cells),
            passed | passes(fresh),
            tries + 1,
        )

    like = jax.eval_shape(draw, jax.random.split(key, 3))
    start = key, jnp.full_like(like, MISSING), jnp.zeros(like.shape[1], bool), jnp.array(0)
    return lax.while_loop(lambda x: ~x[2].all() & (x[3] < _MOST_TRIES), attempt, start)[1]
