"""Tiles and shared sweeps, against pruning in logarithms with one pattern a lane."""

import jax
import numpy as np
import pytest
from scipy.special import logsumexp

from ppl_lang.data import MISSING
from ppl_lang.distributions import markov_patterns, processes
from ppl_lang.trees.layout import wide
from ppl_lang.trees.random_trees import random_topology


def plain(children, process, cells):
    transitions, root = np.log(process.transitions), np.log(process.root)
    fits = (cells[..., None] == process.shows) | (cells[..., None] == MISSING)
    below = list(np.where(fits, 0.0, -np.inf)[:, :, None])
    for pair in np.asarray(children):
        below.append(sum(logsumexp(transitions[v] + below[v][:, :, None], axis=-1) for v in pair))
    return logsumexp(below[-1] + root, axis=(1, 2)) - np.log(transitions.shape[1])


# With 400 languages and a frequency of 0.9, even a column of zeros underflows unless it is boosted.
@pytest.mark.parametrize(
    ("count", "frequency", "longest", "is_wide"), [(30, 0.1, 0.5, True), (400, 0.9, 9.0, False)]
)
def test_values_and_slopes(count, frequency, longest, is_wide, monkeypatch):
    rng, topology = np.random.default_rng(0), random_topology(jax.random.key(0), count, True)
    lone = np.arange(count)[:, None] == rng.integers(count, size=40)
    cells = rng.permutation(np.hstack([lone, rng.random((count, 150)) < 0.3]), axis=1) * 1
    unknown = (rng.random((count, 3)) < 0.1)[:, rng.integers(3, size=190)]
    cells = np.where(unknown, MISSING, cells).astype(np.int8)
    times, weights = rng.uniform(0.01, longest, (topology.root, 2)), rng.random(190)
    calls, original = [], markov_patterns._with_one_present
    monkeypatch.setattr(
        markov_patterns, "_with_one_present", lambda *a: calls.append(a) or original(*a)
    )

    def process(step):
        moved = times * (1 + step * np.cos(np.arange(times.size)).reshape(times.shape))
        return processes.covarion(moved, frequency + step / 10, 0.3, 0.5)

    def total(step):
        each = markov_patterns.log_patterns(topology, process(step), cells)
        return each @ weights, each

    with wide(is_wide):
        slope, each = jax.jit(jax.grad(total, has_aux=True))(0.0)
    low, middle, high = (plain(topology.children, process(x), cells) for x in (-1e-5, 0.0, 1e-5))
    assert calls
    assert (middle.min() < -745) == (count == 400)
    np.testing.assert_allclose(each, middle, rtol=1e-11)
    np.testing.assert_allclose(slope, (high - low) @ weights / 2e-5, rtol=1e-6)
