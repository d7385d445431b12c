"""Runs that stop before they converge, on uncalibrated languages with awkward names."""

import re
import tomllib

import arviz
import dendropy
import numpy as np
import pytest

import ppl_lang

NAMES = ["Ge'ez", "Old Irish", "a_b", "Võro", "x(1):2,[y];", "!Xóõ"]
FILES = {"run.toml", "posterior.nc", "summary.json", "summary.tree"}
FILES |= {f"chain-{chain}.{kind}" for chain in (1, 2) for kind in ("log", "trees")}


@pytest.fixture(scope="module")
def data(example, write_nexus, tmp_path_factory):
    cells = np.array(["0", "1", "?"])[ppl_lang.read(example).traits().cells]
    rows = dict(zip(NAMES, map("".join, cells), strict=False))
    return write_nexus(tmp_path_factory.mktemp("awkward") / "data.nex", rows)


@pytest.fixture(scope="module")
def folder(data):
    return data.with_name("run")


@pytest.fixture(scope="module")
def outcome(command, data, folder):
    options = "--no-catastrophes", "--chains", 2, "--draws", 30, "--seed", 1
    return command("fit", data, "--out", folder, *options)


@pytest.fixture(scope="module")
def posterior(outcome, folder):
    return arviz.from_netcdf(folder / "posterior.nc")["posterior"].to_dataset().load()


def test_too_few_draws_exit_3_with_all_files_and_the_reason(outcome, folder, posterior):
    assert outcome.status == 3
    assert "NOT CONVERGED" in outcome.out
    assert "effective sample size is below 400" in outcome.out
    assert {path.name for path in folder.iterdir()} >= FILES
    assert posterior["root_age"].shape == (2, 30)
    assert "catastrophes" not in posterior


def test_without_calibrations_no_date_is_printed_or_stored(outcome, folder, posterior):
    assert "years cannot be known" in outcome.err
    assert "ages are relative" in outcome.out
    assert not re.search(r"Root age|before present|\b5000\b", outcome.out)
    summary = ppl_lang.summary(folder)
    assert summary["age_unit"] == posterior.attrs["age_unit"] == "root age"
    assert summary["parameters"]["root_age"]["hpd95"] == [1, 1]
    assert not any("root" in problem for problem in summary["problems"])
    assert all(0 < each["age"] < 1 for each in summary["clades"])
    assert posterior["ages"].max() == 1
    for name in "summary.tree", "chain-1.trees":
        tree = dendropy.Tree.get(path=folder / name, schema="nexus")
        assert tree.seed_node.distance_from_tip() == pytest.approx(1)


def test_relative_rates_go_with_relative_ages(data, folder, posterior, tmp_path):
    tree = dendropy.Tree.get(path=folder / "chain-1.trees", schema="nexus")
    years, draw = 3000, posterior.isel(chain=0, draw=0)
    tree.scale_edges(years)
    tree.write(path=tmp_path / "tree.nwk", schema="newick")
    parameters = {
        "death_rate": draw["death_rate"].item() / years,
        "observed_fraction": draw["observed_fraction"].values.tolist(),
    }
    found = ppl_lang.loglik(data, tmp_path / "tree.nwk", set=parameters, catastrophes=False)
    assert found["log_likelihood"] == pytest.approx(draw["log_likelihood"].item())


def test_awkward_names_survive_in_every_file(outcome, folder, posterior):
    assert posterior["language"].values.tolist() == ppl_lang.summary(folder)["taxa"] == NAMES
    assert all(f"─ {name}\n" in outcome.out for name in NAMES)
    for name in "summary.tree", "chain-2.trees":
        tree = dendropy.Tree.get(path=folder / name, schema="nexus")
        assert sorted(leaf.taxon.label for leaf in tree.leaf_nodes()) == sorted(NAMES)
    header, *rows = (folder / "chain-2.log").read_text(encoding="utf-8").splitlines()
    assert {row.count("\t") for row in rows} == {header.count("\t")}
    assert "observed_fraction[Võro]" in header.split("\t")


def test_the_recorded_options_repeat_the_run(data, folder, posterior):
    options = tomllib.loads((folder / "run.toml").read_text(encoding="utf-8"))["options"]
    run = ppl_lang.fit(data, **options)
    assert run.draws["posterior"].to_dataset().equals(posterior)
    assert not np.array_equal(*posterior["ages"].values)
    assert run.newick in (folder / "summary.tree").read_text(encoding="utf-8")


def test_a_time_limit_that_is_past_before_warm_up_still_gives_a_run(command, data, tmp_path):
    """A fixed death rate also gives years, with no calibration."""
    config = tmp_path / "options.toml"
    config.write_text("catastrophes = false\nchains = 3\nmax-root-age = 9000\n")
    options = "--config", config, "--chains", 2, "--set", "death_rate=2e-4", "--missing", "ignore"
    options += "--exclude", "Old_Irish", "--max-minutes", 1e-6, "--json"
    outcome = command("fit", data, "--out", tmp_path / "run", *options)
    summary = outcome.json
    assert (outcome.status, summary["converged"]) == (3, False)
    assert "max_minutes" in summary["problems"][0]
    assert {path.name for path in (tmp_path / "run").iterdir()} >= FILES
    assert (summary["chains"], summary["age_unit"]) == (2, "years")
    assert summary["taxa"] == [name for name in NAMES if name != "Old Irish"]
    assert summary["parameters"]["death_rate"]["hpd95"] == [2e-4, 2e-4]
    assert not any(name.startswith("observed_fraction") for name in summary["parameters"])
    recorded = tomllib.loads((tmp_path / "run" / "run.toml").read_text())["options"]
    assert (recorded["max_root_age"], recorded["set"]) == (9000, {"death_rate": 2e-4})
    assert isinstance(recorded["seed"], int)
