"""What one edge does to one character.

h is a homoplastic state and n any other. Every field broadcasts to edges × characters.
"""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp
from jax import Array


class Quintets(NamedTuple):
    """The chance of each state at the bottom of an edge, given the state at its top."""

    hh: Any
    hn: Any
    nh: Any
    nn: Any  # the same state
    nn_new: Any  # a state that is new
    # With several homoplastic states, the part of `hh` in which the state is drawn afresh.
    h_redrawn: Any = 0.0

    def over(self, share: Array) -> Self:
        """Quintets say nothing of a part of an edge, so they cannot be used with contacts."""
        return self


class Changes(NamedTuple):
    """Quintets from a process: each edge has a number of events with mean `length * rate`.

    An event takes n to h with chance `to_homoplastic`, and to a new state otherwise. It takes h to
    a new state with chance `from_homoplastic`.

    With a `shape`, that mean is itself gamma, afresh for every edge and character: there is no
    common mechanism. The likelihood is linear in each quintet, so using their means is exact.
    """

    length: Any
    rate: Any
    to_homoplastic: Any
    from_homoplastic: Any
    shape: Any = None

    def over(self, share: Array) -> Quintets:
        """The quintets of this share of an edge. At any shape, pieces compose to the whole."""

        def no_event(speed: Any) -> Array:
            mean = speed * self.rate * self.length
            if self.shape is None:
                return jnp.exp(-share * mean)
            return jnp.exp(-share * self.shape * jnp.log1p(mean / self.shape))

        speed = self.to_homoplastic + self.from_homoplastic
        mixed = 1 - no_event(speed)
        nh, hn = (
            chance / jnp.where(speed > 0, speed, 1.0) * mixed
            for chance in (self.to_homoplastic, self.from_homoplastic)
        )
        nn = no_event(1.0)
        redrawn = 1 - hn - no_event(self.from_homoplastic)
        return Quintets(1 - hn, hn, nh, nn, jnp.maximum(1 - nn - nh, 0), jnp.maximum(redrawn, 0))
