"""What a worker does: a few seconds of one chain, from its state to its next state."""

import time
from typing import NamedTuple

import jax
import numpy as np

from ppl_lang.inference.adaptation import Arrays
from ppl_lang.inference.chain import Chain
from ppl_lang.inference.devices import find_device
from ppl_lang.inference.program import compiled, first_arguments
from ppl_lang.runs.progress import ITERATION


class Stretch(NamedTuple):
    state: Arrays
    records: np.ndarray | None  # a structured array, with a row for each new draw
    cpu_seconds: float


def probe(program: bytes, device: str, state: Arrays) -> tuple[bool, float]:
    """Whether a chain can start here. It leaves the program compiled, for the other workers."""
    began = time.process_time()
    iterate = compiled(program, place := find_device(device))
    with jax.default_device(place):
        _, info = iterate(*first_arguments(Chain.restored(iterate, state).point))
    return bool(np.isfinite(info.draw["log_posterior"])), time.process_time() - began


def advance(
    program: bytes, device: str, state: Arrays, seconds: float, draws: int | None, thinning: int
) -> Stretch:
    """Take up to so many `draws`, and at least one. With `None`, warm up."""
    began = time.process_time()
    iterate = compiled(program, place := find_device(device))
    with jax.default_device(place):
        chain, end = Chain.restored(iterate, state), time.monotonic() + seconds
        first = chain.iterations

        def stop() -> bool:
            return chain.iterations > first and time.monotonic() > end

        if draws is None:
            chain.warm_up(stop)
        else:
            chain.sample(draws, thinning, stop)
    records = None
    if chain.draws:
        fields = [(name, x.dtype, x.shape) for name, x in chain.draws[0].items()]
        records = np.empty(len(chain.draws), [*fields, (ITERATION, np.int64, ())])
        for name in chain.draws[0]:
            records[name] = [draw[name] for draw in chain.draws]
        records[ITERATION] = first + thinning * np.arange(1, len(records) + 1)
    return Stretch(chain.state(), records, time.process_time() - began)
