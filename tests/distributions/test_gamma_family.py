"""Our gamma, beta and Dirichlet densities against SciPy's."""

import jax
import numpy as np
import pytest
from scipy import stats

from ppl_lang.distributions import Beta, Dirichlet, Gamma

SHARES = np.array([0.1, 0.3, 0.6])
# Each family as a function of one concentration: ours, and SciPy's.
FAMILIES = {
    "gamma": (lambda x: Gamma(x, 5.0), lambda x: stats.gamma(x, scale=0.2)),
    "beta": (lambda x: Beta(x, 19.0), lambda x: stats.beta(x, 19.0)),
    "dirichlet": (lambda x: Dirichlet(x * SHARES), lambda x: stats.dirichlet(x * SHARES)),
}


@pytest.mark.parametrize("family", FAMILIES)
def test_a_constant_concentration_compiles_no_log_gamma(family):
    ours, exact = FAMILIES[family]

    def log_prob(value):
        return ours(1.5).log_prob(value)

    np.testing.assert_allclose(jax.jit(log_prob)(SHARES), exact(1.5).logpdf(SHARES), rtol=1e-12)
    assert "lgamma" not in str(jax.make_jaxpr(log_prob)(SHARES))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_traced_concentration_has_its_slope(family):
    ours, exact = FAMILIES[family]
    value, slope = jax.jit(jax.value_and_grad(lambda x: ours(x).log_prob(SHARES).sum()))(1.5)
    below, at, above = (np.sum(exact(1.5 + step).logpdf(SHARES)) for step in (-1e-6, 0, 1e-6))
    assert value == pytest.approx(at, rel=1e-12)
    assert slope == pytest.approx((above - below) / 2e-6, rel=1e-6)
