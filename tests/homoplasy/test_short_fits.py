"""`fit` from a table to a summary, in each form of the model. No run is meant to converge."""

import json

import dendropy
import numpy as np
import pytest

import ppl_lang

# Twelve characters show both splits of (((A, B), C), (D, E)), which is more than a contact is
# likely to lend. "knife" conflicts with them.
TABLE = [
    "id,type,homoplastic,A,B,C,D,E",
    *(f"word{k},lexical,none,1,1,2,3,3" for k in range(12)),
    "knife,lexical,none,1,2,3,1,2",
    "small,lexical,,1/2,1,?,2,3",
    "M1,morphological,2,2,1,1,2,2",
    "P1,phonological,2,2,2,1,1,1",
]
CALIBRATIONS = ["name,kind,min,max,taxa", "AB,clade,900,1100,A B"]


@pytest.fixture
def fit(tmp_path):
    def fit(**options):
        (tmp_path / "characters.csv").write_text("\n".join(TABLE))
        settings = {"model": "homoplasy", "chains": 1, "draws": 200, "max_minutes": 10, "seed": 0}
        return ppl_lang.fit(
            tmp_path / "characters.csv", out=tmp_path / "run", **settings, **options
        )

    return fit


def likely(summary):
    return {"".join(each["taxa"]): each for each in summary["clades"] if each["probability"] > 0.5}


def test_by_default_there_are_splits_contacts_and_characters_but_no_dates(fit, tmp_path):
    run = fit()
    summary, posterior = run.summary, run.draws["posterior"]
    assert json.loads((tmp_path / "run" / "summary.json").read_text()) == summary
    assert likely(summary).keys() == {"CDE", "DE"}
    assert all(each.keys() == {"taxa", "probability"} for each in summary["clades"])
    assert "root_age" not in {*summary["parameters"], *posterior}
    assert len(dendropy.Tree.get(data=run.newick, schema="newick").leaf_nodes()) == 5

    assert summary["contacts"]
    assert all(not set(each["a"]) & set(each["b"]) for each in summary["contacts"])
    answers = {each["name"]: each for each in summary["characters"]}
    assert list(answers) == [row.split(",")[0] for row in TABLE[1:]]
    assert answers["knife"]["borrowed"] + answers["knife"]["outlier"] > 0.9
    assert answers["P1"]["homoplastic_states"].keys() == {"2"}
    assert not answers["word0"]["homoplastic"]
    assert any("hold several states" in warning for warning in summary["warnings"])

    result = ppl_lang.sensitivity(tmp_path / "run", "clade[D,E]")
    rows = {each["name"]: each for each in result["derivatives"]}
    assert result["mean"] == pytest.approx(likely(summary)["DE"]["probability"], abs=0.03)
    assert {
        "contacts.expected",
        "contact_strengths.concentration[0]",
        "character[P1]",
    } <= rows.keys()
    assert not any(each["kind"] == "calibration" for each in rows.values())
    assert not any("no derivative" in each for each in result["warnings"])


def test_a_strict_clock_and_a_calibration_give_dates(fit, tmp_path):
    (tmp_path / "calibrations.csv").write_text("\n".join(CALIBRATIONS))
    run = fit(clock="strict", calibrations=tmp_path / "calibrations.csv", max_contacts=1)
    summary, posterior = run.summary, run.draws["posterior"]
    low, high = likely(summary)["AB"]["age_hpd95"]
    assert summary["age_unit"] == "years"
    assert 900 <= low < high <= 1100 < summary["parameters"]["root_age"]["mean"]
    assert "effective_lengths" not in posterior
    active = posterior["contact_count"].values > 0
    ages = posterior["contact_ages"].values[..., 0]
    assert active.any()
    assert np.array_equal(ages < posterior["root_age"].values, active)


def test_explicit_rates_without_contacts(fit):
    summary = fit(mechanism="explicit", max_contacts=0).summary
    assert likely(summary).keys() == {"CDE", "DE"}
    assert summary["contacts"] == []
    assert not any(each["borrowed"] for each in summary["characters"])
    outlier = {each["name"]: each["outlier"] for each in summary["characters"]}
    assert outlier["word0"] < 0.1 < 0.9 < outlier["knife"]
