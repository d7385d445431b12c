"""What the likelihoods of binary traits share: registration, missing cells and simulation."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Int

from ppl_lang.data import MISSING, Traits
from ppl_lang.distributions.likelihood import Likelihood, retried
from ppl_lang.trees import Tree


def times_log(count: ArrayLike, chance: Array) -> Array:
    """With 0 · log 0 = 0, in the gradient too."""
    return jnp.log(jnp.where(jnp.greater(count, 0), chance, 1.0)) * count


class BinaryLikelihood(Likelihood):
    """Independent traits, each conditioned on `min_present` languages showing it.

    `observed_fraction` (ξ) is each language's chance of showing a cell. Without it, `?` is summed
    over with no model of why it is missing.
    """

    pytree_data_fields: tuple[str, ...] = ("observed_fraction",)

    def __init__(
        self, tree: Tree, observed_fraction: ArrayLike | None, like: Traits | None
    ) -> None:
        self.observed_fraction: Any = observed_fraction
        super().__init__(tree, like)

    def evolve(
        self, keys: Array, meanings: Int[Array | np.ndarray, " traits"]
    ) -> Bool[Array, "languages traits"]:
        """Who has each of some new traits, registered or not. One key is for their origins."""
        raise NotImplementedError

    def ancestral(self, value: Traits, node: Int[Array, ""]) -> Float[Array, " traits"]:
        """The chance that an inner node has each trait, given the data."""
        raise NotImplementedError

    def simulate(self, key: Array, like: Traits) -> Int[Array, "languages traits"]:
        def draw(keys: Array) -> Array:
            shown = self.shown_cells(keys[2], like)
            held = self.evolve(keys[:2], like.meaning_numbers)
            return jnp.where(shown, held, MISSING).astype(jnp.int8)

        return retried(key, draw, lambda cells: (cells == 1).sum(0) >= max(like.min_present, 1))

    def shown_cells(self, key: Array, like: Traits) -> Bool[Array, "languages traits"]:
        return jax.random.bernoulli(key, self.shown()[:, None], like.shape)

    def shown(self) -> Float[Array, " languages"]:
        fraction = 1.0 if self.observed_fraction is None else self.observed_fraction
        return jnp.broadcast_to(fraction, (self.tree.topology.languages,))

    def log_shown(self, value: Traits) -> Float[Array, ""]:
        """The log probability that just these cells are known."""
        known = (value.cells != MISSING).sum(axis=1)
        return self._log_shown(known, value.shape[1] - known)

    def log_shown_by_trait(self, value: Traits) -> Float[Array, " traits"]:
        known = value.cells.T != MISSING
        return self._log_shown(known, ~known)

    def _log_shown(self, known: np.ndarray, missing: np.ndarray) -> Array:
        if self.observed_fraction is None:
            return jnp.zeros(known.shape[:-1])
        return (times_log(known, self.shown()) + times_log(missing, 1 - self.shown())).sum(axis=-1)


def checked_min_present(min_present: int) -> int:
    if min_present < 1:
        raise ValueError("Observe registered traits, such as traits.registered(min_present=2).")
    return min_present
