"""Priors and bounds on which a plain score gives a wrong number, and gives no sign of it."""

from functools import partial

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest

from ppl_lang.data import Calibration
from ppl_lang.distributions import UniformRootAge, sample_tree
from ppl_lang.inference import Point, Target
from ppl_lang.influence import derivatives
from ppl_lang.influence.batches import at_draws, standard_error
from ppl_lang.influence.dates import tied_bounds
from ppl_lang.influence.knobs import Knobs
from ppl_lang.influence.quantities import quantity
from ppl_lang.influence.what_if import _smoothed, what_if
from ppl_lang.trees import Constraints, Topology, Tree

DRAWS = 32 * 250
ANCIENT = Calibration("A", ("A",), 3000.0, 3000.0)
PAIR = Calibration("pair", ("A", "B"))


def prior(*calibrations):
    return UniformRootAge(Constraints("ABC", calibrations), 6000.0)


def posterior(model, leaf, pair, root, fixed=None, **values):
    ages = np.stack(np.broadcast_arrays(leaf, 0.0, 0.0, pair, root), axis=1)
    topology = Topology.from_children(np.array([[0, 1], [3, 2]]))
    topologies = jax.tree.map(lambda x: np.broadcast_to(x, (DRAWS, *x.shape)), topology)
    target, points = Target(model, fixed), Point(Tree(topologies, ages), values)
    first = jax.tree.map(lambda x: x[0], points)
    root_age = quantity("root_age", target, first, False, True)
    return target, Knobs(target, points, dated=True), points, root_age


@pytest.fixture
def uniforms():
    return np.random.default_rng(0).random((2, DRAWS))


def test_a_root_that_is_uniform_down_to_a_language_s_age(uniforms):
    """Its mean is (3000 + 6000) / 2, and a bound of a fixed age has half the slope of that age."""
    root = 3000 + 3000 * uniforms[0]
    target, knobs, points, f = posterior(
        lambda: sample_tree("tree", prior(ANCIENT, PAIR)),
        *(3000.0, 3000 + (root - 3000) * uniforms[1], root),
    )
    values = at_draws(partial(f.at, target), points)
    estimates, _ = derivatives.by_knob(target, knobs, points, f, values)
    assert [each.name for each in knobs.listed] == ["A.min", "A.max", "max_root_age"]
    assert np.all(
        np.abs(estimates.mean(axis=0) - [0.25, 0.25, 0.5]) < 4 * standard_error(estimates)
    )
    assert standard_error(estimates).max() < 0.04


def test_a_fixed_clade_moves_but_cannot_be_widened(uniforms):
    fixed = Calibration("pair", ("A", "B"), 3000.0, 3000.0)
    given = posterior(lambda: sample_tree("tree", prior(fixed)), 0, 3000, 3000 + 3000 * uniforms[0])
    assert not what_if(*given, {"pair.max": 4000.0})["trusted"]
    moved = what_if(*given, {"pair.min": 4000.0, "pair.max": 4000.0})
    assert abs(moved["mean"] - 5000) < 4 * moved["error"]


def test_numbers_that_the_draws_cannot_follow_are_left_out(uniforms):
    def model():
        sample_tree("tree", prior(PAIR))
        numpyro.sample("count", dist.DiscreteUniform(0, 3))
        logs = dist.Uniform(0.5, 1.0)
        top = numpyro.sample(
            "top", dist.TransformedDistribution(logs, dist.transforms.ExpTransform())
        )
        numpyro.sample("below", dist.Uniform(0.0, top))
        numpyro.sample("off", dist.Uniform(0.0, 1.0))
        numpyro.sample("both", dist.MultivariateNormal(np.zeros(2), np.eye(2)))

    values = {
        "count": np.ones(DRAWS, int),
        "top": np.exp(0.5 + uniforms[1] / 2),
        "both": uniforms.T,
    }
    root, fixed = 6000 * uniforms[0], {"below": 0.3, "off": 0.0}
    target, knobs, points, f = posterior(model, 0, root / 2, root, fixed, **values)
    assert knobs.left_out == ["count.low", "count.high", "top.low", "top.high", "below", "off"]
    assert "both.loc[1]" in [each.name for each in knobs.listed]
    assert np.isfinite(derivatives.by_knob(target, knobs, points, f, root)[0]).all()


def test_tied_bounds_are_named():
    root = Calibration("root", tuple("ABC"), 4000.0, 6000.0)
    assert tied_bounds(prior(ANCIENT, root)) == ["max_root_age", "root.max"]
    assert not tied_bounds(prior(ANCIENT))


@pytest.mark.parametrize(("largest", "trusted"), [(0.06, True), (9.0, False)])
def test_weights_of_a_few_values_are_trusted_unless_one_stands_out(largest, trusted):
    logs = np.repeat([-np.inf, -0.09, 0.0, largest], [1900, 300, 1799, 1])
    assert _smoothed(np.ones(len(logs)), logs).trusted == trusted
