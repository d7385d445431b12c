"""Several chains side by side, run until a judge is satisfied or time is up."""

import math
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from ppl_lang.inference.program import Program
from ppl_lang.inference.stretches import advance, probe
from ppl_lang.inference.workers import Workers
from ppl_lang.runs.progress import Draws, Progress

type Ending = Literal["finished", "time", "interrupt"]

# Diagnostics need a few draws, so a stopped run still takes this many.
LEAST_DRAWS = 8
FIRST_ROUND = 500
_GROWTH = 1.2
# Past this many draws in a chain, every other one is dropped.
_MOST_DRAWS = 4_000
# Warm-up gives way to sampling when this share of the time is gone.
_WARM_UP_SHARE = 0.7
_STRETCH_SECONDS, _SAVE_SECONDS = 2.0, 10.0
# A stretch begins by restoring each of its chains, so one of several is up to this much longer.
_LONGEST_STRETCH = 5


class Judgement(NamedTuple):
    done: bool
    unsettled: bool  # the early draws may still belong to warm-up
    progress: float  # from 0 to 1
    status: str


class Sampler:
    """Hands stretches of the chains to workers, and keeps `progress` up to date.

    `save` is called with it every few seconds, and at the end.
    """

    def __init__(
        self,
        program: Program,
        workers: Workers,
        progress: Progress,
        save: Callable[[Progress], None],
        first_round: int = FIRST_ROUND,
    ) -> None:
        self.progress, self.interrupted = progress, threading.Event()
        self._program, self._workers, self._save = program, workers, save
        self._first_round, self._saved = first_round, time.monotonic()

    def can_start(self) -> bool:
        task = self._workers.executor.submit(probe, self._program, self.progress.states[0])
        possible, seconds = task.result()
        self.progress.cpu_seconds += seconds * self._workers.are_elsewhere
        return possible

    def run(
        self,
        judge: Callable[[Draws], Judgement],
        draws: int | None = None,
        deadline: float = math.inf,
        show: Callable[[str, float | None], None] = lambda status, progress: None,
    ) -> Ending:
        """Take exactly `draws` in each chain, or else as many as `judge` asks for.

        The judge is asked at fixed numbers of draws, so a seed gives one result on any schedule.
        `deadline` is on the clock of `time.monotonic`.
        """
        now, self.progress.goal = time.monotonic(), draws or self.progress.goal or self._first_round
        self._save(self.progress)
        self._advance(
            None,
            now + _WARM_UP_SHARE * (deadline - now),
            lambda: show(f"warming up, iteration {self.progress.iterations}", None),
        )
        self._save(self.progress)
        if not all(state["is_warm"] for state in self.progress.states):
            # These draws are makeshift. A resumed run finishes its warm-up, as if never stopped.
            states, records = list(self.progress.states), list(self.progress.records)
            self.progress = replace(self.progress, states=states, records=records)
            self._save = lambda progress: None
        ending = self._rounds(judge, draws, deadline, show)
        self._save(self.progress)
        return ending

    def _rounds(
        self,
        judge: Callable[[Draws], Judgement],
        draws: int | None,
        deadline: float,
        show: Callable[[str, float | None], None],
    ) -> Ending:
        progress, judgement = self.progress, Judgement(False, False, 0.0, "sampling")

        def tick() -> None:
            share = progress.count / draws if draws else judgement.progress
            show(f"{judgement.status}, {progress.count} draws a chain", share)

        while True:
            self._advance(progress.goal, deadline, tick)
            if progress.count < progress.goal:
                return "interrupt" if self.interrupted.is_set() else "time"
            if draws or (judgement := judge(progress.draws())).done:
                return "finished"
            dropped = progress.goal // 10 if judgement.unsettled else 0
            stride = 2 if progress.goal * _GROWTH > _MOST_DRAWS else 1
            progress.records = [each[dropped::stride] for each in progress.records]
            progress.thinning *= stride
            progress.goal = round(progress.count * (_GROWTH + 0.1 * judgement.unsettled))

    def _advance(self, goal: int | None, deadline: float, tick: Callable[[], None]) -> None:
        """Bring every chain to `goal` draws, or with `None` to the end of its warm-up, in turns."""
        progress, began = self.progress, time.process_time()
        count, size = len(progress.states), self._program.lanes or 1
        waiting = deque(range(first, first + size) for first in range(0, count, size))
        running: dict[Future, range] = {}
        while waiting or running:
            while waiting and len(running) < self._workers.width:
                if task := self._submit(group := waiting.popleft(), goal, deadline):
                    running[task] = group
            for task in wait(running, timeout=0.5, return_when=FIRST_COMPLETED).done:
                waiting.append(group := running.pop(task))
                stretches, seconds = task.result()
                for chain, (state, records) in zip(group, stretches, strict=True):
                    progress.states[chain] = state
                    if records is not None:
                        old = [progress.records[chain]] if len(progress.records[chain]) else []
                        progress.records[chain] = np.concatenate([*old, records])
                progress.cpu_seconds += (elsewhere := seconds * self._workers.are_elsewhere)
                if goal is not None:
                    now = time.process_time()
                    progress.sampling_cpu_seconds += elsewhere + now - began
                    began = now
            tick()
            if time.monotonic() > self._saved + _SAVE_SECONDS:
                self._save(progress)
                self._saved = time.monotonic()

    def _submit(self, group: range, goal: int | None, deadline: float) -> Future | None:
        states = [self.progress.states[chain] for chain in group]
        left = 0 if self.interrupted.is_set() else deadline - time.monotonic()
        if goal is None:
            draws, is_done = None, all(state["is_warm"] for state in states) or left <= 0
        else:
            goal = goal if left > 0 else min(goal, LEAST_DRAWS)
            draws = [goal - len(self.progress.records[chain]) for chain in group]
            is_done = max(draws) <= 0
        if is_done:
            return None
        seconds = _STRETCH_SECONDS * min(len(group), _LONGEST_STRETCH)
        seconds = min(seconds, left) if left > 0 else seconds
        task = partial(advance, self._program, states, seconds, draws, self.progress.thinning)
        return self._workers.executor.submit(task)
