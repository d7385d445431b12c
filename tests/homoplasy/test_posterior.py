"""The whole sampler, warm-up included, against independent draws from the oracle."""

from functools import partial
from itertools import product

import jax
import numpy as np
import pytest
from scipy import stats

from ppl_lang.distributions.contacts import ContactPlaces
from ppl_lang.inference.chain import Chain
from ppl_lang.inference.iteration import iterate
from ppl_lang.inference.start import start_points
from ppl_lang.trees import Topology, Tree

from ..inference.scores import THRESHOLD, Scores
from .mutants import mutated, without
from .small_family import FOUR, exact_draws, state_of, statistics, target_and_guide

BATCHES, DRAWS, MUTANT_DRAWS = 80, 6_000, 2_400


@pytest.fixture(scope="module")
def scores():
    target, guide = target_and_guide()

    @jax.jit
    def step(removed, heat, key, point, tuning):
        with mutated(removed):
            point, info = iterate(
                target, guide, key, point, tuning._replace(heat=tuning.heat * heat)
            )
        return point, info, state_of(target, point)

    def scores(law, term=None):
        """With next to no heat, the same program samples the prior on trees and contacts."""
        heat = 1.0 if law == "posterior" else 1e-12
        rng, visited, draws = np.random.default_rng(0), [], MUTANT_DRAWS if term else DRAWS

        def recorded(*args):
            point, info, state = step(without(term), heat, *args)
            visited.append(jax.device_get(state))
            return point, info

        chain = Chain(recorded, *start_points(target, [rng]), rng)
        chain.warm_up(lambda: False)
        chain.sample(draws, 1, lambda: False)
        sampled = statistics(jax.tree.map(lambda *x: np.stack(x), *visited[-draws:]))
        states, weights = exact_draws(law)
        found, average = {}, partial(np.average, weights=weights)
        for name, exact in statistics(states).items():
            mean, batches = average(exact), sampled[name].reshape(BATCHES, -1).mean(axis=1)
            # A rarer event is seen too seldom for a normal approximation.
            if average(exact != 0) > 0.01 and np.ptp(1.0 * exact):
                error = np.linalg.norm(weights * (exact - mean)) / weights.sum()
                found[name] = (batches.mean() - mean) / np.hypot(stats.sem(batches), error)
        return Scores(found)

    return scores


def test_four_languages_with_contacts_outliers_and_polymorphic_cells(scores):
    assert scores("posterior").worst < THRESHOLD


def test_four_languages_fail_without_a_term(scores):
    assert scores("posterior", "removal chance").worst > THRESHOLD


def test_contacts_leave_the_prior_on_trees_as_it_was(scores):
    """The oracle draws its trees with no thought of contacts, and then a Poisson number of them."""
    assert scores("prior").worst < THRESHOLD


def test_contacts_change_the_prior_on_trees_unless_it_is_normalised_on_each(scores):
    assert abs(scores("prior", "pair years").by_name["root"]) > THRESHOLD


@pytest.mark.parametrize(
    ("children", "ages"),
    [
        ([[0, 1], [4, 2], [5, 3]], [0, 0, 0, 0, 1, 3, 7]),
        ([[0, 1], [2, 3], [4, 5]], [0, 1.5, 0, 6, 2, 8, 9]),
    ],
)
def test_on_any_tree_the_number_of_contacts_is_a_truncated_poisson(children, ages):
    """The density is flat between the ages of nodes, so the sum over all anchors is exact."""
    tree = Tree(Topology.from_children(np.array(children)), np.array(ages, float))
    cuts = np.unique([-1, *ages, 10])
    spans = zip((cuts[1:] + cuts[:-1]) / 2, np.diff(cuts), strict=True)
    places = [(1, a, b, *span) for span, a, b in product(spans, range(4), range(4))]
    pairs = np.array(list(product([(0, 0, 0, 0, 1), *places], repeat=2)))

    def log_prob(tree, value):
        return ContactPlaces(tree, FOUR.room, FOUR.expected).log_prob(value)

    densities = np.exp(jax.jit(jax.vmap(log_prob, (None, 0)))(tree, pairs[..., :4]))
    number = pairs[..., 0].sum(axis=1).astype(int)
    chances = np.bincount(number, densities * pairs[..., 4].prod(axis=1))
    np.testing.assert_allclose(chances, FOUR.number_chances, rtol=1e-12)
