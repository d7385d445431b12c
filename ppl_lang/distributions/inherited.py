"""The prior on which state of a polymorphic cell is the inherited one."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float, Int
from numpyro.distributions import Distribution, constraints

from ppl_lang.data import Characters
from ppl_lang.distributions.lanes import lay_out


class InheritedStates(Distribution):
    """For each polymorphic cell, which of its states came down the tree. All are as likely.

    The sampler updates the characters side by side, so only `Homoplasy` may depend on the value.
    """

    support = constraints.dependent(is_discrete=True, event_dim=1)
    pytree_aux_fields = ("data",)

    def __init__(self, data: Characters) -> None:
        self.data = data
        super().__init__(event_shape=lay_out(data).polymorphic.sizes.shape)

    def log_prob(self, value: Int[Array, " cells"]) -> Float[Array, ""]:
        return -jnp.asarray(np.log(lay_out(self.data).polymorphic.sizes).sum())

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        sizes = lay_out(self.data).polymorphic.sizes
        return 1.0 * jax.random.randint(key, self.shape(sample_shape), 0, sizes)
