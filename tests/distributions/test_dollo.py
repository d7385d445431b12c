"""The sparse likelihood against dense pruning, finite differences and its own simulator."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from oracles.dense_dollo import dense_log_likelihood
from scipy import stats

from ppl_lang.data import MISSING, Traits
from ppl_lang.distributions import StochasticDollo
from ppl_lang.distributions.catastrophes import log_poisson
from ppl_lang.trees import Constraints, Topology, Tree
from ppl_lang.trees.construction import random_children


def as_traits(cells, min_present):
    names = tuple(map(str, range(len(cells))))
    return Traits(names, np.asarray(cells, np.int8), ("",) * cells.shape[1]).registered(min_present)


def random_tree(languages, rng):
    children = random_children(Constraints([str(k) for k in range(languages)]), np.inf, rng)
    return Tree(Topology.from_children(children), jnp.zeros(2 * languages - 1))


@pytest.mark.parametrize(
    ("languages", "traits", "patterns", "min_present", "modelled"),
    [
        (2, 10, 3, 1, True),
        (3, 40, 1, 2, False),
        (9, 700, 1, 1, False),
        (12, 300, 4, 3, True),
        (15, 90, 90, 1, True),
        (20, 500, 30, 6, True),
    ],
)
def test_value_and_gradient(languages, traits, patterns, min_present, modelled):
    rng = np.random.default_rng([languages, traits])
    tree = random_tree(languages, rng)
    cells = (rng.random((languages, traits)) < rng.random(traits) ** 2).astype(np.int8)
    hidden = rng.random((languages, patterns)) < 0.25
    cells[hidden[:, rng.zipf(1.5, traits) % patterns]] = MISSING
    data = as_traits(cells, min_present)
    point = np.append(rng.uniform(0.3, 0.99, 2 * languages - 2), rng.uniform(0.5, 0.95, languages))

    def split(point):
        return point[:-languages], point[-languages:] if modelled else None

    def dollo(point):
        return StochasticDollo(tree, split(point)[0], observed_fraction=split(point)[1])

    def dense(point):
        return dense_log_likelihood(data.cells, tree.topology.children, *split(point), min_present)

    sparse = jax.jit(jax.value_and_grad(lambda point: dollo(point).log_prob(data)))
    value, gradient = sparse(point)
    expected, expected_gradient = jax.jit(jax.value_and_grad(dense))(point)
    np.testing.assert_allclose(value, expected, rtol=1e-12)
    np.testing.assert_allclose(gradient, expected_gradient, rtol=1e-9, atol=1e-9)
    each = jax.jit(lambda point: dollo(point).per_character(data))(point)
    np.testing.assert_allclose(each.sum(), expected, rtol=1e-12)
    steps = 1e-6 * np.eye(len(point))
    differences = [(sparse(point + step)[0] - sparse(point - step)[0]) / 2e-6 for step in steps]
    np.testing.assert_allclose(gradient, differences, rtol=1e-6, atol=1e-5)


def test_a_thousand_languages_do_not_underflow():
    """On a star-like tree a pattern's probability has a closed form, far below the least float."""
    count, s = 1000, 0.05
    tree = random_tree(count, np.random.default_rng(0))
    cells = (np.arange(count) % 2)[:, None]
    log_survival = np.where(np.arange(2 * count - 2) < count, np.log(s), -1e-18)

    def log_likelihood(log_survival):
        return StochasticDollo(tree, log_survival=log_survival).log_prob(as_traits(cells, 1))

    value, gradient = jax.jit(jax.value_and_grad(log_likelihood))(log_survival)
    mass = count * (1 - s) + 1 - (1 - s) ** count
    expected = count / 2 * np.log(s * (1 - s)) - np.log(mass)
    assert expected < -1500
    assert value == pytest.approx(expected, rel=1e-12)
    assert np.isfinite(gradient).all()


@pytest.mark.parametrize("min_present", [1, 2])
def test_patterns_sum_to_one_and_match_the_simulator(min_present):
    rng = np.random.default_rng(min_present)
    dollo = StochasticDollo(
        random_tree(4, rng), rng.uniform(0.4, 0.9, 6), observed_fraction=rng.uniform(0.6, 0.9, 4)
    )
    every = as_traits(np.array(list(itertools.product([MISSING, 0, 1], repeat=4))).T, min_present)
    chances = np.exp(jax.jit(lambda: dollo.per_character(every))())
    assert chances.sum() == pytest.approx(1, abs=1e-12)

    cells = np.asarray(
        dollo.simulate(jax.random.key(0), as_traits(np.ones((4, 50_000)), min_present))
    )
    seen = (cells[:, :, None] == every.cells[:, None, :]).all(axis=0).sum(axis=0)
    assert stats.chisquare(seen, 50_000 * chances).pvalue > 1e-3


def test_the_catastrophe_density_is_poisson():
    counts, means = np.array([-1, 0, 1, 5, 127, 128, 129, 4000])[:, None], np.array([1e-4, 2, 300])
    np.testing.assert_allclose(
        log_poisson(counts, means), stats.poisson.logpmf(counts, means), atol=1e-10
    )
