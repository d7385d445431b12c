"""Bayes factors, predictive scores and statistics, against closed forms and plain loops."""

from itertools import combinations

import numpy as np
import pytest
from scipy import signal, stats

from ppl_lang.analysis.bayes_factors import Chance, Hypothesis
from ppl_lang.analysis.calibration_check import checked_calibration
from ppl_lang.analysis.leave_one_out import against_best, left_out
from ppl_lang.analysis.predictive import Presence, Statistics, against_replicates, separations
from ppl_lang.data import MISSING, Calibration

POSTERIOR, PRIOR = stats.norm(3000, 200), stats.norm(4000, 1000)


def chains(law, rng, draws=20_000, memory=0.8):
    """Autocorrelated draws of a normal law, as one node's ages."""
    noise = rng.normal(size=(4, draws + 200)) * np.sqrt(1 - memory**2)
    return law.mean() + law.std() * signal.lfilter([1], [1, -memory], noise)[:, 200:, None]


def checked(*ages, **more):
    rng = np.random.default_rng(0)
    calibration = Calibration("x", ("A", "B"), *ages, **more)
    return checked_calibration(calibration, chains(POSTERIOR, rng), chains(PRIOR, rng))


def mass(law, low, high):
    return law.cdf(high) - law.cdf(low)


def overlap(law):
    """With the density normal(3200, 100)."""
    return stats.norm(law.mean(), np.hypot(law.std(), 100)).pdf(3200)


@pytest.mark.parametrize(
    ("stated", "exact", "p_value"),
    [
        (
            {"min": 3100, "max": 3500},
            mass(POSTERIOR, 3100, 3500) / mass(PRIOR, 3100, 3500),
            2 * POSTERIOR.sf(3100),
        ),
        ({"originate_min": 3300}, POSTERIOR.sf(3300) / PRIOR.sf(3300), 2 * POSTERIOR.sf(3300)),
        ({"min": 3200, "max": 3200}, POSTERIOR.pdf(3200) / PRIOR.pdf(3200), 2 * POSTERIOR.sf(3200)),
        (
            {"density": "normal(3200, 100)"},
            overlap(POSTERIOR) / overlap(PRIOR),
            2 * stats.norm.sf(200 / np.hypot(200, 100)),
        ),
    ],
)
def test_bayes_factors_of_each_kind(stated, exact, p_value):
    entry = checked(**stated)
    factor = entry["bayes_factor"]
    assert abs(np.log(factor["value"] / exact)) < 4 * factor["log_error"] < 0.15
    assert entry["p_value"] == pytest.approx(p_value, abs=0.03)
    assert entry["ages"][0]["predicted"] == pytest.approx([2608, 3000, 3392], abs=20)


def test_no_weight_lies_below_a_density_s_offset():
    entry = checked(density="offsetexponential(4500, 300)")
    assert entry["posterior"]["probability"] == 0
    assert entry["verdict"] == "contradicted"


def test_with_no_draw_inside_the_factor_is_bounded():
    entry = checked(4500, 5000)
    factor = entry["bayes_factor"]
    assert factor["bound"] == "upper"
    assert mass(POSTERIOR, 4500, 5000) / mass(PRIOR, 4500, 5000) < factor["value"] < 0.01
    assert entry["distance"] == pytest.approx(7.5, abs=0.2)
    # The prior does not reach these either, and the prediction alone condemns them.
    far = checked(12_000, 13_000)
    assert (far["bayes_factor"], far["verdict"]) == (None, "contradicted")


def test_errors_allow_for_autocorrelation():
    def score(rng):
        both = chains(POSTERIOR, rng, 1000, 0.9), chains(PRIOR, rng, 1000, 0.9)
        first, second = (
            Hypothesis(*(Chance(1.0 * ((low < x) & (x < high))[..., 0], 1.0) for x in both))
            for low, high in [(2000, 3000), (3000, 4000)]
        )
        factor = first.against(second)
        odds = [mass(law, 2000, 3000) / mass(law, 3000, 4000) for law in (POSTERIOR, PRIOR)]
        return np.log(factor["value"] * odds[1] / odds[0]) / factor["log_error"]

    scores = list(map(score, np.random.default_rng(0).spawn(200)))
    assert np.std(scores) == pytest.approx(1, abs=0.2)


def normal_means(values, rng):
    """Log likelihoods under a flat prior on the mean, and the exact leave-one-out scores."""
    count = len(values)
    means = rng.normal(values.mean(), count**-0.5, size=(4, 1000, 1))
    others = (values.sum() - values) / (count - 1)
    exact = stats.norm(others, np.sqrt(count / (count - 1))).logpdf(values)
    return stats.norm(means).logpdf(values), exact


def test_leave_one_out_against_the_closed_form():
    rng = np.random.default_rng(0)
    logs, exact = normal_means(rng.normal(size=20), rng)
    result = left_out(logs)
    np.testing.assert_allclose(result.scores, exact, atol=0.03)
    assert abs(result.scores.sum() - exact.sum()) < 4 * result.mc_error < 0.2
    assert result.trusted.all()

    gaps = np.linspace(-3, 1, 20)
    row = against_best(result._replace(scores=result.scores + gaps), result)
    assert row["difference"] == pytest.approx(-20)
    assert row["difference_error"] == pytest.approx(20 * stats.sem(gaps))
    assert row["clearly_worse"]


def test_a_unit_that_defeats_the_weights_is_not_trusted():
    rng = np.random.default_rng(0)
    logs, exact = normal_means(np.append(rng.normal(size=19), 30), rng)
    result = left_out(logs)
    assert not result.trusted[-1]
    assert 1 < result.scores[-1] - exact[-1] < result.doubt
    behind = result._replace(scores=result.scores - 0.5)
    assert not against_best(behind, result)["clearly_worse"]


def test_statistics_against_plain_loops():
    cells = np.random.default_rng(0).choice([MISSING, 0, 1, 2, 7], size=(4, 30))
    # ((0, 1) at 10, 2) at 30, 3) at 50, and language 1 is 4 years old.
    depths = separations(np.array([4, 4, 5, 6, 5, 6]), np.array([10.0, 6, 30, 50, 20, 20]))
    np.testing.assert_allclose(depths[0], [0, 8, 30, 50])
    data = Presence.of_states(cells)
    statistics = Statistics(data, 1, depths, is_binary=False)
    frequencies, per_language, shared = statistics(data)

    holders = [list(column).count(state) for column in cells.T for state in (0, 1, 2, 7)]
    assert frequencies.tolist() == [holders.count(k) for k in (1, 2, 3, 4)]
    assert per_language.tolist() == [
        sum(
            x != MISSING and list(column).count(x) > 1
            for x, column in zip(row, cells.T, strict=True)
        )
        for row in cells
    ]
    alike = {}
    for i, j in combinations(range(4), 2):
        both = (cells[i] != MISSING) & (cells[j] != MISSING)
        alike.setdefault(depths[i, j], []).append(np.mean(cells[i, both] == cells[j, both]))
    np.testing.assert_allclose(statistics.depths, sorted(alike))
    np.testing.assert_allclose(shared, [np.mean(alike[depth]) for depth in sorted(alike)])


def test_p_values_are_uniform_for_data_like_their_replicates():
    curves = np.random.default_rng(0).poisson([40, 5, 0.1, 0], size=(400, 100, 4))
    values = np.array([against_replicates(x[0], x[1:])["p_value"] for x in curves])
    for level in 0.1, 0.5:
        assert stats.binomtest(np.sum(values <= level), len(values), level).pvalue > 0.001
    assert against_replicates(np.array([40, 25, 0, 0]), curves[0, 1:])["flagged"]
