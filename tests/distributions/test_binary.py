"""Every binary likelihood against a sum over histories: values, ancestors and draws."""

from dataclasses import replace
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from oracles.enumerated_traits import by_pattern, dollo_histories, markov_histories
from scipy import stats

from ppl_lang.data import MISSING, Traits
from ppl_lang.distributions import MarkovTraits, StochasticDollo, gamma_paces, processes
from ppl_lang.trees import Topology, Tree

CHILDREN, PARENTS = np.array([[0, 2], [4, 3], [1, 5]]), np.array([4, 6, 4, 5, 5, 6])
TREE = Tree(Topology.from_children(CHILDREN), jnp.zeros(7))
RNG = np.random.default_rng(0)
TIMES, SHOWN = RNG.uniform(0.05, 0.6, (6, 2)), RNG.uniform(0.6, 0.9, 4)
EVERY = Traits.of("ABCD", np.array(list(product([MISSING, 0, 1], repeat=4))).T)


def generator(rates, root=None, shows=None):
    """With `root`, it is scaled to one visible change in unit time."""
    rates = np.array(rates, float)
    if root is not None:
        rates /= root @ (rates * np.not_equal.outer(shows, shows)).sum(axis=1)
    return rates - np.diag(rates.sum(axis=1))


def two_state(f):
    root, shows = np.array([1 - f, f]), [False, True]
    return generator([[0, f], [1 - f, 0]], root, shows), root, shows


def covarion(f, a, s):
    root, shows = np.array([1 - f, f, 1 - f, f]) / 2, [False, True] * 2
    rates = [[0, a * f, s, 0], [a * (1 - f), 0, 0, s], [s, 0, 0, f], [0, s, 1 - f, 0]]
    return generator(rates, root, shows), root, shows


def pseudo_dollo(ratio, present):
    rates = [[0, ratio, 0], [0, 0, 1], [0, 0, 0]]
    return generator(rates), np.array([1 - present, present, 0]), [False, True, False]


CASES = {
    "dollo": None,
    "ctmc": (two_state, [0.3]),
    "covarion": (covarion, [0.3, 0.2, 0.7]),
    "pseudo-dollo": (pseudo_dollo, [0.4, 0.3]),
    "pseudo-dollo with equal rates": (pseudo_dollo, [1.0, 0.3]),
}


def likelihood(case, times=TIMES, parameters=None, **options):
    if case == "dollo":
        return StochasticDollo(TREE, log_survival=-times[:, 0], **options)
    plain, usual = CASES[case]
    process = getattr(processes, plain.__name__)(
        times, *usual if parameters is None else parameters
    )
    return MarkovTraits(TREE, process, **options)


def histories(case, times=TIMES):
    if case == "dollo":
        return dollo_histories(PARENTS, np.exp(-times[:, 0]))
    rates, root, shows = CASES[case][0](*CASES[case][1])
    return markov_histories(PARENTS, rates, root, times, shows)


@pytest.mark.parametrize(("case", "least"), list(zip(CASES, [2, 3, 2, 1, 2], strict=True)))
def test_values_ancestors_and_draws(case, least):
    data, known = EVERY.registered(least), histories(case)
    joint = by_pattern(known, data.cells, SHOWN)
    expected = joint.sum(axis=1) / joint.sum()
    like = Traits.of("ABCD", np.ones((4, 40_000)), least)

    @jax.jit
    def found():
        traits = likelihood(case, observed_fraction=SHOWN, like=like)
        ancestors = jax.lax.map(lambda node: traits.ancestral(data, node), jnp.arange(4, 7))
        draws = traits.sample(jax.random.key(0))
        return traits.per_character(data), traits.log_prob(data), ancestors, draws

    each, total, ancestors, draws = found()
    np.testing.assert_allclose(np.exp(each), expected, rtol=1e-10)
    np.testing.assert_allclose(total, np.log(expected).sum(), rtol=1e-12)
    exact = joint @ known[0][:, 4:] / joint.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(ancestors.T, exact, atol=1e-12)
    seen = (np.asarray(draws)[:, :, None] == data.cells[:, None]).all(axis=0).sum(axis=0)
    assert stats.chisquare(seen, 40_000 * expected).pvalue > 1e-4


def test_a_process_may_say_what_shows_with_integers():
    process, data = processes.two_state(TIMES, 0.3), EVERY.registered(2)
    numbered = process._replace(shows=np.array([0, 1]))
    assert MarkovTraits(TREE, numbered).log_prob(data) == MarkovTraits(TREE, process).log_prob(data)


def test_ascertainment_by_meaning_conditions_on_the_missing_cells():
    data = EVERY.registered(2)
    joint = by_pattern(histories("covarion"), data.cells, np.full(4, 0.5)).sum(axis=1)
    same = ((data.cells < 0)[:, :, None] == (data.cells < 0)[:, None]).all(axis=0)
    traits = likelihood("covarion", by_meaning=True)
    each, total = jax.jit(lambda: (traits.per_character(data), traits.log_prob(data)))()
    np.testing.assert_allclose(np.exp(each), joint / (same @ joint), rtol=1e-10)
    np.testing.assert_allclose(total, each.sum(), rtol=1e-12)


def test_each_meaning_has_its_own_survival():
    once = EVERY.registered(2)
    count = once.shape[1]
    data = replace(
        Traits.of("ABCD", np.repeat(once.cells, 2, axis=1), 2), meanings=("a", "b") * count
    )
    joints = [by_pattern(histories("dollo", TIMES[:, [k]]), once.cells, SHOWN) for k in (0, 1)]
    expected = np.ravel([each.sum(axis=1) / each.sum() for each in joints], order="F")

    def traits(times):
        return StochasticDollo(TREE, log_survival=-times, observed_fraction=SHOWN)

    each = jax.jit(lambda times: traits(times).per_character(data))
    total, slope = jax.jit(jax.value_and_grad(lambda times: traits(times).log_prob(data)))(TIMES)
    np.testing.assert_allclose(np.exp(each(TIMES)), expected, rtol=1e-10)
    np.testing.assert_allclose(total, np.log(expected).sum(), rtol=1e-12)
    steps = 1e-6 * np.eye(12).reshape(12, 6, 2)
    differences = [(each(TIMES + step) - each(TIMES - step)).sum() / 2e-6 for step in steps]
    np.testing.assert_allclose(slope.ravel(), differences, rtol=1e-6, atol=1e-7)

    like = replace(Traits.of("ABCD", np.ones((4, 40_000)), 2), meanings=("a", "b") * 20_000)
    draws = np.asarray(jax.jit(lambda key: traits(TIMES).simulate(key, like))(jax.random.key(0)))
    for k in (0, 1):
        seen = (draws[:, k::2, None] == once.cells[:, None]).all(axis=0).sum(axis=0)
        assert stats.chisquare(seen, 20_000 * expected[k::2]).pvalue > 1e-4


@pytest.mark.parametrize("case", ["covarion", "pseudo-dollo with equal rates"])
def test_gradients(case):
    data, point = EVERY.registered(2), np.concatenate([TIMES[:, 0], SHOWN, [0.8], CASES[case][1]])

    @jax.jit
    @jax.value_and_grad
    def log_prob(point):
        times = point[:6, None] * gamma_paces(point[10], 3)
        return likelihood(case, times, point[11:], observed_fraction=point[6:10]).log_prob(data)

    steps = 1e-6 * np.eye(len(point))
    differences = [(log_prob(point + step)[0] - log_prob(point - step)[0]) / 2e-6 for step in steps]
    np.testing.assert_allclose(log_prob(point)[1], differences, rtol=1e-6, atol=1e-5)


def test_gamma_paces_are_scaled_medians():
    shapes = np.geomspace(processes.LEAST_SHAPE, processes.MOST_SHAPE, 37)
    medians = stats.gamma.ppf((np.arange(4) + 0.5) / 4, shapes[:, None])
    found = jax.jit(jax.vmap(lambda shape: gamma_paces(shape, 4)))(shapes)
    np.testing.assert_allclose(found, medians / medians.mean(axis=1, keepdims=True), rtol=1e-9)


def test_two_thousand_languages_do_not_underflow():
    """On very long edges the languages are independent."""
    count = 2048
    topology = Topology.from_children(np.arange(2 * count - 2).reshape(-1, 2))
    data = Traits.of(map(str, range(count)), (np.arange(count) % 2)[:, None], 1)

    def log_prob(frequency):
        process = processes.two_state(jnp.full((topology.root, 2), 50.0), frequency)
        return MarkovTraits(Tree(topology, None), process).log_prob(data)

    value, slope = jax.jit(jax.value_and_grad(log_prob))(0.1)
    assert value == pytest.approx(count / 2 * np.log(0.09), rel=1e-12)
    assert slope == pytest.approx(count / 2 * (1 / 0.1 - 1 / 0.9), rel=1e-9)
