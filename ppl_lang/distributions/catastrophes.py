"""The number of catastrophes on an edge."""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float
from numpyro.distributions import Poisson
from scipy.special import gammaln

_LOG_FACTORIALS = gammaln(np.arange(1, 129))


class Catastrophes(Poisson):
    """A Poisson count for each edge, with mean `rate`, that the catastrophe kernels move.

    The sampler holds the counts as floats and takes the likelihood's slope in them, so this
    density is flat between whole numbers.
    """

    def log_prob(self, value: Float[Array, " edges"]) -> Float[Array, " edges"]:
        return log_poisson(jnp.asarray(value).astype(jnp.int32), self.rate)


def log_poisson(count: Array, mean: Array) -> Array:
    """Much cheaper than with `gammaln`. Past the table, Stirling's series is good to 1e-13."""
    large = jnp.maximum(count, len(_LOG_FACTORIALS)).astype(float)
    series = (large + 0.5) * jnp.log(large) - large + 0.5 * np.log(2 * np.pi)
    series += (1 / 12 - 1 / (360 * large**2)) / large
    listed = jnp.take(_LOG_FACTORIALS, count, mode="clip")
    log_factorial = jnp.where(count < len(_LOG_FACTORIALS), listed, series)
    density = count * jnp.log(jnp.where(count > 0, mean, 1.0)) - mean - log_factorial
    return jnp.where(count >= 0, density, -jnp.inf)
