"""Keeping a recursion's numbers from underflowing, by exact powers of two that are counted."""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

_BOOST = 2.0**200
LOG_BOOST = float(np.log(_BOOST))


def boosts_for(total: Float[Array, "..."]) -> tuple[Float[Array, "..."], Int[Array, "..."]]:
    """The factor for a node whose numbers add up to `total`, and how many boosts that is.

    They are products of two children's numbers, so they may need two.
    """
    count = lax.optimization_barrier((total < 1 / _BOOST).astype(jnp.int8) + (total < _BOOST**-2))
    return jnp.where(count == 0, 1.0, jnp.where(count == 1, _BOOST, _BOOST**2)), count
