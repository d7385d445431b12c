"""What a worker does: a few seconds of some chains, from their states to their next states."""

import time
from typing import NamedTuple

import jax
import numpy as np

from ppl_lang.inference.adaptation import Arrays
from ppl_lang.inference.chain import Chain
from ppl_lang.inference.devices import find_device
from ppl_lang.inference.lockstep import Lockstep
from ppl_lang.inference.program import Program, compiled, first_arguments
from ppl_lang.runs.progress import ITERATION


class Stretch(NamedTuple):
    state: Arrays
    records: np.ndarray | None  # a structured array, with a row for each new draw


def probe(program: Program, state: Arrays) -> tuple[bool, float]:
    """Whether a chain can start here. It leaves the program compiled, for the other workers."""
    began = time.process_time()
    iterate = compiled(program.code, place := find_device(program.device))
    with jax.default_device(find_device()):
        request = first_arguments(Chain.restored(iterate, state).point)
        if program.lanes:
            _, info = Lockstep(iterate, program.lanes, place).answers({0: request})[0]
        else:
            _, info = iterate(*request)
    return bool(np.isfinite(info.draw["log_posterior"])), time.process_time() - began


def advance(
    program: Program, states: list[Arrays], seconds: float, draws: list[int] | None, thinning: int
) -> tuple[list[Stretch], float]:
    """Take up to so many `draws` in each chain, or with `None` warm up. Also gives the CPU time.

    However few the `seconds`, a chain with work to do takes one draw, or one iteration of warm-up.
    """
    began = time.process_time()
    iterate = compiled(program.code, place := find_device(program.device))
    # Adaptation is NumPy's work, so its tables stay on the host whatever the program's device.
    with jax.default_device(find_device()):
        chains = [Chain.restored(iterate, state) for state in states]
        if program.lanes:
            _together(Lockstep(iterate, program.lanes, place), chains, seconds, draws, thinning)
        else:
            _alone(chains[0], seconds, draws, thinning)
    stretches = [Stretch(chain.state(), _records(chain, thinning)) for chain in chains]
    return stretches, time.process_time() - began


def _alone(chain: Chain, seconds: float, draws: list[int] | None, thinning: int) -> None:
    first, end = chain.iterations, time.monotonic() + seconds

    def stop() -> bool:
        return chain.iterations > first and time.monotonic() > end

    if draws is None:
        chain.warm_up(stop)
    else:
        chain.sample(draws[0], thinning, stop)


def _together(
    lockstep: Lockstep, chains: list[Chain], seconds: float, draws: list[int] | None, thinning: int
) -> None:
    """The clock is read once for all, so that their windows of warm-up keep ending together."""
    is_late, end = False, time.monotonic() + seconds

    def stop() -> bool:
        return is_late

    if draws is None:
        schedules = [chain.warming(stop) for chain in chains]
    else:
        schedules = [x.sampling(n, thinning, stop) for x, n in zip(chains, draws, strict=True)]
    for _ in lockstep.iterations(schedules):
        is_late = time.monotonic() > end


def _records(chain: Chain, thinning: int) -> np.ndarray | None:
    if not chain.draws:
        return None
    fields = [(name, x.dtype, x.shape) for name, x in chain.draws[0].items()]
    records = np.empty(len(chain.draws), [*fields, (ITERATION, np.int64, ())])
    for name in chain.draws[0]:
        records[name] = [draw[name] for draw in chain.draws]
    records[ITERATION] = chain.iterations - thinning * np.arange(len(records))[::-1]
    return records
