"""One Markov chain: its warm-up, and the draws that it keeps."""

from collections.abc import Callable

import jax
import numpy as np
from jax import Array

from ppl_lang.inference.adaptation import Adaptation
from ppl_lang.inference.iteration import Info, Tuning
from ppl_lang.inference.target import OUTCOMES, Point

type Iterate = Callable[[Array | np.ndarray, Point, Tuning], tuple[Point, Info]]
type Draw = dict[str, np.ndarray]

_HEATS = np.geomspace(0.02, 1.0, 12)
_ITERATIONS_PER_HEAT = 10
# Contacts and the tree freeze together, so they have a second and slower annealing.
_CONTACT_HEATS = np.linspace(0.5, 0.95, 10)
_ITERATIONS_PER_CONTACT_HEAT = 25
_WINDOW = 50
_LEAST_WINDOWS = 8


class Chain:
    """Everything random in a chain comes from `rng`, so its draws do not depend on the others."""

    def __init__(self, iterate: Iterate, point: Point, rng: np.random.Generator) -> None:
        self.point = point
        self.draws: list[Draw] = []
        self.iterations = 0
        self._iterate, self._rng = iterate, rng
        self._has_contacts = len(point.values.get(OUTCOMES, ())) > 0
        self._adaptation = Adaptation(
            point.tree.topology.languages, OUTCOMES in point.values, self._has_contacts
        )

    def warm_up(self, stop: Callable[[], bool]) -> None:
        """Anneal, then tune until the likelihood no longer climbs, then settle the step sizes."""
        for heat in _HEATS:
            self._window(_ITERATIONS_PER_HEAT, stop, gain=0.5, heat=heat, searching=True)
            self._adaptation.end_window(memory=0.3)
        for heat in _CONTACT_HEATS if self._has_contacts else ():
            self._window(_ITERATIONS_PER_CONTACT_HEAT, stop, gain=0.3, heat=heat)
            self._adaptation.end_window(memory=0.6)
        levels: list[float] = []
        while not stop() and (len(levels) < _LEAST_WINDOWS or levels[-1] > max(levels[:-1])):
            levels.append(self._window(_WINDOW, stop, gain=0.3))
            self._adaptation.end_window(memory=0.75)
        for gain in (0.1, 0.03):
            self._window(_WINDOW, stop, gain)

    def sample(self, count: int, thinning: int, stop: Callable[[], bool]) -> None:
        """Go on until `count` draws are kept, one in every `thinning` iterations."""
        tuning = jax.device_put(self._adaptation.tuning())
        while len(self.draws) < count and not stop():
            for _ in range(thinning):
                info = self._step(tuning)
            statistics = {"diverging": info.nuts.diverging, "n_steps": info.nuts.steps}
            self.draws.append({name: np.array(x) for name, x in (info.draw | statistics).items()})

    def _window(
        self,
        length: int,
        stop: Callable[[], bool],
        gain: float,
        heat: float = 1.0,
        searching: bool = False,
    ) -> float:
        """Iterate and adapt. Gives the mean log-likelihood."""
        total = 0.0
        for _ in range(length):
            if stop():
                break
            info = jax.tree.map(np.asarray, self._step(self._adaptation.tuning(heat, searching)))
            self._adaptation.observe(info, gain, searching)
            total += info.draw["log_likelihood"]
        return total / length

    def _step(self, tuning: Tuning) -> Info:
        key = self._rng.integers(1 << 32, size=2, dtype=np.uint32)
        self.point, info = self._iterate(key, self.point, tuning)
        self.iterations += 1
        return info
