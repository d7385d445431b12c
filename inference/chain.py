"""One Markov chain: its warm-up, and the draws that it keeps."""

import json
from collections.abc import Callable, Generator
from typing import NamedTuple, Self

import jax
import numpy as np
from jax import Array

from ppl_lang.inference.adaptation import Adaptation, Arrays
from ppl_lang.inference.iteration import Info, Tuning
from ppl_lang.inference.target import OUTCOMES, Point
from ppl_lang.trees import Topology, Tree

type Request = tuple[np.ndarray, Point, Tuning]
type Answer = tuple[Point, Info]
type Iterate = Callable[[Array | np.ndarray, Point, Tuning], Answer]
# A schedule. It yields the arguments of each iteration, and is sent the result.
type Steps = Generator[Request, Answer]


def next_request(steps: Steps, answer: Answer | None) -> Request | None:
    """`None` is both the first answer and the sign that the schedule has ended."""
    try:
        return next(steps) if answer is None else steps.send(answer)
    except StopIteration:
        return None


class _Window(NamedTuple):
    length: int
    gain: float
    memory: float | None = None  # if it ends by publishing the tables
    heat: float = 1.0
    searching: bool = False


_ANNEALING = [_Window(10, 0.5, 0.3, heat, True) for heat in np.geomspace(0.02, 1.0, 12)]
# Contacts and the tree freeze together, so they have a second and slower annealing.
_CONTACT_ANNEALING = [_Window(25, 0.3, 0.6, heat) for heat in np.linspace(0.5, 0.95, 10)]
_TUNING, _LEAST_WINDOWS = _Window(50, 0.3, 0.75), 8
_SETTLING = [_Window(50, 0.1), _Window(50, 0.03)]


class Chain:
    """Everything random in a chain comes from `rng`, so its draws do not depend on the others.

    It can stop after any iteration, and go on elsewhere from its `state` as if it had not.
    """

    def __init__(
        self,
        iterate: Iterate,
        point: Point,
        rng: np.random.Generator,
        tuned: Arrays | None = None,
        tree_effort: float = 1.0,
    ) -> None:
        self.point = point
        self.draws: list[Arrays] = []
        self.iterations = 0
        self._iterate, self._rng = iterate, rng
        self._annealing = _ANNEALING + _CONTACT_ANNEALING * bool(
            len(point.values.get(OUTCOMES, ()))
        )
        self._adaptation = Adaptation.of(point, tuned, tree_effort)
        # The mean log-likelihood of each window so far, and each iteration's in this one.
        self._levels: list[float] = []
        self._recent: list[float] = []

    def warm_up(self, stop: Callable[[], bool]) -> None:
        self._follow(self.warming(stop))

    def sample(self, count: int, thinning: int, stop: Callable[[], bool]) -> None:
        self._follow(self.sampling(count, thinning, stop))

    def warming(self, stop: Callable[[], bool]) -> Steps:
        """Anneal, then tune until the likelihood no longer climbs, then settle the step sizes."""
        while (window := self._window()) and not stop():
            tuning = self._adaptation.tuning(window.heat, window.searching)
            info = jax.tree.map(np.asarray, (yield from self._step(tuning)))
            self._adaptation.observe(info, window.gain, window.searching)
            self._recent.append(float(info.draw["log_likelihood"]))
            if len(self._recent) == window.length:
                self._levels, self._recent = [*self._levels, sum(self._recent) / window.length], []
                if window.memory is not None:
                    self._adaptation.end_window(window.memory)

    def sampling(self, count: int, thinning: int, stop: Callable[[], bool]) -> Steps:
        """Go on until `count` draws are kept, one in every `thinning` iterations."""
        tuning = jax.device_put(self._adaptation.tuning())
        while len(self.draws) < count and not stop():
            for _ in range(thinning):
                info = yield from self._step(tuning)
            statistics = {"diverging": info.nuts.diverging, "n_steps": info.nuts.steps}
            self.draws.append({name: np.array(x) for name, x in (info.draw | statistics).items()})

    def state(self) -> Arrays:
        """All but the draws."""
        (topology, ages), is_warm = self.point.tree, self._window() is None
        state = {
            **{"children": topology.children, "parents": topology.parents, "ages": ages},
            **{f"site {name}": value for name, value in self.point.values.items()},
            **{"levels": self._levels, "recent": self._recent, "is_warm": is_warm},
            **{"iterations": self.iterations, "rng": json.dumps(self._rng.bit_generator.state)},
        }
        return {name: np.array(x) for name, x in state.items()} | self._adaptation.state(is_warm)

    @classmethod
    def restored(cls, iterate: Iterate, state: Arrays) -> Self:
        values: dict = {name[5:]: x for name, x in state.items() if name.startswith("site ")}
        links, ages = (state["children"], state["parents"]), state["ages"]
        point = jax.device_put(Point(Tree(Topology(*links), ages), values))  # type: ignore[arg-type]
        chain = cls(iterate, point, np.random.default_rng(), state)
        chain._rng.bit_generator.state = json.loads(str(state["rng"]))
        chain._levels, chain._recent = state["levels"].tolist(), state["recent"].tolist()
        chain.iterations = int(state["iterations"])
        return chain

    def _window(self) -> _Window | None:
        """The stage that warm-up has reached."""
        if len(self._levels) < len(self._annealing):
            return self._annealing[len(self._levels)]
        levels = self._levels[len(self._annealing) :]
        for count in range(_LEAST_WINDOWS, len(levels) + 1):
            if not levels[count - 1] > max(levels[: count - 1]):
                return next(iter(_SETTLING[len(levels) - count :]), None)
        return _TUNING

    def _follow(self, steps: Steps) -> None:
        answer = None
        while request := next_request(steps, answer):
            answer = self._iterate(*request)

    def _step(self, tuning: Tuning) -> Generator[Request, Answer, Info]:
        key = self._rng.integers(1 << 32, size=2, dtype=np.uint32)
        self.point, info = yield key, self.point, tuning
        self.iterations += 1
        return info
