"""NumPyro's gamma, beta and Dirichlet distributions, in a form that is quicker to compile.

JAX expands each log-gamma into a thousand operations, even that of a constant, and the sampler
evaluates the density in many places. These take a constant's log-gamma while the model is traced.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import gammaln, xlog1py, xlogy
from numpyro import distributions
from numpyro.distributions.util import validate_sample
from scipy import special


class Gamma(distributions.Gamma):
    @validate_sample
    def log_prob(self, value: Array) -> Array:
        shape, rate = self.concentration, self.rate
        log_mass = _log_gamma(shape) - shape * jnp.log(rate)
        return (shape - 1) * jnp.log(value) - rate * value - log_mass


class Beta(distributions.Beta):
    @validate_sample
    def log_prob(self, value: Array) -> Array:
        a, b = self.concentration1, self.concentration0
        log_mass = _log_gamma(a) + _log_gamma(b) - _log_gamma(a + b)
        return xlogy(a - 1.0, value) + xlog1py(b - 1.0, -value) - log_mass


class Dirichlet(distributions.Dirichlet):
    @validate_sample
    def log_prob(self, value: Array) -> Array:
        counts = self.concentration
        log_mass = _log_gamma(counts).sum(axis=-1) - _log_gamma(counts.sum(axis=-1))
        return jnp.sum((counts - 1) * jnp.log(value), axis=-1) - log_mass


def _log_gamma(x: Any) -> Any:
    return gammaln(x) if isinstance(x, jax.core.Tracer) else special.gammaln(x)
