"""What every Metropolis-Hastings kernel shares.

A proposal is a pure function of a vector of uniform numbers, `noise`, so that a step draws its
random numbers in one call. It may be as clever as it likes: acceptance uses the model's density.
"""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from ppl_lang.inference.target import Point
from ppl_lang.trees.layout import wide


class Proposal(NamedTuple):
    point: Point
    log_ratio: Float[Array, ""]  # log q(back) - log q(forth), plus the log Jacobian


class Reports(NamedTuple):
    """How a kernel's latest proposals fared, for tuning. A slot of -1 is empty."""

    slots: Int[Array, " reported"]
    chances: Float[Array, " reported"]

    @classmethod
    def empty(cls, room: int = 0) -> Self:
        return cls(jnp.full(512 + room, -1), jnp.zeros(512 + room))

    def add(self, index: Array, slot: Array, chance: Array) -> "Reports":
        index %= len(self.slots)
        return Reports(self.slots.at[index].set(slot), self.chances.at[index].set(chance))


def stay(point: Point) -> Proposal:
    """A kernel's first step, from a density of zero: it evaluates the point that it starts at.

    The density is then compiled once for the kernel, not twice.
    """
    return Proposal(point, jnp.zeros(()))


def acceptance(log_ratio: Array) -> Float[Array, ""]:
    return jnp.where(jnp.isnan(log_ratio), 0.0, jnp.exp(jnp.minimum(log_ratio, 0.0)))


def accept_or_reject[State](uniform: Array, log_ratio: Array, new: State, old: State) -> State:
    accepted = uniform < acceptance(log_ratio)
    return jax.tree.map(lambda first, second: jnp.where(accepted, first, second), new, old)


def pick(weights: Float[Array, " options"], uniform: Array) -> Int[Array, ""]:
    """An index, with chance in proportion to its weight. It is 0 if all the weights are."""
    if wide.value:
        # A parallel sum's rounding could otherwise leave a sliver to an option of no weight.
        running = jnp.where(weights == 0, 0.0, jnp.cumsum(weights))
        return jnp.argmax(running >= (1 - uniform) * running.max()).astype(jnp.int32)
    running = jax.lax.scan(lambda total, weight: (total + weight,) * 2, jnp.zeros(()), weights)[1]
    return jnp.sum(running < (1 - uniform) * running[-1], dtype=jnp.int32)


def kind_of(step: Array, counts: Int[Array, " kinds"]) -> Int[Array, ""]:
    """Step 0 is of kind 0. Then come `counts[0]` steps of kind 1, `counts[1]` of kind 2, …"""
    return (step > 0) + jnp.sum(step > jnp.cumsum(counts))
