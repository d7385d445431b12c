"""Characters that no tree explains."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int
from scipy.special import comb, gammaln, perm

from ppl_lang.data import Characters


class Partitions(NamedTuple):
    """All that Ewens's formula needs of each character."""

    known: Int[Array, " characters"]
    states: Float[Array, " characters"]
    log_constant: Float[Array, " characters"]
    languages: Int[Array, " languages"]  # 0, 1, 2, …


class Outliers(NamedTuple):
    """With chance `weight`, a character divides its languages by Ewens's law, with no tree.

    The larger the `concentration`, the more states an outlier has.
    """

    weight: Any
    concentration: Any

    def log_joint(self, tally: Partitions) -> Float[Array, " characters"]:
        rising = jnp.append(0.0, jnp.cumsum(jnp.log(self.concentration + tally.languages)))
        ewens = tally.states * jnp.log(self.concentration) - rising[tally.known]
        return jnp.log(self.weight) + ewens + tally.log_constant


def declared_labels(data: Characters) -> Int[np.ndarray, " characters"]:
    """How many homoplastic states are declared. "None" says that the one there is went unseen."""
    return np.array([0 if known is None else max(len(known), 1) for known in data.homoplastic])


def tally_partitions(
    data: Characters,
    sharers: Int[Array, "languages characters"],
    changed: Bool[np.ndarray, " characters"],
) -> Partitions:
    """Where the homoplastic states are declared, the data also say which they are.

    An outlier then takes, with equal chance, any way of giving those labels to its states or to
    none. One that is known to have `changed` gives its label to some state.
    """
    sizes = np.arange(len(sharers) + 1)
    shares = np.append(0.0, 1 / sizes[1:])
    states = jnp.asarray(shares)[sharers].sum(axis=0).round()
    log_orders = jnp.asarray(gammaln(np.maximum(sizes, 1)) * shares)[sharers].sum(axis=0)

    declared = declared_labels(data)
    labels = np.arange(declared.max() + 1)
    ways = comb(labels[:, None], labels) @ perm(sizes, labels[:, None])
    labellings = jnp.asarray(ways)[declared, states.astype(int)] - (changed & (declared > 0))
    return Partitions(
        (sharers > 0).sum(axis=0), states, log_orders - jnp.log(labellings), jnp.asarray(sizes[:-1])
    )
