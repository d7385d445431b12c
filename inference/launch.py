"""From a posterior to a sampler that is ready to run."""

from collections.abc import Callable
from functools import partial

import numpy as np

from ppl_lang.data import Characters, InputError, Joint, Traits
from ppl_lang.inference.chain import Chain
from ppl_lang.inference.devices import IN_LOCKSTEP
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.program import Program, cached, traced
from ppl_lang.inference.sampler import FIRST_ROUND, Sampler
from ppl_lang.inference.start import start_points
from ppl_lang.inference.target import Target
from ppl_lang.inference.workers import Workers
from ppl_lang.runs.progress import Progress


def launch(
    target: Target,
    data: Traits | Characters | Joint,
    chains: int,
    seed: int | None,
    workers: Workers,
    *,
    key: str | None = None,
    progress: Progress | None = None,
    save: Callable[[Progress], None] = lambda progress: None,
) -> Sampler:
    """Go on from `progress`, or else from random trees. `key` names the program in the cache."""
    rngs = np.random.default_rng(seed).spawn(chains)
    points = start_points(target, rngs)
    lanes = chains if workers.device in IN_LOCKSTEP else None
    code = cached(
        f"{key}-{lanes}" if key and lanes else key,
        lambda: traced(target, Guide.of(data), points[0], workers.device, lanes),
    )
    if progress is None:
        begin = partial(Chain, None, tree_effort=_tree_effort(target))  # type: ignore[arg-type]
        states = [begin(*each).state() for each in zip(points, rngs, strict=True)]
        progress = Progress(states, [np.zeros(0)] * chains)
    sampler = Sampler(
        Program(code, workers.device, lanes), workers, progress, save, _first_round(target)
    )
    if not sampler.can_start():
        raise InputError(target.why_impossible(points[0]))
    return sampler


def _tree_effort(target: Target) -> float:
    """The topology gets more steps where the rest of an iteration costs more."""
    return 2.5 if target.catastrophes or target.gradient_is_dear else 1.0


def _first_round(target: Target) -> int:
    """The draws before the first verdict. If they are cheap, more give a rare mode its chance."""
    languages = len(target.tree_space.calibrations.languages)
    draws = min(50_000 / languages, 2_000) / _tree_effort(target)
    return FIRST_ROUND if target.mixture else max(int(draws), FIRST_ROUND)
