"""Gibbs updates and a user's move, in a model whose posterior is known."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy import stats

from ppl_lang.distributions import UniformRootAge, sample_tree
from ppl_lang.inference import Guide, Move, Proposal, Target
from ppl_lang.inference.chain import Chain
from ppl_lang.inference.iteration import iterate
from ppl_lang.inference.start import start_points
from ppl_lang.trees import Constraints

from .scores import THRESHOLD

WEIGHTS, CENTRES = np.array([0.5, 0.2, 0.3]), np.array([-1.0, 0.0, 1.5])


def model():
    """An edge is marked with a chance that is its clade's share of the languages."""
    tree = sample_tree("tree", UniformRootAge(Constraints("ABCDE"), 5000))
    with tree.edges():
        numpyro.sample("marked", dist.Bernoulli(tree.topology.clade_sizes()[:-1] / 5))
    kind = numpyro.sample("kind", dist.Categorical(WEIGHTS))
    numpyro.sample("seen", dist.Normal(jnp.asarray(CENTRES)[kind]), obs=1.0)
    numpyro.sample("count", dist.Poisson(2.0))


def upwards(is_corrected, key, point):
    up = jax.random.bernoulli(key, 0.7)
    values = point.values | {"count": point.values["count"] + 2 * up - 1}
    return Proposal(point._replace(values=values), is_corrected * (2 * up - 1) * np.log(3 / 7))


@pytest.fixture(scope="module")
def scores():
    guide = Guide(np.ones((5, 1), np.int8))

    def target(is_corrected):
        return Target(model, moves=[Move(partial(upwards, is_corrected), ["count"], steps=2)])

    step = jax.jit(lambda is_corrected, *args: iterate(target(is_corrected), guide, *args))

    def scores(is_corrected):
        rng = np.random.default_rng(0)
        chain = Chain(partial(step, is_corrected), *start_points(target(1.0), [rng]), rng)
        chain.warm_up(lambda: False)
        chain.sample(4000, 1, lambda: False)
        draws = {name: np.array([draw[name] for draw in chain.draws]) for name in chain.draws[0]}
        sizes = np.tile(np.arange(9) < 5, (4000, 1)).astype(int)
        for node in range(8):
            sizes[np.arange(4000), draws["parents"][:, node]] += sizes[:, node]
        kinds = WEIGHTS * stats.norm.pdf(1, CENTRES)
        errors = {f"kind {k}": (draws["kind"] == k) - kinds[k] / kinds.sum() for k in range(3)}
        errors |= {"count": draws["count"] - 2, "none": (draws["count"] == 0) - np.exp(-2)}
        errors["root"] = draws["root_age"] - 2500
        # Of the 105 topologies, 45 have two cherries and 60 have one.
        errors["cherries"] = (sizes == 2).sum(axis=1) - 150 / 105
        for size in range(1, 5):
            errors[f"size {size}"] = ((sizes[:, :-1] == size) * (draws["marked"] - size / 5)).sum(1)
        batches = {name: each.reshape(80, -1).mean(axis=1) for name, each in errors.items()}
        return {name: abs(each.mean() / stats.sem(each)) for name, each in batches.items()}

    return scores


def test_discrete_sites_are_sampled_exactly(scores):
    assert max(scores(1.0).values()) < THRESHOLD


def test_a_move_fails_without_its_hastings_term(scores):
    assert scores(0.0)["count"] > THRESHOLD
