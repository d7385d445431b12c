"""Each kind of move leaves the posterior as it is, and does not once a term is taken out.

Independent draws from the oracle each take a few steps, and no statistic's mean may change.
"""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from oracles.exact_posterior import States

from ppl_lang.inference import Point
from ppl_lang.inference.adaptation import Adaptation
from ppl_lang.inference.catastrophe_kernel import catastrophe_kernel
from ppl_lang.inference.iteration import with_histories
from ppl_lang.inference.nuts_kernel import nuts_kernel
from ppl_lang.inference.regrafting import NOISE, regraft, shared_out
from ppl_lang.inference.tree_kernel import tree_kernel
from ppl_lang.trees import Topology, Tree

from .families import SIX, relaxed, target_and_guide
from .mutants import mutated, without
from .scores import THRESHOLD, paired_scores, statistics, thinned

POINTS, DRAWS = 30_000, 60_000
# For each move: its kernel, the steps of each kind, and the terms of its acceptance ratio.
MOVES = {
    "interchange": ("tree", [8, 0, 0, 0, 0], ["clade choice", "stretch"]),
    "regraft": (
        "tree",
        [0, 24, 0, 0, 0],
        [
            "clade choice",
            "edge choice",
            "age width",
            "age distance",
            "shared catastrophes",
            "fair rounding",
            "first stage",
        ],
    ),
    "squeeze": ("tree", [0, 0, 0, 0, 8], ["squeezed ages", "scaled rates"]),
    "rescale": ("tree", [0, 0, 0, 8, 0], ["age coordinates", "scaled rates"]),
    "birth or death": (
        "catastrophes",
        [8, 0, 0],
        ["places", "catastrophe_rate", "catastrophe_strength"],
    ),
    "lattice": ("catastrophes", [0, 8, 0], ["lattice"]),
    "flip": (
        "catastrophes",
        [0, 0, 12],
        ["flip chances", "catastrophe_rate", "catastrophe_strength"],
    ),
    "all tree moves": ("tree", [2, 2, 0, 2, 2], []),
    "all catastrophe moves": ("catastrophes", [2, 2, 2], []),
    "given histories": ("histories", [1, 1, 2], ["histories"]),
    "nuts": ("nuts", [0, 0, 0], ["age coordinates", "site coordinates"]),
}


def point_of(state):
    topology = Topology.from_children(state.parents.argsort().reshape(-1, 2))
    return Point(Tree(topology, state.ages), state.values)


@pytest.fixture(scope="module")
def exact_draws():
    rng, topologies = np.random.default_rng(0), SIX.topologies()
    weighed = SIX.weigh_at_random(topologies, POINTS, rng)
    states, weights = thinned(weighed, DRAWS / len(topologies) / POINTS, rng)
    return states, weights / weights.min()


@pytest.fixture(scope="module")
def uneven_tuning():
    """Tables far from even, so that a term which should cancel them cannot hide."""
    rng, tuning = np.random.default_rng(1), Adaptation(len(SIX.languages)).tuning()
    weights = rng.lognormal(0, 1.5, tuning.tree.weights.shape)
    variances = rng.lognormal(-1, 0.7, tuning.nuts.variances.shape)
    return tuning._replace(
        tree=tuning.tree._replace(weights=weights),
        catastrophes=tuning.catastrophes._replace(eagerness=0.3),
        nuts=tuning.nuts._replace(step_size=0.5, variances=variances),
    )


@pytest.fixture(scope="module")
def advance(exact_draws, uneven_tuning):
    target, guide = target_and_guide(SIX, relaxed)
    kernels = {
        "tree": lambda key, point, *rest: tree_kernel(target, guide, key, point, *rest),
        "catastrophes": lambda key, point, *rest: catastrophe_kernel(
            target, guide, target.memo(point), key, point, *rest
        ),
        "histories": lambda key, point, _, tuning: with_histories(
            target, guide, key, point, tuning
        ),
        "nuts": lambda key, point, *rest: nuts_kernel(
            target, target.memo(point), key, point, *rest
        ),
    }

    @jax.jit(static_argnums=0)
    def run(kernel, removed, tuning, keys, states):
        def one(pair):
            tree, values = kernels[kernel](pair[0], point_of(pair[1]), 1.0, tuning)[0]
            return States(tree.topology.parents, tree.ages, values)

        with mutated(removed):
            return jax.lax.map(one, (keys, states))

    def advance(kernel, counts, term=None):
        states, tuning = exact_draws[0], getattr(uneven_tuning, kernel, uneven_tuning)
        if kernel == "histories":
            tuning = tuning._replace(
                catastrophes=tuning.catastrophes._replace(counts=np.array(counts))
            )
        elif kernel != "nuts":
            tuning = tuning._replace(counts=np.array(counts))
        keys = jax.random.split(jax.random.key(2), len(states.ages))
        return jax.device_get(run(kernel, without(term), tuning, keys, states))

    return advance


@pytest.fixture(scope="module")
def scores(exact_draws, advance):
    before, weights = statistics(SIX, exact_draws[0]), exact_draws[1]

    def scores(move, term=None):
        after = statistics(SIX, advance(*MOVES[move][:2], term))
        assert np.mean(after["catastrophes by length"] != before["catastrophes by length"]) > 0.1
        return paired_scores(before, after, weights)

    return scores


@pytest.mark.parametrize("move", MOVES)
def test_a_move_keeps_the_posterior(scores, move):
    assert scores(move).worst < THRESHOLD


@pytest.mark.parametrize(("move", "term"), [(m, term) for m in MOVES for term in MOVES[m][2]])
def test_a_move_fails_without_a_term(scores, move, term):
    assert scores(move, term).worst > THRESHOLD


@pytest.mark.parametrize(
    "counts", [[1, 0, 0, 0, 0], [0, 1, 0, 0, 0]], ids=["interchange", "regraft"]
)
def test_leaves_keep_their_values_and_no_value_is_lost(exact_draws, advance, counts):
    old, new = exact_draws[0].values["pace"], advance("tree", counts).values["pace"]
    leaves = len(SIX.languages)
    assert (old != new).any()
    np.testing.assert_array_equal(np.sort(old), np.sort(new))
    np.testing.assert_array_equal(old[:, :leaves], new[:, :leaves])


@pytest.mark.parametrize("counts", [(2, 1, 4), (10, 11, 10), (20, 20, 0), (0, 20, 20), (1, 0, 40)])
def test_sharing_out_catastrophes_has_a_way_back_however_many_there_are(counts):
    share = jax.vmap(shared_out, (None, None, None, None, 0))
    uniforms, counts = (np.arange(20_000) + 0.5) / 20_000, jnp.array(counts, float)
    new, ratios = share(counts, jnp.array([0, 1, 2]), 0.45, 0.6, uniforms)
    middle = len(uniforms) // 2
    back, _ = share(new[middle], jnp.array([0, 2, 1]), 0.6, 0.45, uniforms)
    chances = [np.all(x == y, axis=1).mean() for x, y in [(back, counts), (new, new[middle])]]
    assert chances[0] / chances[1] == pytest.approx(np.exp(ratios[middle]), rel=1e-3)


def test_catastrophes_of_no_strength_make_up_for_no_years(exact_draws):
    target, guide = target_and_guide(SIX, relaxed)
    point = point_of(jax.tree.map(lambda x: jnp.asarray(x[0]), exact_draws[0]))
    point.values["catastrophe_strength"] = jnp.zeros(())
    moved = jax.jit(lambda: regraft(target, guide, point, jnp.int32(4), jnp.full(NOISE, 0.5)))()
    assert moved[0].point.values["catastrophes"].sum() == point.values["catastrophes"].sum()


def test_no_move_can_reach_an_infinite_likelihood(exact_draws):
    """The chance of being registered underflows long before the death rate's prior ends."""
    target, _ = target_and_guide(SIX, relaxed)
    point = point_of(jax.tree.map(lambda x: jnp.asarray(x[0]), exact_draws[0]))

    @jax.jit
    def likelihood(rate):
        return target.density(point._replace(values=point.values | {"death_rate": rate}))[1]

    assert all(likelihood(rate) < 0 for rate in np.geomspace(1e-7, 100, 28))
