"""Histories are drawn from their exact distribution, given the patterns."""

from contextlib import nullcontext
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import pytest
from scipy import stats

from ppl_lang.data import MISSING, Traits
from ppl_lang.distributions import Catastrophes, StochasticDollo, UniformRootAge, sample_tree
from ppl_lang.distributions.dollo_histories import _binomial
from ppl_lang.inference import Target
from ppl_lang.trees import Constraints, Tree
from ppl_lang.trees.layout import wide
from ppl_lang.trees.random_trees import random_topology


def test_binomial_draws_are_the_quantiles_of_their_uniforms():
    rng = np.random.default_rng(0)
    trials, uniforms = rng.choice([0, 1, 3, 40, 1000], 500), rng.random((1, 500))
    chances = rng.choice([0, 1e-9, 0.2, 0.5, 0.7, 1], 500)
    rarer = stats.binom.ppf(uniforms[0], trials, np.minimum(chances, 1 - chances))
    expected = np.where(chances > 0.5, trials - rarer, rarer)
    np.testing.assert_array_equal(_binomial(trials.astype(np.int32), chances, uniforms), expected)


def test_thousands_of_trials_do_not_underflow():
    uniforms = np.random.default_rng(0).random((3, 4_000))
    draws = _binomial(np.full(4_000, 2_500, np.int32), np.full(4_000, 0.5), uniforms)
    assert abs(draws.mean() - 1_250) < 5 * 25 / 4_000**0.5
    assert draws.std() == pytest.approx(25, rel=0.06)


@pytest.mark.parametrize(("least", "is_wide"), [(1, False), (2, True)])
def test_the_mean_ratio_given_histories_is_the_ratio_of_likelihoods(least, is_wide):
    """That ratio is the histories' generating function, so it fixes their distribution."""
    rng, tree = np.random.default_rng(0), Tree(random_topology(jax.random.key(0), 7, True), None)
    cells = rng.choice([MISSING, 0, 1], (7, 24), p=[0.3, 0.4, 0.3])
    data = Traits.of("ABCDEFG", cells).registered(least)
    logs = -rng.uniform(0.2, 1.5, 12)
    others = logs * np.exp(np.vstack([0.3 * np.eye(12), rng.normal(0, 0.1, (8, 12))]))

    def traits(logs):
        return StochasticDollo(tree, log_survival=logs, observed_fraction=0.7)

    def ratios(key):
        histories = traits(logs).draw_histories(key, data)
        joint = jax.vmap(lambda x: traits(x).log_prob_with(histories, data))
        return jnp.exp(joint(others) - joint(logs[None]))

    with wide(is_wide):
        drawn = jax.jit(partial(jax.lax.map, ratios))(jax.random.split(jax.random.key(1), 20_000))
    marginal = jax.jit(jax.vmap(lambda x: traits(x).log_prob(data)))(np.vstack([logs, others]))
    errors = stats.sem(drawn) + 1e-12
    assert np.all(errors < 0.02 * drawn.mean(axis=0))
    assert np.all(np.abs(drawn.mean(axis=0) - np.exp(marginal[1:] - marginal[0])) < 4.5 * errors)


class Sharper(StochasticDollo):
    def log_prob(self, value):
        return 2 * super().log_prob(value)


@pytest.mark.parametrize(
    ("kind", "scale", "expected"),
    [(StochasticDollo, None, True), (Sharper, None, False), (StochasticDollo, 0.5, False)],
)
def test_histories_serve_only_the_plain_likelihood(kind, scale, expected):
    data = Traits.of("ABC", np.array([[1], [1], [0]]), 2)

    def model():
        tree = sample_tree("tree", UniformRootAge(Constraints("ABC")))
        with tree.edges():
            counts = numpyro.sample("catastrophes", Catastrophes(1e-4 * tree.lengths))
        with numpyro.handlers.scale(scale=scale) if scale else nullcontext():
            numpyro.sample("traits", kind(tree, log_survival=-0.1 - counts), obs=data)

    assert Target(model).has_histories == expected
