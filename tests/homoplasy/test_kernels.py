"""Each move leaves the posterior with contacts as it is, and does not once a term is taken out.

Independent draws from the oracle each take a few steps, and no statistic's mean may change. This
folder makes fewer than 2,500 comparisons too, so the Dollo model's threshold serves.
"""

import jax
import numpy as np
import pytest

from ppl_lang.inference.adaptation import Adaptation
from ppl_lang.inference.contact_kernel import contact_kernel
from ppl_lang.inference.nuts_kernel import nuts_kernel
from ppl_lang.inference.polymorphism_kernel import polymorphism_kernel
from ppl_lang.inference.tree_kernel import tree_kernel

from ..inference.scores import THRESHOLD, paired_scores
from .mutants import mutated, without
from .small_family import TREES, exact_draws, point_of, state_of, statistics, take, target_and_guide

BATCH = 2_000
# For each move: its kernel, the steps of each kind, what it must change, and its terms.
MOVES = {
    "replace": (
        "contacts",
        [8, 0, 0],
        "contact ends",
        [
            "place weights",
            "anchor choice",
            "removal chance",
            "places within reach",
            "outcome chances",
        ],
    ),
    "slide": ("contacts", [0, 4, 0], "depth", ["even anchors"]),
    "restrengthen": ("contacts", [0, 0, 4], "log strength 1", ["scaled strengths"]),
    "all contact moves": ("contacts", [1, 1, 1], "depth", []),
    "interchange": ("tree", [8, 0, 0, 0, 0], "length", []),
    "regraft": ("tree", [0, 8, 0, 0, 0], "length", ["cut lengths"]),
    "reroot": (
        "tree",
        [0, 0, 32, 0, 0],
        "length",
        ["cut lengths", "path ages", "clade choice", "first stage"],
    ),
    "rescale": ("tree", [0, 0, 0, 8, 0], "root", ["scaled lengths", "scaled rates", "pair years"]),
    "nuts": ("nuts", None, "root", ["age coordinates", "site coordinates", "pair years"]),
    "inherit": ("polymorphism", None, "cell 2 inherits 0", ["likelihood"]),
    "report": ("report", None, "1 has outcome 1", ["outcome chances"]),
}


@pytest.fixture(scope="module")
def uneven_tuning():
    """Tables far from even, so that a term which should cancel them cannot hide."""
    rng, tuning = np.random.default_rng(1), Adaptation(len(TREES.languages)).tuning()
    tree, contacts, nuts = tuning.tree, tuning.contacts, tuning.nuts
    return {
        "tree": tree._replace(weights=rng.lognormal(0, 1.5, tree.weights.shape)),
        "contacts": contacts._replace(weights=rng.lognormal(0, 1.0, contacts.weights.shape)),
        "nuts": nuts._replace(
            step_size=0.5, variances=rng.lognormal(-1, 0.7, nuts.variances.shape)
        ),
        "polymorphism": (1.0, np.array(5)),
        "report": None,
    }


@pytest.fixture(scope="module")
def scores(uneven_tuning):
    target, guide = target_and_guide()
    kernels = {
        "tree": lambda key, x, tuning: tree_kernel(target, guide, key, x, 1.0, tuning)[0],
        "contacts": lambda key, x, tuning: contact_kernel(target, guide, key, x, 1.0, tuning)[0],
        "nuts": lambda key, x, tuning: nuts_kernel(target, target.memo(x), key, x, 1.0, tuning)[0],
        "polymorphism": lambda key, x, tuning: polymorphism_kernel(target, key, x, *tuning),
        "report": lambda key, x, _: target.report(key, x, target.memo(x))[0],
    }

    @jax.jit(static_argnums=0)
    def run(kernel, removed, tuning, keys, states):
        def one(pair):
            return state_of(target, kernels[kernel](pair[0], point_of(target, pair[1]), tuning))

        with mutated(removed):
            return jax.lax.map(one, (keys, states))

    def scores(move, term=None):
        """A mutant stops at the first batch that shows its fault beyond doubt."""
        (kernel, counts, moved, _), (states, weights) = MOVES[move], exact_draws("posterior")
        tuning, batches = uneven_tuning[kernel], []
        if counts:
            tuning = tuning._replace(counts=np.array(counts))
        if term == "likelihood":
            # The proposal is symmetric, so all that can be wrong is the power of the likelihood.
            tuning = 0.2, *tuning[1:]
        for end in range(BATCH, len(weights) + 1, BATCH):
            keys = jax.random.split(jax.random.key(end), BATCH)
            batch = take(states, slice(end - BATCH, end))
            batches.append(jax.device_get(run(kernel, without(term), tuning, keys, batch)))
            before = statistics(take(states, slice(end)))
            after = statistics(jax.tree.map(lambda *parts: np.concatenate(parts), *batches))
            assert np.mean(~np.isclose(after[moved], before[moved], rtol=1e-9)) > 0.1
            found = paired_scores(before, after, weights[:end])
            if term and found.worst > 1.5 * THRESHOLD:
                break
        return found

    return scores


@pytest.mark.parametrize("move", MOVES)
def test_a_move_keeps_the_posterior(scores, move):
    assert scores(move).worst < THRESHOLD


@pytest.mark.parametrize(("move", "term"), [(m, term) for m in MOVES for term in MOVES[m][3]])
def test_a_move_fails_without_a_term(scores, move, term):
    assert scores(move, term).worst > THRESHOLD
