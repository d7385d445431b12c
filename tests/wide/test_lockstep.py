"""The GPU's way of sampling, run on the CPU."""

from copy import deepcopy
from functools import partial

import jax
import numpy as np
import pytest

from ppl_lang.inference import launch, sampler
from ppl_lang.inference.lockstep import Lockstep
from ppl_lang.inference.program import traced
from ppl_lang.inference.start import start_points
from ppl_lang.inference.workers import workers_for
from ppl_lang.models import dollo
from ppl_lang.models.family_tree import TreeOptions
from ppl_lang.runs.checkpoint import Checkpoint
from ppl_lang.runs.folder import CHECKPOINT
from ppl_lang.runs.progress import ITERATION

from ..inference.families import FOUR, dataset, target_and_guide
from ..inference.scores import assert_agrees, chain_scores, expectations

CHAINS, DRAWS = 4, 1200


@pytest.fixture(scope="module")
def family():
    return target_and_guide(FOUR, partial(dollo, tree_options=TreeOptions(max_root_age=6000)))


@pytest.fixture(scope="module")
def unbroken(family):
    """A way to resume the run, its progress at the end, and at each checkpoint."""
    data, saved = dataset(FOUR).traits().registered(FOUR.min_present), []
    with pytest.MonkeyPatch.context() as patch, workers_for(1) as workers:
        patch.setattr(launch, "IN_LOCKSTEP", {"cpu"})
        run = launch.launch(family[0], data, CHAINS, 0, workers)
        assert run._program.lanes == CHAINS
        # This chain skips its annealing, so that it ends warm-up apart from the others.
        run.progress.states[1]["levels"] = np.zeros(12)
        resume = partial(sampler.Sampler, run._program, workers)
        run = resume(run.progress, lambda progress: saved.append(deepcopy(progress)))
        assert run.run(None, DRAWS) == "finished"
        yield resume, run.progress, saved


def test_the_exact_posterior(unbroken):
    assert_agrees(chain_scores(FOUR, expectations(FOUR, 2**15), unbroken[1].draws()))


def test_a_run_that_is_stopped_again_and_again_gives_the_same_draws(
    unbroken, tmp_path, monkeypatch
):
    resume, whole, saved = unbroken
    ends = [records[ITERATION][0] - 1 for records in whole.records]
    assert min(ends) < max(ends), "the chains must end warm-up at different iterations"
    monkeypatch.setattr(sampler, "_STRETCH_SECONDS", 0.02)
    (tmp_path / CHECKPOINT).mkdir()
    checkpoint = Checkpoint(tmp_path)

    def stopped_at(iteration, progress, draws):
        def show(*_):
            if max(state["iterations"] for state in run.progress.states) >= iteration:
                run.interrupted.set()

        run = resume(progress, checkpoint.save)
        return run.run(None, draws, show=show), checkpoint.load()

    assert resume(deepcopy(saved[0]), checkpoint.save).run(None, 300, deadline=0) == "time"
    progress = checkpoint.load()
    for iteration in 30, min(ends) + 1, max(ends) + 1:
        ending, progress = stopped_at(iteration, progress, DRAWS)
        assert ending == "interrupt"
    draws = progress.count + 20
    ending, progress = stopped_at(np.inf, progress, draws)
    assert ending == "finished"
    for resumed, records in zip(progress.records, whole.records, strict=True):
        np.testing.assert_array_equal(resumed, records[:draws])


def test_each_chain_has_its_own_answers_and_tables_are_sent_once():
    tables, heard = [], [[], [], []]

    def iterate(step, table):
        tables.append(table)
        return step * table

    def schedule(lane, length):
        table = np.array(10.0**lane)
        for step in range(1, length + 1):
            heard[lane].append((yield np.array(step), table))

    lockstep = Lockstep(iterate, 3, jax.devices("cpu")[0])
    list(lockstep.iterations([schedule(0, 0), schedule(1, 3), schedule(2, 1)]))
    assert heard == [[], [10, 20, 30], [100]]
    assert [table is tables[0] for table in tables] == [True] * 3


def test_the_iteration_exports_for_cuda(family):
    (point,) = start_points(family[0], [np.random.default_rng(0)])
    exported = jax.export.deserialize(bytearray(traced(*family, point, "gpu", 16)))
    assert exported.platforms == ("cuda",)
    assert {each.shape[0] for each in exported.in_avals + exported.out_avals} == {16}
