"""Runs that are killed, interrupted, short of disk or spread over a cluster lose nothing."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
import pytest
from distributed import Client, LocalCluster
from filelock import FileLock

import ppl_lang
from ppl_lang.distributions import StochasticDollo, UniformRootAge, sample_tree
from ppl_lang.inference import sampler
from ppl_lang.runs.checkpoint import Checkpoint

pytestmark = pytest.mark.usefixtures("no_pages")

OPTIONS = {"catastrophes": False, "chains": 2, "seed": 3, "draws": 1500}
# The command, with checkpoints so frequent that a kill often falls inside one.
EAGER = (
    "from ppl_lang.inference import sampler; from ppl_lang.cli import main;"
    "sampler._STRETCH_SECONDS = sampler._SAVE_SECONDS = 0.02; main()"
)


@pytest.fixture(scope="module")
def data(example, tmp_path_factory):
    return Path(shutil.copy(example, tmp_path_factory.mktemp("data")))


@pytest.fixture(scope="module")
def unbroken(data):
    return ppl_lang.fit(data, out=data.with_name("unbroken"), **OPTIONS)


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(sampler, "_STRETCH_SECONDS", 0.05)
    monkeypatch.setattr(sampler, "_SAVE_SECONDS", 0.05)


def assert_same(run, unbroken):
    assert run.draws["posterior"].to_dataset().equals(unbroken.draws["posterior"].to_dataset())


def iterations(folder):
    progress = Checkpoint(folder).load()
    return progress.iterations if progress else -1


def wait_for(folder, iteration, is_running):
    while iterations(folder) < iteration:
        assert is_running()
        time.sleep(0.02)


def test_kills_and_ctrl_c_at_random_moments(command, data, unbroken, tmp_path):
    folder, rng = tmp_path / "run", np.random.default_rng(0)
    first = [data, "--out", folder, "--no-catastrophes", "--chains=2", "--seed=3", "--draws=1500"]
    stops = [(0, signal.SIGKILL), (250, signal.SIGINT), (900, signal.SIGKILL)]
    for iteration, stop in stops:
        arguments = ["--resume", folder] if iteration else first
        process = subprocess.Popen(
            [sys.executable, "-c", EAGER, "fit", *arguments],
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        wait_for(folder, iteration, lambda process=process: process.poll() is None)
        time.sleep(rng.uniform(0, 0.2))
        (os.killpg if stop == signal.SIGINT else os.kill)(process.pid, stop)
        # This returns only once the workers, which share the pipe, have ended too.
        errors = process.communicate(timeout=100)[1]
        assert process.returncode == (3 if stop == signal.SIGINT else -stop), errors
        assert iteration <= iterations(folder) < 2000

    so_far = command("summary", folder, "--json").json
    assert 0 < so_far["draws"] < 1500
    assert "--resume" in so_far["warnings"][-1]
    assert "Root age" in ppl_lang.report(folder).read_text(encoding="utf-8")
    assert_same(ppl_lang.fit(resume=folder), unbroken)
    for name in "chain-1.log", "chain-2.trees", "summary.tree":
        assert (folder / name).read_bytes() == (unbroken.folder / name).read_bytes()


def test_a_full_disk(data, unbroken, tmp_path, eager, monkeypatch):
    """The disk fills after half of some draws have been appended."""
    folder, fsync = tmp_path / "run", os.fsync

    def full(descriptor):
        if (size := os.fstat(descriptor).st_size) > 100_000 and iterations(folder) > 800:
            os.truncate(descriptor, size - 100)
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        fsync(descriptor)

    with monkeypatch.context() as patch, pytest.raises(ppl_lang.InputError, match=r"space.*resume"):
        patch.setattr(os, "fsync", full)
        ppl_lang.fit(data, out=folder, **OPTIONS)
    assert_same(ppl_lang.fit(resume=folder, workers=1), unbroken)


def test_a_run_that_is_judged_goes_on_as_it_would_have(data, tmp_path):
    options = {name: x for name, x in OPTIONS.items() if name != "draws"}
    short = ppl_lang.fit(data, out=tmp_path / "run", max_minutes=1e-6, **options)
    assert short.summary["draws"] == 8
    resumed = ppl_lang.fit(resume=tmp_path / "run")
    assert resumed.converged
    assert_same(resumed, ppl_lang.fit(data, **options))


def test_a_finished_run_is_extended(data, unbroken, tmp_path):
    ppl_lang.fit(data, out=tmp_path / "run", **OPTIONS | {"draws": 40})
    assert_same(ppl_lang.fit(data, resume=tmp_path / "run", **OPTIONS), unbroken)
    assert ppl_lang.summary(tmp_path / "run")["draws"] == 1500


def test_refusals_leave_the_run_as_it_was(command, data, unbroken, tmp_path):
    folder = unbroken.folder
    before = {path: path.read_bytes() for path in folder.rglob("*.*")}

    def refusal(*arguments):
        outcome = command("fit", "--resume", folder, *arguments)
        assert outcome.status == 2
        return outcome.err

    assert "drop seed" in refusal("--seed", 4)
    assert "of the model dollo" in refusal("--model", "ctmc")
    assert "1500 draws a chain" in refusal("--draws", 100)
    with FileLock(folder / "checkpoint" / "lock"):
        assert "Another process" in refusal()
    text = data.read_text()
    (tmp_path / "other.nex").write_text(text.replace("01", "10", 1))
    assert "not the run's data" in refusal(tmp_path / "other.nex")
    data.write_text(text.replace("01", "10", 1))
    try:
        assert "has changed since the run began" in refusal()
    finally:
        data.write_text(text)
    assert {path: path.read_bytes() for path in folder.rglob("*.*")} == before


def own_model(scale):
    def model(data, calibrations):
        tree = sample_tree("tree", UniformRootAge(calibrations))
        covariance = np.eye(2) + numpyro.sample("spread", dist.HalfNormal(scale))
        logs = numpyro.sample("logs", dist.MultivariateNormal(-4.0, covariance))
        survival = -jnp.exp(logs.sum()) * tree.lengths
        numpyro.sample("traits", StochasticDollo(tree, log_survival=survival), obs=data)

    return model


def test_a_worker_runs_a_model_of_one_s_own_which_must_then_stay_the_same(data, tmp_path):
    """The model calls LAPACK, which a worker must load without ever tracing it."""
    options = {"chains": 2, "draws": 8, "max_minutes": 1e-6, "workers": 2}
    run = ppl_lang.fit(own_model(1.0), data, out=tmp_path / "run", **options)
    assert np.isfinite(run.summary["parameters"]["logs[0]"]["mean"])
    with pytest.raises(ppl_lang.InputError, match="give that again"):
        ppl_lang.fit(resume=tmp_path / "run")
    with pytest.raises(ppl_lang.InputError, match="not the model"):
        ppl_lang.fit(own_model(2.0), resume=tmp_path / "run")
    assert ppl_lang.fit(own_model(1.0), resume=tmp_path / "run", max_minutes=1e-6).summary["draws"]


def test_a_dask_cluster_that_loses_a_worker(data, unbroken, tmp_path, eager):
    folder, killed = tmp_path / "run", []
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        victim, *_ = client.run(os.getpid).values()

        def kill():
            wait_for(folder, 700, lambda: cluster.status.name == "running")
            os.kill(victim, signal.SIGKILL)
            killed.append(iterations(folder))

        threading.Thread(target=kill, daemon=True).start()
        run = ppl_lang.fit(data, out=folder, scheduler=cluster.scheduler_address, **OPTIONS)
    assert killed[0] < iterations(folder)
    assert_same(run, unbroken)


@pytest.mark.parametrize("name", ["state.npz", "chain-1.draws", "job.json"])
def test_a_damaged_checkpoint_is_refused(command, unbroken, tmp_path, name):
    folder = shutil.copytree(unbroken.folder, tmp_path / "run")
    (folder / "summary.json").unlink()
    os.truncate(folder / "checkpoint" / name, 100)
    for arguments in ["summary"], ["report"], ["fit", "--resume"]:
        outcome = command(*arguments, folder)
        assert (outcome.status, "cannot be read" in outcome.err) == (2, True)
