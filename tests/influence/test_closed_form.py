"""Derivatives and what-ifs against quadrature, for a model whose posterior is a simple integral.

Three languages have no traits. The tree is ((A, B), C) with a flat density in its free ages, and
normal observations of them, of a `level` and of a uniform `share`. The draws are exact.
"""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from scipy.stats import norm

from ppl_lang.data import Calibration, InputError
from ppl_lang.distributions import TreePrior, sample_tree
from ppl_lang.inference import Point, Target
from ppl_lang.influence import derivatives, limits
from ppl_lang.influence.batches import at_draws, standard_error
from ppl_lang.influence.knobs import Knobs
from ppl_lang.influence.quantities import quantity
from ppl_lang.influence.what_if import what_if
from ppl_lang.trees import Constraints, Topology, Tree

GIVEN = {
    **{"A.min": 900.0, "pair.max": 1800.0, "pair.mean": 1300.0, "pair.sd": 500.0},
    **{"C.min": 1500.0, "C.max": 2000.0, "max_root_age": 2600.0},
    **{"share.low": 0.2, "top": 0.9, "level.loc": 1.0, "level.scale": 0.5},
    **{"noise": 250.0, "likelihood": 1.0},
}
DRAWS = 32 * 500


class Flat(TreePrior):
    def log_age_density(self, tree, placement):
        return jnp.zeros(())


def model():
    calibrations = [
        Calibration("A", ("A",), GIVEN["A.min"], GIVEN["A.min"]),
        Calibration("C", ("C",), GIVEN["C.min"], GIVEN["C.max"]),
        Calibration("pair", ("A", "B"), max=GIVEN["pair.max"], density="normal(1300, 500)"),
    ]
    table = Constraints("ABC", calibrations)
    tree = sample_tree("tree", Flat(table, GIVEN["max_root_age"], "labelled-histories"))
    noise = numpyro.sample("noise", dist.LogUniform(1.0, 1e4))
    share = numpyro.sample("share", dist.Uniform(0.2, numpyro.param("top", GIVEN["top"])))
    level = numpyro.sample("level", dist.Normal(1.0, 0.5))
    numpyro.deterministic("scaled", tree.root_age / noise)
    gap = tree.root_age - tree.ages[3] - 1000 * share - 200 * level
    numpyro.factor("fit", -((gap / noise) ** 2) / 2)


def grid(given, size):
    """Midpoints and their weights. `level` is normal given the rest, and is summed out."""
    c, pair, root, share = np.meshgrid(*[(np.arange(size) + 0.5) / size] * 4, sparse=True)
    c = given["C.min"] + c * (given["C.max"] - given["C.min"])
    pair = given["A.min"] + pair * (given["pair.max"] - given["A.min"])
    room = given["max_root_age"] - np.maximum(c, pair)
    root = given["max_root_age"] - root * room
    share = given["share.low"] + share * (given["top"] - given["share.low"])
    variance = given["noise"] ** 2 / given["likelihood"] + (200 * given["level.scale"]) ** 2
    gap = root - pair - 1000 * share - 200 * given["level.loc"]
    weights = room * norm.pdf(pair, given["pair.mean"], given["pair.sd"])
    weights = weights * np.exp(-(gap**2) / 2 / variance)
    return root, room / size, weights / weights.sum()


def exact(name, changes):
    given = GIVEN | changes
    root, width, weights = grid(given, 32)
    older = np.clip((root - 2550) / width + 0.5, 0, 1)
    values = {"root_age": root, "scaled": root / given["noise"], "is_old": older}[name]
    return np.sum(weights * values)


def exact_slope(name, knob):
    """Raising one bound of a fixed age moves it by half as much."""
    share, knob = (0.5, "A.min") if knob.startswith("A.") else (1.0, knob)
    step = GIVEN[knob] / 200
    up, down = (exact(name, {knob: GIVEN[knob] + side * step}) for side in (1, -1))
    return share * (up - down) / (2 * step)


def is_old(draw):
    return draw["root_age"] > 2550


@pytest.fixture(scope="module")
def posterior():
    rng, tries = np.random.default_rng(0), 100 * DRAWS
    c, pair = rng.uniform(1500, 2000, tries), rng.normal(1300, 500, tries)
    root, share = rng.uniform(1500, 2600, tries), rng.uniform(0.2, 0.9, tries)
    level = rng.normal(1.0, 0.5, tries)
    fit = np.exp(-(((root - pair - 1000 * share - 200 * level) / 250) ** 2) / 2)
    legal = (pair > 900) & (pair < 1800) & (root > np.maximum(c, pair))
    kept = np.flatnonzero(legal & (rng.random(tries) < fit))[:DRAWS]
    ages = np.stack([900 + 0 * c, 0 * c, c, pair, root], axis=1)[kept]
    topology = Topology.from_children(np.array([[0, 1], [3, 2]]))
    topologies = jax.tree.map(lambda x: np.broadcast_to(x, (DRAWS, *x.shape)), topology)
    points = Point(Tree(topologies, ages), {"share": share[kept], "level": level[kept]})
    target = Target(model, {"noise": 250.0})
    return target, Knobs(target, points, dated=True), points


def asking(posterior, asked):
    target, _, points = posterior
    return quantity(asked, target, jax.tree.map(lambda x: x[0], points), False, True)


def scores(posterior, asked):
    """By knob, the gap from the exact derivative in errors, and that derivative in errors."""
    target, knobs, points = posterior
    f, weights = asking(posterior, asked), knobs.weights
    values = at_draws(partial(f.at, target), points)
    estimates = np.hstack([
        derivatives.by_knob(target, knobs, points, f, values)[0],
        derivatives.by_weight(target, weights, points, values),
    ])  # fmt: skip
    found = {}
    knob_names = [knob.name for knob in knobs.listed]
    for knob, each in zip(knob_names + weights.names, estimates.T, strict=True):
        name = {"share.high": "top"}.get(knob, knob)
        slope, error = exact_slope(f.name, name), standard_error(each)
        found[knob] = (each.mean() - slope) / error, abs(slope) / error
    return found


@pytest.mark.parametrize("asked", ["root_age", "scaled", is_old])
def test_every_derivative_is_exact_within_its_error(posterior, asked):
    found = scores(posterior, asked)
    assert found.keys() == {*GIVEN, "A.max", "share.high"}
    gaps, sizes = np.array(list(found.values())).T
    assert np.abs(gaps).max() < 4, found
    assert np.mean(sizes > 4) > 0.5, found


def test_the_plain_formula_fails_at_hard_bounds(posterior, monkeypatch):
    monkeypatch.setattr(limits, "_carried", lambda x, *_: (x, 0 * x))
    with np.errstate(all="ignore"):
        found = scores(posterior, "root_age")
    assert all(abs(found[name][0]) > 6 for name in ("pair.max", "max_root_age", "top", "A.min"))
    assert abs(found["pair.mean"][0]) < 4


@pytest.mark.parametrize(
    "changes",
    [
        {"max_root_age": 2400.0},
        {"max_root_age": 2750.0, "share.low": 0.1},
        {"A.min": 1000.0, "A.max": 1000.0},
        {"pair.mean": 1500.0, "noise": 220.0, "likelihood": 1.5},
    ],
)
def test_finite_changes(posterior, changes):
    answer = what_if(*posterior, asking(posterior, "root_age"), changes)
    assert answer["trusted"]
    assert abs(answer["mean"] - exact("root_age", changes)) < 4 * answer["error"]
    assert abs(answer["mean"] - exact("root_age", {})) > 4 * answer["error"]
    assert answer["hpd95"][1] <= (GIVEN | changes)["max_root_age"]


@pytest.mark.parametrize("changes", [{"level.loc": 4.0}, {"A.max": 1200.0}])
def test_a_change_that_the_draws_do_not_cover_asks_for_a_refit(posterior, changes):
    answer = what_if(*posterior, asking(posterior, "root_age"), changes)
    assert (answer["trusted"], answer["mean"]) == (False, None)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"level.scale": -1.0}, "prior of level is no distribution"),
        ({"share.low": 0.95}, "prior of share is no distribution"),
        ({"C.min": 2100.0}, "above its maximum"),
        ({"max_root_age": 1000.0}, "1000"),
    ],
)
def test_impossible_changes(posterior, changes, message):
    with pytest.raises(InputError, match=message):
        what_if(*posterior, asking(posterior, "root_age"), changes)
