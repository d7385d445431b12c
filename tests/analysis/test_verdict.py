"""The verdict on convergence, on chains whose faults are known."""

import json

import numpy as np
import pytest
from analysis.draws import posterior_of
from scipy.signal import lfilter

from ppl_lang.analysis.clades import Clades
from ppl_lang.analysis.summaries import leaning_root, replaced_clock, summarise

ONE, OTHER = np.array([[0, 1], [3, 2]]), np.array([[0, 2], [3, 1]])
SHAPE = 4, 1000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def posterior(rng):
    return posterior_of([[ONE] * SHAPE[1]] * SHAPE[0], rng)


def verdict(posterior, **scalars):
    posterior = posterior.assign({name: (("chain", "draw"), x) for name, x in scalars.items()})
    summary = summarise(posterior, Clades(posterior))
    assert summary["converged"] == (not summary["problems"])
    return json.loads(json.dumps(summary, allow_nan=False))


def test_independent_draws_converge(posterior, rng):
    values = rng.normal(3, 2, SHAPE)
    summary = verdict(posterior, pace=values)
    pace = summary["parameters"]["pace"]
    assert summary["converged"]
    assert (pace["mean"], pace["sd"]) == pytest.approx((values.mean(), values.std()))
    assert pace["ess"] == pytest.approx(values.size, rel=0.2)


def test_slow_chains_have_too_few_effective_draws(posterior, rng):
    """With autocorrelation 0.9, a draw is worth 1/19 of an independent one."""
    summary = verdict(posterior, pace=lfilter([1], [1, -0.9], rng.normal(size=SHAPE)))
    assert summary["parameters"]["pace"]["ess"] == pytest.approx(4000 / 19, rel=0.4)
    assert any("below 400 for pace" in problem for problem in summary["problems"])


@pytest.mark.parametrize("fault", ["shifted", "wider", "drifting"])
def test_chains_that_differ_do_not_converge(posterior, rng, fault):
    values = rng.normal(size=SHAPE)
    if fault == "shifted":
        values[0] += 0.6
    elif fault == "wider":
        values[0] *= 2
    else:
        values += np.linspace(0, 1.5, SHAPE[1])
    assert "R-hat is above 1.01 for pace" in verdict(posterior, pace=values)["problems"][0]


@pytest.mark.parametrize("frozen", [1, 4])
def test_a_frozen_chain_has_no_effective_draws(posterior, rng, frozen):
    values = rng.normal(size=SHAPE)
    values[:frozen] = values[:frozen, :1] / 100
    summary = verdict(posterior, pace=values)
    assert not summary["converged"]
    assert summary["parameters"]["pace"]["ess"] == 0


def test_a_count_may_rest_but_not_at_different_values(posterior):
    counts = np.zeros(SHAPE)
    counts[0, [100, 700]] = 1
    assert verdict(posterior, events=counts)["converged"]
    counts[0] = 1
    assert not verdict(posterior, events=counts)["converged"]


def test_fixed_quantities_take_no_part(posterior):
    summary = verdict(posterior, pace=np.full(SHAPE, 2e-4), nothing=np.zeros(SHAPE))
    assert summary["converged"]
    expected = {"mean": 2e-4, "sd": 0, "hpd95": [2e-4, 2e-4], "ess": None, "r_hat": None}
    assert summary["parameters"]["pace"] == expected


def test_each_language_is_judged(posterior, rng):
    shown = rng.uniform(size=(*SHAPE, 3))
    shown[0, :, 1] += 0.5
    posterior["observed_fraction"] = ("chain", "draw", "language"), shown
    posterior["ages"].values[..., 2] = rng.uniform(size=SHAPE) + np.arange(4)[:, None]
    disagreement = verdict(posterior)["problems"][0]
    assert "observed_fraction[L1]" in disagreement
    assert "age[L2]" in disagreement
    assert "L0" not in disagreement


@pytest.mark.parametrize(("share", "converged"), [(0.55, True), (0.65, False), (1.0, False)])
def test_chains_must_agree_on_clades_however_well_the_scalars_mix(rng, share, converged):
    def chain(share):
        return [ONE if k < share * 1000 else OTHER for k in rng.permutation(1000)]

    summary = verdict(posterior_of([chain(0.5), chain(0.5), chain(0.5), chain(share)], rng))
    assert summary["converged"] == converged
    assert converged or "2 clade(s). The probability of L0, L" in summary["problems"][0]


def test_chains_that_all_leave_one_tree_for_another_have_not_converged(rng):
    """Each chain gives both trees one half, on the evidence of a single move."""
    assert not verdict(posterior_of([[ONE] * 500 + [OTHER] * 500] * 4, rng))["converged"]


def test_one_chain_is_never_enough(rng):
    (problem,) = verdict(posterior_of([[ONE] * 4000], rng))["problems"]
    assert "One chain" in problem


@pytest.mark.parametrize(("chains", "draws"), [(1, 1), (1, 5), (4, 1), (4, 3), (4, 4), (4, 9)])
def test_a_few_draws_give_a_summary_but_no_convergence(rng, chains, draws):
    assert not verdict(posterior_of([[ONE] * draws] * chains, rng))["converged"]


def test_a_root_leans_only_if_the_bound_cuts_it_off(rng):
    def problems(ages):
        return leaning_root(posterior_of([[ONE] * len(ages)], rng, root_age=ages[None]), 0, 8000)

    assert not problems(rng.normal(6000, 500, 1000))
    assert "upper bound of 8000 years" in problems(rng.uniform(0, 8000, 1000))[0]


def test_catastrophes_that_cause_most_change_are_a_problem(posterior):
    assert not replaced_clock(posterior)
    assert not replaced_clock(posterior.assign(catastrophe_share=0.3))
    assert "70% of all change" in replaced_clock(posterior.assign(catastrophe_share=0.7))[0]
