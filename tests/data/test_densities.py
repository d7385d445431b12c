"""Densities on ages in the tree prior, and the ages that the joint prior implies."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.polynomial import Polynomial
from scipy import stats

import ppl_lang
from ppl_lang.data import Calibration, Dataset, InputError, Traits
from ppl_lang.distributions import UniformRootAge, Yule, sample_tree
from ppl_lang.inference import Target
from ppl_lang.inference.prior_sampler import chain_ages, prior_ages
from ppl_lang.trees import Constraints, Topology, Tree
from ppl_lang.trees.age_densities import quantiles
from ppl_lang.trees.construction import checked_constraints, random_children
from ppl_lang.trees.volume import log_volume

LANGUAGES = tuple("ABCDEFGHIJKLMNOPQRSTUVWX")
DENSITIES = {
    "normal(1500, 200)": stats.norm(1500, 200),
    "lognormal(1500, 0.3)": stats.lognorm(0.3, scale=1500 * np.exp(-0.045)),
    "offsetlognormal(700, 300, 0.9)": stats.lognorm(0.9, 700, 300 * np.exp(-0.405)),
    "offsetexponential(500, 400)": stats.expon(500, 400),
    "offsetgamma(500, 3, 200)": stats.gamma(3, 500, 200),
}


def dataset(count, *calibrations):
    return Dataset(Traits(LANGUAGES[:count], np.ones((count, 1), np.int8), ("x",)), calibrations)


def assert_follows(ages, exact):
    """The share below each quartile is within 4.5 standard errors, from 40 batches of draws."""
    for chance in 0.25, 0.5, 0.75:
        shares = (np.reshape(ages, (40, -1)) < exact.ppf(chance)).mean(axis=1)
        assert stats.sem(shares) < 0.03
        assert abs(shares.mean() - chance) < 4.5 * stats.sem(shares)


@pytest.mark.parametrize(("text", "exact"), DENSITIES.items())
def test_each_density_is_a_factor_on_its_own_node(text, exact):
    assert quantiles(text, [0.1, 0.7]) == pytest.approx(exact.ppf([0.1, 0.7]))
    topology = Topology.from_children([[0, 1], [4, 2], [5, 3]])
    tree = Tree(topology, jnp.array([800.0, 0, 0, 0, 1200, 1900, 2500])).pack()
    dated = [
        Calibration("a", ("A",), density=text),
        Calibration("ab", ("A", "B"), density=text, originate_density=text),
    ]
    with_densities, without = (
        jax.jit(Yule(Constraints("ABCD", each), 1e-3).log_prob)(tree)
        for each in (dated, [Calibration("a", ("A",), 1)])
    )
    assert with_densities - without == pytest.approx(exact.logpdf([800, 1200, 1900]).sum())


def test_the_volume_against_exact_integration():
    """Above a node's least age, the volume of its clade is a polynomial."""
    rng, count = np.random.default_rng(0), len(LANGUAGES)
    free, anchors = np.arange(count - 1) < count - 2, np.full(count - 1, 2 * count - 2)
    volume = jax.jit(lambda tree: log_volume(tree, jnp.zeros(2 * count - 1), free, anchors))
    for oldest, tolerance in [(0, 1e-6), *[(3.0, 0.1)] * 5]:
        children = random_children(Constraints(LANGUAGES), np.inf, rng)
        least = list(oldest * rng.random(count) * (rng.random(count) < 0.5))
        volumes = [Polynomial([1.0])] * count
        for first, second in children:
            least.append(max(least[first], least[second]))
            volumes.append((volumes[first] * volumes[second]).integ(lbnd=least[-1]))
        for root in 3.5, 5.0, 16.0:
            tree = Tree(Topology.from_children(children), jnp.array([*least[:-1], root]))
            assert volume(tree) == pytest.approx(np.log(volumes[-1].deriv()(root)), abs=tolerance)


def test_the_root_stays_flat_over_ancient_languages_and_a_long_tailed_clade():
    text = "offsetlognormal(700, 300, 0.9)"
    ancient = [Calibration(x, (x,), density="normal(4000, 50)") for x in LANGUAGES[-6:]]
    table = Constraints(LANGUAGES, [Calibration("clade", LANGUAGES[:16], density=text), *ancient])
    target = Target(lambda: sample_tree("tree", UniformRootAge(table)))
    groups = np.array([table.family, table.group_of(LANGUAGES[:16]), table.group_of("X")])
    wanted = target, groups, np.zeros(3, bool)
    chains = chain_ages(*wanted, 1500, np.random.default_rng(0).spawn(4))
    # The oldest of the six ancient languages is about 4063 years old.
    exact = stats.uniform(4063, 16000 - 4063), DENSITIES[text], stats.norm(4000, 50)
    for ages in chains, prior_ages(*wanted, 100)[:, :1000]:
        for each, distribution in zip(ages.T, exact, strict=True):
            assert_follows(each.T, distribution)


def test_a_density_on_the_root_is_the_roots_prior_in_a_fit():
    data = dataset(8, Calibration("root", LANGUAGES[:8], density="lognormal(1500, 0.3)"))
    options = {"catastrophes": False, "missing": "ignore", "chains": 2, "draws": 2000, "seed": 0}
    run = ppl_lang.fit(data, prior_only=True, **options)
    assert_follows(run.draws["posterior"]["root_age"].values, DENSITIES["lognormal(1500, 0.3)"])


def test_a_density_alone_dates_the_tree():
    result = ppl_lang.check(dataset(4, Calibration("a", ("A",), density="normal(200, 100)")))
    assert not any("calibration" in warning.lower() for warning in result["warnings"])
    leaf, root = result["ages"]
    assert leaf["stated"] == [4.0, 200.0, 396.0]
    assert root["implied"][1] == pytest.approx(8100, abs=5 * root["error"])


def test_check_shows_that_bounds_on_a_large_clade_favour_the_maximum():
    result = ppl_lang.check(dataset(12, Calibration("ten", LANGUAGES[:10], 1000, 3000)), 1000)
    clade = result["ages"][0]
    assert clade["stated"][1] == 2000
    # The room of the eight nodes below the clade's grows with its age. Those above matter little.
    ages = np.linspace(1000, 3000, 20001)
    median = ages[np.searchsorted(np.cumsum(ages**8), np.sum(ages**8) / 2)]
    assert clade["implied"][1] == pytest.approx(median, rel=0.03)
    assert 0 < clade["error"] < 20
    assert "moves these calibrations from what they state: ten" in result["warnings"][-1]


def test_densities_that_cannot_hold_together_are_named():
    old = Calibration("old", ("A",), density="normal(3000, 10)")
    young = Calibration("young", ("A", "B"), density="normal(1000, 10)")
    with pytest.raises(InputError, match=r"old \(A, age normal\(3000, 10\)\); young"):
        checked_constraints("ABC", [old, young], np.inf)
