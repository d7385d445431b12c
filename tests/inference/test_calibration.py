"""A short part of the simulation-based calibration in `verification/`."""

import calibration
import numpy as np
import pytest


@pytest.fixture(scope="module")
def pairs():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(calibration, "_MOST_DRAWS", calibration._FIRST_DRAWS)
        return list(calibration.replicates(calibration.STUDIES["relaxed"], 20, seed=1))


def failures(pairs):
    return calibration.failures(calibration.ranks_of(pairs, np.random.default_rng(0)))


def test_the_truth_s_ranks_are_uniform(pairs):
    assert not failures(pairs)


def test_they_are_not_among_the_draws_of_other_data(pairs):
    truths, draws = zip(*pairs, strict=True)
    assert "log_likelihood" in failures(list(zip(truths, draws[1:] + draws[:1], strict=True)))
