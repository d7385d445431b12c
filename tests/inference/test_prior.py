"""A fit with `prior_only` reproduces the prior, under which the root's age is near flat."""

import pytest
from oracles.exact_posterior import Family

import ppl_lang

from .families import DEFAULT_PRIORS, calibration, dataset
from .scores import assert_agrees, chain_scores, expectations

FREE = Family(tuple("ABCD"), priors=DEFAULT_PRIORS)
CONSTRAINED = Family(
    tuple("ABCDE"),
    (
        calibration("ABC", 2500, 2500),
        calibration("A", 500, 1500),
        calibration("B", 300, 300),
        calibration("D", originate_min=1000, originate_max=9000),
    ),
    priors=DEFAULT_PRIORS,
)
TWENTY = Family(
    tuple("ABCDEFGHIJKLMNOPQRST"),
    (
        calibration("ABCDE", 1700, 1900),
        calibration("AB", 600, 800),
        calibration("FGHIJK", 2500, 3000),
        calibration("FGH", originate_min=2000, originate_max=2400),
        calibration("LMNOPQ"),
        calibration("L", 2800, 3200),
        calibration("M", 1500, 1500),
        calibration("RS"),
    ),
)


def prior_draws(family, **options):
    run = ppl_lang.fit(dataset(family), prior_only=True, draws=2_000, seed=0, **options)
    return run.draws["posterior"]


def test_without_constraints():
    exact = expectations(FREE, 2**11)
    # Here the root's age is exactly flat and all topologies are alike, which checks the oracle too.
    for prefix, share in [("root in fifth", 1 / 5), ("topology", 1 / 15)]:
        means = [mean for name, (mean, _) in exact.items() if name.startswith(prefix)]
        assert means == pytest.approx([share] * round(1 / share), rel=1e-3)
    assert_agrees(chain_scores(FREE, exact, prior_draws(FREE)))


def test_with_dated_leaves_a_fixed_age_and_originate_bounds():
    draws = prior_draws(CONSTRAINED)
    assert (draws["ages"] == 2500).any("node").all()
    assert_agrees(chain_scores(CONSTRAINED, expectations(CONSTRAINED, 2**13), draws))


def test_twenty_languages_under_constraints():
    draws = prior_draws(TWENTY, catastrophes=False, missing="ignore")
    exact = expectations(TWENTY, 256, topologies=1000)
    assert_agrees(chain_scores(TWENTY, exact, draws))
    # Under constraints the prior itself leans young. From twice the oldest calibration up to the
    # bound its density falls by about 30%.
    fifths = [exact[f"root in fifth {k}"][0] for k in (2, 3, 4)]
    assert max(fifths) < 1.5 * min(fifths)
