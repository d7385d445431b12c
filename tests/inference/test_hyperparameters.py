"""`--set site.argument=value`."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy import stats

from ppl_lang import InputError
from ppl_lang.distributions import Yule, sample_tree
from ppl_lang.inference import Target
from ppl_lang.inference.sites import log_prob
from ppl_lang.trees import Constraints, Topology, Tree

TREE = Tree(Topology.from_children(np.array([[0, 1], [3, 2]])), jnp.array([0, 0, 0, 1.0, 2.0]))


def model():
    tree = sample_tree("tree", Yule(Constraints("ABC"), 0.5))
    with tree.edges():
        numpyro.sample("pace", dist.Gamma(2.0, 3.0))
    numpyro.sample("level", dist.TruncatedNormal(0.0, 1.0, low=0.0))
    numpyro.sample("rate", dist.LogUniform(0.1, numpyro.param("top", 10.0)))


@pytest.mark.parametrize(
    ("given", "site", "expected"),
    [
        ({"pace.rate": 5.0}, "pace", 4 * stats.gamma(2, scale=0.2).logpdf(0.7)),
        ({"level.scale": 2.0}, "level", stats.halfnorm(scale=2).logpdf(0.7)),
        ({"rate.low": 0.5}, "rate", stats.loguniform(0.5, 10).logpdf(0.7)),
        ({"top": 2.0}, "rate", stats.loguniform(0.1, 2).logpdf(0.7)),
        ({"tree.diversification_rate": 2.0}, "tree", 2 * np.log(2) - 2 * 5),
    ],
)
def test_an_argument_is_changed(given, site, expected):
    sites = Target(model, given).trace(TREE, lambda site: jnp.full(site["fn"].shape(), 0.7))
    assert log_prob(sites[site]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"pace.rat": 1.0}, "nearest is 'pace.rate'"),
        ({"pace.rate": -1.0}, "prior of pace is no distribution"),
        ({"rate.low": 20.0}, "prior of rate is no distribution"),
        ({"pace.rate": [1.0, 2.0]}, "one number"),
    ],
)
def test_bad_arguments(given, words):
    with pytest.raises(InputError, match=words):
        Target(model, given)
