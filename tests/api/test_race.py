"""The posterior on Semitic against BEAST's, under a model that both programs state exactly."""

import json

import numpy as np
import pytest
from arviz_stats.base import array_stats

import ppl_lang

# With normal errors, one of the 26 uncertain figures exceeds this by chance once in 600 runs.
MAX_Z = 4


@pytest.fixture(scope="module")
def beast(shared):
    return json.loads((shared / "race" / "semitic-posterior.json").read_text())


@pytest.fixture(scope="module")
def run(shared):
    return ppl_lang.fit(
        shared / "race" / "semitic.nex",
        catastrophes=False,
        min_present=1,
        missing="ignore",
        tree_prior="yule",
        set={"death_rate": 2e-4, "diversification_rate": 5e-4},
        draws=4000,
        seed=0,
    )


def clade_masks(posterior):
    """For each draw and node, the bit mask of the languages below."""
    parents, count = posterior["parents"].values, posterior.sizes["language"]
    masks = np.zeros(posterior["ages"].shape, np.int64)
    masks[..., :count] = 1 << np.arange(count)
    chains, draws = np.indices(parents.shape[:2])
    for node in range(parents.shape[-1]):
        masks[chains, draws, parents[..., node]] += masks[..., node]
    return masks


def scalar_scores(run, beast):
    """BEAST's log-likelihood is ours less log N."""
    scores = {}
    for name in "root_age", "tree_length", "log_likelihood":
        values, theirs = run.draws["posterior"][name].values, beast[name]
        mean = values.mean() - (name == "log_likelihood") * np.log(run.summary["traits"])
        ess = array_stats.ess(values, method="mean")
        error = np.sqrt(values.var() / ess + theirs["sd"] ** 2 / theirs["ess"])
        scores[name] = (mean - theirs["mean"]) / error
        # BEAST's error in the deviation is taken to be a normal sample's.
        error = np.hypot(
            array_stats.mcse(values, method="sd"), theirs["sd"] / np.sqrt(2 * theirs["ess"])
        )
        scores[f"sd of {name}"] = (values.std() - theirs["sd"]) / error
    return scores


def clade_scores(run, beast):
    """The variance is that of the pooled probability, so a certain clade may miss a few draws.

    A clade that is in every draw has no ESS of its own, and takes its program's least.
    """
    masks, taxa = clade_masks(run.draws["posterior"]), run.summary["taxa"]
    traces = [
        (masks == sum(1 << taxa.index(name) for name in clade["taxa"])).any(axis=-1).astype(float)
        for clade in beast["clades"]
    ]
    ours = [float(array_stats.ess(has, method="mean")) if np.ptp(has) else None for has in traces]
    least = min(filter(None, ours)), beast["uncertain_clades"]["minimum_ess"]
    scores = {}
    for clade, has, ess in zip(beast["clades"], traces, ours, strict=True):
        sizes = [ess or least[0], clade["ess"] or least[1]]
        pooled = np.average([has.mean(), clade["probability"]], weights=sizes)
        error = np.sqrt(pooled * (1 - pooled) * (1 / sizes[0] + 1 / sizes[1]))
        gap = has.mean() - clade["probability"]
        scores[" ".join(clade["taxa"])] = gap / error if gap else 0.0
    return scores


def test_ages_and_likelihood_agree(run, beast):
    assert run.summary["parameters"]["root_age"]["ess"] > 2000, "too few draws to show a bias"
    assert {name: z for name, z in scalar_scores(run, beast).items() if not abs(z) < MAX_Z} == {}


def test_clade_probabilities_agree(run, beast):
    assert {name: z for name, z in clade_scores(run, beast).items() if not abs(z) < MAX_Z} == {}
    # BEAST's list holds every clade above 0.05.
    listed = [clade["taxa"] for clade in beast["clades"]]
    assert all(
        each["taxa"] in listed for each in run.summary["clades"] if each["probability"] > 0.1
    )
