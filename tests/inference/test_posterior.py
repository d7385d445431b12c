"""The whole sampler, warm-up included, against the sum over all topologies."""

from functools import partial

import jax
import numpy as np
import pytest

import ppl_lang
from ppl_lang.inference.chain import Chain
from ppl_lang.inference.iteration import iterate
from ppl_lang.inference.start import start_points
from ppl_lang.models import dollo
from ppl_lang.models.family_tree import TreeOptions

from .families import FIVE, FOUR, dataset, relaxed, target_and_guide
from .mutants import mutated, without
from .scores import THRESHOLD, assert_agrees, chain_scores, expectations


@pytest.fixture(scope="module")
def four_languages():
    """The scores of one chain on the shipped model, with every parameter free."""
    model = partial(dollo, tree_options=TreeOptions(max_root_age=FOUR.max_root_age))
    target, guide = target_and_guide(FOUR, model)
    exact = expectations(FOUR, 2**16)

    @jax.jit
    def step(removed, *args):
        with mutated(removed):
            return iterate(target, guide, *args)

    def scores(term=None):
        rng = np.random.default_rng(0)
        chain = Chain(partial(step, without(term)), *start_points(target, [rng]), rng)
        chain.warm_up(lambda: False)
        chain.sample(12_000, 1, lambda: False)
        stacked = {name: [[draw[name] for draw in chain.draws]] for name in chain.draws[0]}
        return chain_scores(FOUR, exact, stacked)

    return scores


def test_four_languages(four_languages):
    assert_agrees(four_languages())


@pytest.mark.parametrize("term", ["flip chances", "age coordinates"])
def test_four_languages_fail_without_a_term(four_languages, term):
    """The tree's moves mend each other's faults too well to show here. Each is tried on its own."""
    assert four_languages(term).worst > THRESHOLD


@pytest.fixture(scope="module")
def five_languages():
    """The draws of a fit, and in order each compilation and each chain's start."""
    events, warm_up = [], Chain.warm_up

    def listen(event, duration, **details):
        if event.endswith("jaxpr_to_mlir_module_duration"):
            events.append(details["fun_name"])

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Chain, "warm_up", lambda *args: events.append("start") or warm_up(*args))
        jax.monitoring.register_event_duration_secs_listener(listen)
        try:
            run = ppl_lang.fit(
                relaxed, dataset(FIVE), min_present=1, draws=4_000, seed=0, workers=1
            )
        finally:
            jax.monitoring.unregister_event_duration_listener(listen)
    return run.draws["posterior"], events


def test_five_languages_with_constraints_and_a_per_edge_site(five_languages):
    assert_agrees(chain_scores(FIVE, expectations(FIVE, 2**15), five_languages[0]))


def test_a_run_compiles_its_iteration_once_and_nothing_after_it(five_languages):
    events = five_languages[1]
    assert sum("call" in event for event in events) == 1
    assert set(events[events.index("start") :]) == {"start"}
