"""A discrete site of a user's that feeds what the homoplasy likelihood remembers of a topology."""

import jax
import numpy as np
import numpyro
import numpyro.distributions as dist
from scipy import special, stats

from ppl_lang.data import Character, Characters
from ppl_lang.distributions import Changes, Homoplasy, UniformRootAge, sample_tree
from ppl_lang.inference import Target, iteration
from ppl_lang.inference.adaptation import Adaptation
from ppl_lang.inference.start import start_points
from ppl_lang.trees import Constraints

DRAWS = 2_000
DATA = Characters.build("ABC", [Character("c", "lexical", [("a", "b"), ("a",), ("a",)], ())])


def model():
    tree = sample_tree("tree", UniformRootAge(Constraints("ABC"), 5000))
    kept = numpyro.sample("kept", dist.Bernoulli(0.5))
    process = Changes(0.1, 1.0, 0.0, 0.0)
    numpyro.sample("characters", Homoplasy(tree, process, 0.0, inherited=kept[None]), obs=DATA)


def test_it_is_drawn_given_the_data_and_leaves_a_memo_of_its_new_value(monkeypatch):
    """Under a memo of the old value, both values would seem as likely as under the prior."""
    monkeypatch.setattr(iteration, "tree_kernel", lambda _, __, ___, point, *rest: (point, None))
    target = Target(model)
    (start,) = start_points(target, [np.random.default_rng(0)])
    tuning = Adaptation.of(start).tuning()

    def log_density(kept):
        return target.density(start._replace(values=start.values | {"kept": kept})).tempered()

    def step(key):
        point, memo, _ = iteration.rearrange(target, None, jax.random.split(key, 8), start, tuning)
        return point.values["kept"], target.density(point, memo).tempered()

    logs = np.asarray(jax.jit(jax.vmap(log_density))(np.arange(2)))
    kept, remembered = jax.jit(jax.vmap(step))(jax.random.split(jax.random.key(0), DRAWS))
    low, high = stats.binom.interval(1 - 1e-6, DRAWS, special.softmax(logs)[1])
    assert 0 < low <= kept.sum() <= high < 0.4 * DRAWS
    np.testing.assert_allclose(remembered, logs[np.asarray(kept, int)], rtol=1e-12)
