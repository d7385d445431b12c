"""Every number that a model takes as given, and the model with other values for them."""

from collections import OrderedDict
from collections.abc import Mapping
from copy import copy
from functools import partial
from itertools import product
from typing import Any, Literal, NamedTuple

import jax
import numpy as np
from jax import Array
from jaxtyping import Float

from ppl_lang.distributions import TreePrior
from ppl_lang.inference import Point, Target
from ppl_lang.inference.hyperparameters import Edited, hyperparameters, with_hyperparameters
from ppl_lang.inference.sites import Site, is_continuous
from ppl_lang.inference.start import start_points
from ppl_lang.influence.dates import Shifter, restated, stated_dates

# Larger arrays are taken for data.
_MOST_ENTRIES = 1_000


class Knob(NamedTuple):
    name: str
    kind: Literal["prior", "calibration", "weight"]
    value: float
    in_years: bool = False


class Knobs:
    """`listed` has the dates, if the run is `dated`, and then the other constants."""

    def __init__(self, target: Target, points: Point, dated: bool) -> None:
        self._target, self._constants = target, _constants(target, points)
        self._dates = stated_dates(target.tree_space) if dated else []
        self._shift_dates = Shifter(target.tree_space, self._dates)
        self._entries = {
            label: (name, index)
            for name, value in self._constants.items()
            for label, index in entries(target, name, value.shape).items()
        }
        self.listed = [Knob(x.name, "calibration", x.value, x.in_years) for x in self._dates]
        for label, (name, index) in self._entries.items():
            self.listed.append(Knob(label, "prior", float(self._constants[name][index])))

    def shifted(self, shifts: Float[Array, " knobs"]) -> Target:
        """For small shifts, which may be traced."""
        sizes = np.cumsum([len(self._dates), *(x.size for x in self._constants.values())])
        values = {
            name: value + shifts[start : start + value.size].reshape(value.shape)
            for (name, value), start in zip(self._constants.items(), sizes, strict=False)
        }
        edit = partial(self._shift_dates, shifts=shifts[: len(self._dates)])
        target = copy(self._target)
        target.model, target.tree_space = self._model(values, edit), edit(target.tree_space)
        return target

    def turned(self, changes: Mapping[str, float]) -> Target:
        """The posterior of a fit that was given these values."""
        values: dict[str, np.ndarray] = {}
        for label in changes.keys() & self._entries.keys():
            name, index = self._entries[label]
            values.setdefault(name, self._constants[name].copy())[index] = changes[label]
        model = self._model({}, partial(restated, values=changes))
        return Target(model, self._target.fixed | values, self._target.moves)

    def _model(self, values: Mapping[str, Any], edit_tree_prior: Any) -> Edited:
        def edit(site: Site) -> None:
            if isinstance(site.get("fn"), TreePrior):
                site["fn"] = edit_tree_prior(site["fn"])

        return Edited(with_hyperparameters(self._target.model, values, self._constants), edit)


def entries(target: Target, name: str, shape: tuple[int, ...]) -> dict[str, tuple[int, ...]]:
    """The name of each entry of a site's value, as in a summary, with its index."""
    labels = [list(map(str, range(size))) for size in shape]
    for plate, sites in target.axes.items():
        if shape and name in sites and plate in target.labels:
            labels[sites[name]] = list(target.labels[plate])
    names = (f"{name}[{','.join(each)}]" if each else name for each in product(*labels))
    return dict(zip(names, np.ndindex(shape), strict=True))


def _constants(target: Target, points: Point) -> dict[str, np.ndarray]:
    """Held values, and the hyperparameters that no sampled value changes.

    A private continuous site is a device of its model, such as a standard score, and is left out.
    """

    @jax.jit
    def numbers(point: Point) -> dict[str, Any]:
        found: dict[str, Any] = OrderedDict()
        for name, site in target.sites_at(point).items():
            if name in target.fixed:
                found |= {name: target.fixed[name]} if is_continuous(site) else {}
            elif name[0] != "_" or name not in target.continuous:
                found |= hyperparameters(site)
        return found

    rows = np.linspace(0, len(points.tree.ages) - 1, 20).astype(int)
    tried = [jax.tree.map(lambda x, row=row: x[row], points) for row in rows]
    tried += start_points(target, [np.random.default_rng(0)])
    first, *others = jax.device_get([numbers(jax.tree.map(_like, x, tried[0])) for x in tried])
    return {
        name: np.array(value, float)
        for name, value in first.items()
        if all(np.array_equal(value, each[name]) for each in others)
        and np.isfinite(value).all()
        and 0 < np.size(value) <= _MOST_ENTRIES
    }


def _like(array: Any, other: Any) -> np.ndarray:
    return np.asarray(array, np.asarray(other).dtype)
