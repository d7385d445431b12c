"""Several chains side by side, run until a judge is satisfied or time is up."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import partial
from typing import Literal, NamedTuple

import jax
import numpy as np

from ppl_lang.data import InputError
from ppl_lang.inference.adaptation import Adaptation
from ppl_lang.inference.chain import Chain
from ppl_lang.inference.devices import COMPILER_OPTIONS
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.iteration import iterate
from ppl_lang.inference.start import start_points
from ppl_lang.inference.target import Target

type Draws = dict[str, np.ndarray]  # each with the axes chain, draw, …
type Ending = Literal["finished", "time", "interrupt"]

# Diagnostics need a few draws, so a stopped run still takes this many.
LEAST_DRAWS = 8
_FIRST_ROUND = 500
_GROWTH = 1.2
# Past this many draws in a chain, every other one is dropped.
_MOST_DRAWS = 4_000
# Warm-up gives way to sampling when this share of the time is gone.
_WARM_UP_SHARE = 0.7


class Judgement(NamedTuple):
    done: bool
    unsettled: bool  # the early draws may still belong to warm-up
    progress: float  # from 0 to 1
    status: str


class Sampling(NamedTuple):
    draws: Draws
    ending: Ending
    thinning: int
    cpu_seconds: float  # after warm-up, and without the judge's


class Sampler:
    """Chains are threads, which share one compiled iteration. JAX runs it outside Python's lock."""

    def __init__(
        self,
        target: Target,
        guide: Guide,
        chains: int,
        seed: int | None,
        device: jax.Device,
    ) -> None:
        rngs = np.random.default_rng(seed).spawn(chains)
        self.interrupted = threading.Event()
        points = jax.device_put(start_points(target, rngs), device)
        key = np.zeros(2, np.uint32)
        first = key, points[0], Adaptation(points[0].tree.topology.languages).tuning()
        compiled = jax.jit(partial(iterate, target, guide)).lower(*first).compile(COMPILER_OPTIONS)
        if not np.isfinite(compiled(*first)[1].draw["log_posterior"]):
            raise InputError(target.why_impossible(points[0]))
        self.chains = [Chain(compiled, *each) for each in zip(points, rngs, strict=True)]

    def run(
        self,
        judge: Callable[[Draws], Judgement],
        draws: int | None = None,
        deadline: float = math.inf,
        show: Callable[[str, float | None], None] = lambda status, progress: None,
    ) -> Sampling:
        """Take exactly `draws` in each chain, or else as many as `judge` asks for.

        The judge is asked at fixed numbers of draws, so a seed gives one result on any schedule.
        `deadline` is on the clock of `time.monotonic`.
        """

        def past(moment: float) -> bool:
            return self.interrupted.is_set() or time.monotonic() > moment

        now = time.monotonic()
        self._each(
            lambda chain: chain.warm_up(partial(past, now + _WARM_UP_SHARE * (deadline - now))),
            lambda: show(f"warming up, iteration {min(c.iterations for c in self.chains)}", None),
        )
        count, thinning, cpu_seconds = draws or _FIRST_ROUND, 1, 0.0
        judgement = Judgement(False, False, 0.0, "sampling")

        def sample(chain: Chain) -> None:
            chain.sample(
                count, thinning, lambda: len(chain.draws) >= LEAST_DRAWS and past(deadline)
            )

        def tick() -> None:
            taken = min(len(chain.draws) for chain in self.chains)
            show(
                f"{judgement.status}, {taken} draws a chain",
                taken / draws if draws else judgement.progress,
            )

        while True:
            began = time.process_time()
            self._each(sample, tick)
            cpu_seconds += time.process_time() - began
            kept = self._stacked()
            if len(kept["ages"][0]) < count:
                ending: Ending = "interrupt" if self.interrupted.is_set() else "time"
                return Sampling(kept, ending, thinning, cpu_seconds)
            if draws or (judgement := judge(kept)).done:
                return Sampling(kept, "finished", thinning, cpu_seconds)
            dropped = count // 10 if judgement.unsettled else 0
            stride = 2 if count * _GROWTH > _MOST_DRAWS else 1
            for chain in self.chains:
                chain.draws = chain.draws[dropped::stride]
            thinning *= stride
            count = round(len(self.chains[0].draws) * (_GROWTH + 0.1 * judgement.unsettled))

    def _each(self, work: Callable[[Chain], None], tick: Callable[[], None]) -> None:
        with ThreadPoolExecutor(len(self.chains)) as pool:
            futures = [pool.submit(work, chain) for chain in self.chains]
            while wait(futures, timeout=0.5).not_done:
                tick()
        for future in futures:
            future.result()

    def _stacked(self) -> Draws:
        count = min(len(chain.draws) for chain in self.chains)
        return {
            name: np.array([[draw[name] for draw in chain.draws[:count]] for chain in self.chains])
            for name in self.chains[0].draws[0]
        }
