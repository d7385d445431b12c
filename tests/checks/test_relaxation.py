"""Relaxing a calibration leaves the prior as it was wherever the calibration holds."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from ppl_lang.data import Calibration
from ppl_lang.data.ancestors import with_ancestors
from ppl_lang.distributions import BirthDeath, UniformRootAge
from ppl_lang.trees import Constraints, Topology, Tree
from ppl_lang.trees.construction import random_children
from ppl_lang.trees.relaxation import relaxed_places

LANGUAGES, OLDEST = tuple("ABCDEFGH"), 9000.0
SOFT = "normal(2500, 300)"


def clade(taxa, *ages, **more):
    return Calibration(taxa, tuple(taxa), *ages, **more)


HARD = [clade("AB", 500, 900), clade("G", 800, 1200)]
DENSE = [clade("AB", density="normal(700, 100)"), clade("G", 800, 1200)]
# The first of each is relaxed.
CASES = {
    "clade": [clade("ABCDE", 2000, 3000), *HARD],
    "only cap": [clade("ABCDE", 2000, 3000)],
    "leaf and its parent": [clade("H", 1000, 1500, 2000, 4000), *HARD],
    "fixed clade": [clade("ABCD", 2500, 2500), *HARD],
    "fixed leaf": [clade("H", 1500, 1500), *HARD],
    "root": [clade("ABCDEFGH", 5000, 6000), *HARD],
    "only density": [clade("ABCD", density=SOFT), *HARD],
    "cap among densities": [clade("CDEF", 1000, 2000, 2500, 4000), *DENSE],
    "minimum among densities": [clade("ABCD", 3000), *DENSE],
    "ancestor": with_ancestors([clade("A", 1000, 1500)], LANGUAGES, ["A=B,C,D"])[::-1],
}


def random_trees(prior, count):
    rng, table = np.random.default_rng(0), prior.calibrations
    children = np.array([random_children(table, OLDEST, rng) for _ in range(count)])
    noise = 2 * rng.normal(size=(count, len(table.undated_leaves) + len(LANGUAGES) - 1))
    return children, noise


def tree_of(prior, children, noise):
    topology = Topology.from_children(children)
    return Tree(topology, prior.coordinates(topology).to_ages(noise))


def relaxed_ages(table, tree):
    return tree.ages[table.nodes(tree.topology, table.place(tree.topology), *relaxed_places(table))]


def flat(table):
    return UniformRootAge(table, OLDEST)


def fossilised(table):
    return BirthDeath(table, 5e-4, 0.4, 0.8, 0.3, OLDEST)


@pytest.mark.parametrize(
    ("case", "prior_of"), [*((case, flat) for case in CASES), ("fixed leaf", fossilised)]
)
def test_the_relaxed_prior_is_the_stated_one_where_that_holds(case, prior_of):
    table = Constraints(LANGUAGES, CASES[case])
    stated, relaxed = prior_of(table), prior_of(table.relaxing(CASES[case][0]))

    def logs(pair):
        inside, anywhere = tree_of(stated, *pair[0]), tree_of(relaxed, *pair[1])
        both = jax.lax.map(relaxed.log_prob, jnp.stack([inside.pack(), anywhere.pack()]))
        ages = [relaxed_ages(relaxed.calibrations, tree)[0] for tree in (inside, anywhere)]
        return stated.log_prob(inside.pack()), *both, *ages

    trees = random_trees(stated, 60), random_trees(relaxed, 60)
    before, after, anywhere, age, free_age = jax.jit(partial(jax.lax.map, logs))(trees)
    if CASES[case][0].density:
        after += stats.norm(2500, 300).logpdf(age)
    assert np.isfinite(before).all()
    np.testing.assert_allclose(after, before, rtol=0, atol=1e-9)
    assert np.isfinite(anywhere).all()
    assert free_age.min() < age.min() or free_age.max() > age.max()


def test_beyond_its_bounds_a_relaxed_clade_is_not_pushed_older():
    """On a fixed tree the three ages below ABCDE have the volume t³/3!, which is divided out."""
    calibration = clade("ABCDE", 2000, 3000)
    prior = flat(Constraints(LANGUAGES, [calibration]).relaxing(calibration))
    topology = Topology.from_children([[0, 1], [8, 2], [9, 3], [10, 4], [5, 6], [12, 7], [11, 13]])

    def log_marginal(age):
        inner = jnp.append(age * jnp.array([0.2, 0.4, 0.6, 1.0]), jnp.array([100, 200, 8000]))
        return prior.log_prob(Tree(topology, jnp.pad(inner, (8, 0))).pack()) + 3 * jnp.log(age)

    logs = jax.lax.map(log_marginal, jnp.array([500.0, 2000, 2500, 3000, 7000]))
    expected = 3 * np.log([2000, 2000, 2500, 3000, 3000])
    np.testing.assert_allclose(logs - logs[0], expected - expected[0], atol=1e-9)
