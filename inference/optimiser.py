"""A search for the best tree and parameters: the sampler's discrete moves, and optax's L-BFGS."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np
import optax
from jax import Array
from jaxtyping import Float

from ppl_lang.inference.adaptation import Adaptation
from ppl_lang.inference.catastrophe_kernel import catastrophe_kernel
from ppl_lang.inference.chart import Chart
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.iteration import Tuning, rearrange
from ppl_lang.inference.target import Point, Target

type Position = Float[np.ndarray, " coordinates"]

# Below 1 the likelihood is weakened, and above 1 the moves are more and more greedy.
_HEATS = np.r_[np.geomspace(0.02, 1, 40), np.ones(40), np.geomspace(1, 30, 40)]
_SEARCHING, _CANDIDATES = 40, 10
_FEW_STEPS, _MOST_STEPS = 8, 5_000
# A climb ends when so many steps have gained less than so many nats.
_PATIENCE, _GAIN = 20, 1e-4


class Peak(NamedTuple):
    """The density is that of the unconstrained coordinates, in which a peak is never on a bound."""

    point: Point
    log_density: float
    is_reached: bool


class Optimiser:
    def __init__(self, target: Target, guide: Guide) -> None:
        def place(point: Point) -> tuple[Array, list[Any]]:
            return Chart(target, point, memo := target.memo(point)).position, memo

        def loss(
            position: Array, point: Point, memo: list[Any], heat: float
        ) -> tuple[Array, Point]:
            moved, density = Chart(target, point, memo).locate(position)
            return -density.tempered(heat), moved

        def moved(key: Array, point: Point, tuning: Tuning) -> Point:
            keys = jax.random.split(key, 8)
            point, memo, _ = rearrange(target, guide, keys, point, tuning)
            if not target.catastrophes:
                return point
            settings = tuning.heat, tuning.catastrophes
            return catastrophe_kernel(target, guide, memo, keys[1], point, *settings)[0]

        self.place, self._moved = jax.jit(place), jax.jit(moved)
        self.loss = jax.jit(jax.value_and_grad(loss, has_aux=True))
        lbfgs = optax.scale_by_lbfgs(memory_size=20)
        self._begin, self._direction = jax.jit(lbfgs.init), jax.jit(lbfgs.update)

    def search(self, point: Point, rng: np.random.Generator, stop: Callable[[], bool]) -> Peak:
        adaptation, peaks = Adaptation.of(point), [self.climb(point, _FEW_STEPS, _HEATS[0])]
        for number, heat in enumerate(_HEATS):
            if stop():
                break
            key = rng.integers(1 << 32, size=2, dtype=np.uint32)
            point = self._moved(key, peaks[-1].point, adaptation.tuning(heat, number < _SEARCHING))
            peaks.append(self.climb(point, _FEW_STEPS, min(heat, 1.0)))
        tops = (self.climb(each.point, 10 * _FEW_STEPS) for each in peaks[-_CANDIDATES:])
        return self.climb(max(tops, key=lambda each: each.log_density).point, _MOST_STEPS)

    def climb(self, point: Point, steps: int, heat: float = 1.0) -> Peak:
        """With the topology and the discrete sites held. A step is halved until it gains."""
        position, memo = self.place(point)
        loss = partial(self.loss, point=point, memo=memo, heat=float(heat))
        ((value, point), slope), state = loss(position), self._begin(position)
        values = [float(value)]
        for _ in range(steps):
            direction, state = self._direction(slope, state, position)
            for size in 0.5 ** np.arange(20):
                new = np.asarray(position) - size * np.asarray(direction)
                (value, moved), new_slope = loss(new)
                if -np.inf < float(value) < values[-1] and np.isfinite(new_slope).all():
                    position, point, slope = new, moved, new_slope
                    values.append(float(value))
                    break
            else:
                # The curvature that it learned misleads, as it can at the kink of a bound.
                state = self._begin(position)
                values.append(values[-1])
            if len(values) > _PATIENCE and not values[-1 - _PATIENCE] - values[-1] > _GAIN:
                return Peak(point, -values[-1], True)
        return Peak(point, -values[-1], False)
