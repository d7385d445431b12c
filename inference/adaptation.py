"""Learning the kernels' settings from what they report during warm-up."""

import math
from collections import deque
from typing import Any, Self

import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from ppl_lang.inference.catastrophe_kernel import CatastropheTuning
from ppl_lang.inference.contact_kernel import ContactTuning
from ppl_lang.inference.iteration import Info, Tuning
from ppl_lang.inference.nuts_kernel import NutsInfo, NutsTuning, in_coordinates
from ppl_lang.inference.ridges import find_ridges
from ppl_lang.inference.slots import SLOTS
from ppl_lang.inference.target import OUTCOMES, Point
from ppl_lang.inference.tree_kernel import TreeTuning

type Arrays = dict[str, np.ndarray]

_NUTS_ACCEPTANCE = 0.8
_FLIP_ACCEPTANCE = 0.45
# Interchanges, regrafts and rerootings in an iteration, for each unit of their total weight.
_TREE_EFFORT = [1.0, 1.0, 0.15]
# A placement whose proposals are this promising gets half the weight. Every one gets some.
_PROMISING, _LEAST_WEIGHT = 0.14, 0.01
# An iteration with contacts costs so much that the topology can have this many times more.
_BESIDE_CONTACTS = np.array([10, 1.5, 10])
# Births or deaths, lattice steps and flips in an iteration.
_CATASTROPHE_EFFORT = [2, 1, 30]
# Replacements, slides and changes of strength for each contact in an iteration.
_CONTACT_EFFORT = [4, 1, 1]
_POLYMORPHISM_EFFORT = 4
_SQUEEZES = 3
_NUMBERS = ("_step_size", "_eagerness", "_mobility", "_tree_effort")
_TABLES = ("_variances", "_ridges", "_weights", "_contact_weights")
_MEANS = ("_curvatures", "_promises", "_contact_chances")


class _Means:
    """A running mean for each slot, which starts at a guess and slowly forgets."""

    def __init__(self, slots: int, guess: float, confidence: float) -> None:
        self.evidence = np.zeros((2, slots))  # totals and counts
        self._guess, self._confidence = guess, confidence

    def add(self, slots: ArrayLike, values: ArrayLike) -> None:
        slots, values = np.asarray(slots), np.asarray(values)
        usable = (slots >= 0) & np.isfinite(values)
        np.add.at(self.evidence[0], slots[usable], values[usable])
        np.add.at(self.evidence[1], slots[usable], 1.0)

    def read(self, memory: float) -> np.ndarray:
        totals, counts = self.evidence
        means = (totals + self._guess * self._confidence) / (counts + self._confidence)
        self.evidence *= memory
        return means


class Adaptation:
    """Step sizes follow every iteration. Tables change only at the end of a window."""

    def __init__(
        self,
        languages: int,
        is_mixture: bool = False,
        contacts: bool = False,
        state: Arrays | None = None,
        tree_effort: float = 1.0,
    ) -> None:
        self._languages, self._is_mixture = languages, is_mixture
        self._tree_effort = np.array(_TREE_EFFORT) * (_BESIDE_CONTACTS if contacts else tree_effort)
        self._step_size, self._eagerness = 0.05, 0.05
        # The mean squared gradient is the mean curvature. A clade not yet seen is likely to be
        # weakly supported, which leaves its age loose.
        self._curvatures = _Means(SLOTS, guess=8.0, confidence=1.0)
        self._promises = _Means(3 * SLOTS, guess=1.0, confidence=0.2)
        self._contact_chances = _Means(SLOTS, guess=0.05, confidence=1.0)
        self._history: deque[NutsInfo] = deque(maxlen=400)
        self._mobility = np.full(3, float(languages))
        self._even = jnp.asarray(np.ones(3 * SLOTS))
        if state is None:
            self.end_window(memory=0.0)
        else:
            self._restore(state)

    @classmethod
    def of(cls, point: Point, state: Arrays | None = None, tree_effort: float = 1.0) -> Self:
        outcomes = point.values.get(OUTCOMES)
        has_contacts = outcomes is not None and len(outcomes) > 0
        languages = point.tree.topology.languages
        return cls(languages, outcomes is not None, has_contacts, state, tree_effort)

    def tuning(self, heat: float = 1.0, searching: bool = False) -> Tuning:
        """While `searching`, topology gets most of the effort, and events get none.

        On a poor tree every multistate character is an outlier, and the likelihood shows no way to
        a better one. So that search is greedy, and follows parsimony.
        """
        tree = (
            [self._languages, self._languages, 4]
            if searching
            else np.ceil(self._mobility * self._tree_effort)
        )
        weights = self._even if searching else self._weights
        # These stay NumPy's, as copying each to the device would cost more than passing it.
        array: Any = np.array
        return Tuning(
            array(heat),
            TreeTuning(
                array([*tree, 1, _SQUEEZES], int), weights, array(searching and self._is_mixture)
            ),
            CatastropheTuning(array(_CATASTROPHE_EFFORT) * (not searching), array(self._eagerness)),
            NutsTuning(array(self._step_size), self._variances, self._ridges),
            ContactTuning(array(_CONTACT_EFFORT) * (not searching), self._contact_weights),
            array(_POLYMORPHISM_EFFORT),
            array(1 if searching else np.clip(self._languages // 20, 2, 4)),
        )

    def observe(self, info: Info, gain: float, searching: bool = False) -> None:
        self._step_size *= math.exp(gain * (info.nuts.acceptance - _NUTS_ACCEPTANCE))
        nuts = in_coordinates(info.nuts, self.tuning().nuts)
        self._curvatures.add(nuts.slots, nuts.gradient**2)
        if not searching:
            self._history.append(nuts)
            self._eagerness *= math.exp(gain * (info.flip_acceptance - _FLIP_ACCEPTANCE))
            self._eagerness = min(self._eagerness, 1.0)
            self._promises.add(*info.tree.reports)
            if info.contacts:
                self._contact_chances.add(*info.contacts)
            self._mobility += 0.1 * (info.tree.total_weights - self._mobility)

    def end_window(self, memory: float) -> None:
        """Publish the tables, and keep the share `memory` of the evidence on curvature."""
        variances = 1 / self._curvatures.read(memory)
        self._variances = jnp.asarray(variances)
        self._ridges = jnp.asarray(find_ridges(self._history, variances))
        # The slowest clade decides when a run ends, so all that move at all get a like effort.
        squares = self._promises.read(memory=1.0) ** 2
        self._weights = jnp.asarray(np.maximum(squares / (squares + _PROMISING**2), _LEAST_WEIGHT))
        self._contact_weights = jnp.asarray(self._contact_chances.read(memory=1.0))

    def state(self, is_warm: bool) -> Arrays:
        """Once warm-up is over, the evidence is left out."""
        state = {name: np.array(getattr(self, name)) for name in _NUMBERS}
        tables = {name: np.asarray(getattr(self, name)) for name in _TABLES}
        if not is_warm:
            tables |= {name: getattr(self, name).evidence for name in _MEANS}
            state |= {
                f"history {name}": np.array([getattr(each, name) for each in self._history])
                for name in NutsInfo._fields
            }
        for name, table in tables.items():
            # Nearly all slots hold one value.
            usual = np.median(table.flat[:99])
            places = np.flatnonzero(table != usual)
            state |= {name: np.append(table.flat[places], usual), f"{name} places": places}
            state[f"{name} shape"] = np.array(table.shape)
        return state

    def _restore(self, state: Arrays) -> None:
        for name in _NUMBERS:
            setattr(self, name, state[name].copy() if state[name].ndim else float(state[name]))
        for name in filter(state.__contains__, _TABLES + _MEANS):
            table = np.full(state[f"{name} shape"], state[name][-1])
            table.flat[state[f"{name} places"]] = state[name][:-1]
            if name in _MEANS:
                getattr(self, name).evidence = table
            else:
                setattr(self, name, jnp.asarray(table))
        fields = (state.get(f"history {name}", ()) for name in NutsInfo._fields)
        self._history.extend(map(NutsInfo._make, zip(*fields, strict=True)))
