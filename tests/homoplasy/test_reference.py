"""`loglik` against probabilities that were found by enumerating every marking."""

import json

import numpy as np
import pytest

import ppl_lang


def write_case(case, folder):
    declared = {"unknown": "", "none": "none", "h": "h"}
    rows = [["id", "type", "homoplastic", *case["taxa"]]] + [
        [f"c{k}", case["kind"], declared[each["homoplastic"]], *each["states"]]
        for k, each in enumerate(case["characters"])
    ]
    (folder / "data.csv").write_text("".join(",".join(row) + "\n" for row in rows))
    (folder / "tree.nwk").write_text(case["newick"])
    parameters = case["parameters"] | {"contacts": case["contacts"]}
    (folder / "parameters.json").write_text(json.dumps(parameters))


@pytest.mark.parametrize("index", range(18))
def test_enumerated_probabilities(shared, tmp_path, index):
    case = json.loads((shared / "reference" / "homoplasy.json").read_text())[index]
    write_case(case, tmp_path)
    result = ppl_lang.loglik(
        tmp_path / "data.csv",
        tmp_path / "tree.nwk",
        model="homoplasy",
        parameters=tmp_path / "parameters.json",
    )
    expected = [each["probability"] for each in case["characters"]]
    assert [x is None for x in result["per_character"]] == [x == 0 for x in expected]
    found = [0 if x is None else np.exp(x) for x in result["per_character"]]
    np.testing.assert_allclose(found, expected, rtol=1e-12, atol=0)
