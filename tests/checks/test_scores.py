"""What `compare` scores is a probability of the cells, and `predict` draws from the same law."""

from collections import Counter
from functools import partial
from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy import stats
from scipy.special import logsumexp

from ppl_lang.analysis.cell_scores import cell_scores
from ppl_lang.checks.comparable import Observed, difference
from ppl_lang.checks.replicates import registered_like, replicator
from ppl_lang.checks.unit_scores import unit_scores
from ppl_lang.data import MISSING, Characters, Traits
from ppl_lang.data.characters import Character
from ppl_lang.distributions import (
    Changes,
    Homoplasy,
    MarkovTraits,
    StochasticDollo,
    UniformRootAge,
    meaning_plate,
    processes,
    sample_tree,
)
from ppl_lang.inference import Point, Target
from ppl_lang.trees import Constraints, Topology, Tree

LANGUAGES = tuple("ABCD")
TREE = Tree(
    Topology.from_children([[0, 1], [4, 2], [5, 3]]), jnp.array([0, 0, 0, 0, 900.0, 2000, 3000])
)
LOG_SURVIVAL = -3e-4 * TREE.lengths
SHOWN = jnp.array([0.9, 0.3, 0.6, 1.0])


def traits(columns, meanings):
    labels = tuple(map(str, range(len(columns))))
    return Traits(LANGUAGES, np.array(columns, np.int8).T, labels, tuple(meanings), 2)


# Every pattern that can be registered: in one meaning with all cells known, in another without B.
WHOLE = [x for x in product([0, 1], repeat=4) if sum(x) > 1]
PARTIAL = [(a, MISSING, c, d) for a, c, d in product([0, 1], repeat=3) if a + c + d > 1]
EVERY = traits(WHOLE + PARTIAL, "w" * len(WHOLE) + "p" * len(PARTIAL))
LIKELIHOODS = {
    "dollo": lambda: StochasticDollo(TREE, log_survival=LOG_SURVIVAL, observed_fraction=SHOWN),
    "meaning rates": lambda: StochasticDollo(
        TREE, log_survival=LOG_SURVIVAL[:, None] * jnp.array([0.5, 3.0]), observed_fraction=SHOWN
    ),
    "ctmc": lambda: MarkovTraits(
        TREE, processes.two_state(-LOG_SURVIVAL[:, None], jnp.array(0.2)), observed_fraction=SHOWN
    ),
}


@pytest.mark.parametrize("name", LIKELIHOODS)
def test_scores_are_the_law_of_the_replicates(name):
    make, count = LIKELIHOODS[name], 4000
    chances = np.exp(np.asarray(jax.jit(lambda: cell_scores(make(), EVERY))()))
    np.testing.assert_allclose(np.bincount(EVERY.meaning_numbers, chances), 1, atol=1e-12)

    evolve = jax.jit(lambda seed, x: make().evolve(jax.random.split(jax.random.key(seed)), x))
    like = traits(WHOLE[:1] * count + PARTIAL[:1] * count, "w" * count + "p" * count)
    drawn = Counter(map(tuple, registered_like(like, evolve, np.random.default_rng(0)).T.tolist()))
    counts = [drawn[pattern] for pattern in WHOLE + PARTIAL]
    assert stats.chisquare(counts, count * chances, ddof=1).pvalue > 0.001


def test_multistate_replicates_lack_the_cells_that_are_missing_or_polymorphic():
    cells = [("a",), (), ("a", "b"), ("b",)]
    data = Characters.build(LANGUAGES, [Character(str(k), "lexical", cells) for k in range(2000)])

    def model():
        tree = sample_tree("tree", UniformRootAge(Constraints(LANGUAGES)))
        process = Changes(tree.lengths[:, None], 1e-4, 0.0, 1.0, None)
        numpyro.sample("characters", Homoplasy(tree, process, 0.0), obs=data)

    observed, replicate = replicator(Target(model), "characters")
    drawn = replicate(Point(TREE, {}), np.random.default_rng(0))
    for each in observed, drawn:
        assert each.shown.sum(axis=1).tolist() == [2000, 0, 0, 2000]
    shared = np.sum(drawn.shown[0] & drawn.shown[3])
    assert stats.binomtest(shared, 2000, np.exp(-6000 * 1e-4)).pvalue > 0.001


def paced(prior, pace_of, data, calibrations):
    tree = sample_tree("tree", UniformRootAge(calibrations))
    with meaning_plate(data):
        pace = pace_of(numpyro.sample("pace", prior))
    log_survival = -3e-4 * tree.lengths[:, None] * pace
    numpyro.sample("traits", StochasticDollo(tree, log_survival=log_survival), obs=data)


def scores_of(prior, pace_of, paces):
    target = Target(partial(paced, prior, pace_of, EVERY, Constraints(LANGUAGES)))
    trees = jax.tree.map(lambda x: np.repeat(np.asarray(x)[None], len(paces), 0), TREE)
    return unit_scores(target, "traits", Point(trees, {"pace": np.array(paces)}))


@jax.jit
def at_pace(pace):
    scores = cell_scores(StochasticDollo(TREE, log_survival=pace * LOG_SURVIVAL), EVERY)
    return jnp.zeros(2).at[EVERY.meaning_numbers].add(scores)


def test_a_meaning_s_own_parameter_is_integrated_against_its_prior():
    paces = stats.lognorm(0.5).ppf((np.arange(5000) + 0.5) / 5000)
    plain = logsumexp([np.asarray(at_pace(pace)) for pace in paces], axis=0) - np.log(len(paces))
    result = scores_of(dist.LogNormal(0.0, 0.5), lambda x: x, [[1.0, 0.6], [2.5, 1.6]])
    assert result.integrated == ["pace"]
    np.testing.assert_allclose(result.logs, [plain, plain], atol=0.01)

    result = scores_of(dist.Bernoulli(0.25), lambda fast: 1.0 + 2 * fast, [[0, 1]])
    plain = np.logaddexp(np.log(0.75) + at_pace(1.0), np.log(0.25) + at_pace(3.0))
    np.testing.assert_allclose(result.logs, [plain], atol=1e-9)


def test_a_parameter_that_ties_meanings_together_is_left_alone():
    result = scores_of(dist.LogNormal(0.0, 0.5), lambda x: x / x.mean(), [[1.0, 3.0], [2.0, 2.0]])
    assert not result.integrated
    assert "cannot be integrated" in result.warnings[0]
    np.testing.assert_allclose(result.logs[1], at_pace(1.0))


def test_what_makes_data_incomparable():
    def against(data, how="model"):
        return difference(
            [Observed(EVERY, {"missing": "model"})], [Observed(data, {"missing": how})]
        )

    assert against(EVERY.select([2, 0, 3, 1])) is None
    assert "language(s) D" in against(EVERY.select([0, 1, 2]))
    assert "min_present is 2 against 3" in against(EVERY.registered(3))
    assert "--missing absent" in against(EVERY.missing_as_absent())
    assert "in the cells" in against(traits(WHOLE[::-1] + PARTIAL, EVERY.meanings))
    assert "different meanings" in against(traits(WHOLE + PARTIAL, "w" * EVERY.shape[1]))
    assert "missing is model against ignore" in against(EVERY, "ignore")
    states = Characters.build(LANGUAGES, [Character("x", "lexical", [("a",)] * 4)])
    assert "binary data and the other multistate" in against(states)
