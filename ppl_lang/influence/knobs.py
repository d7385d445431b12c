"""Every number that a model takes as given, and the model with other values for them."""

from collections import OrderedDict
from collections.abc import Mapping, Sequence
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
from ppl_lang.influence.limits import Limits, limits_of, reaches_of
from ppl_lang.influence.weights import Weights
from ppl_lang.trees.stacks import evenly_spaced

# Larger arrays are taken for data.
_MOST_ENTRIES = 1_000


class Knob(NamedTuple):
    name: str
    kind: Literal["prior", "calibration", "weight"]
    value: float
    in_years: bool = False


class Knobs:
    """`listed` has the dates, if the run is `dated`, and then the other constants.

    In those that are `left_out`, the draws cannot give a derivative. `weights` are the powers of
    the likelihood's parts, and `reaches` say how far from a limit the draws follow it.
    """

    def __init__(self, target: Target, points: Point, dated: bool) -> None:
        self._target, (self._constants, self.left_out) = target, _constants(target, points)
        self.reaches, self.weights = reaches_of(target, points), Weights(target)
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


def _constants(target: Target, points: Point) -> tuple[dict[str, np.ndarray], list[str]]:
    """Held values and the hyperparameters that no sampled value changes; and those left out.

    A private continuous site is a device of its model, such as a standard score, and has none.
    """

    @jax.jit
    def numbers(point: Point) -> dict[str, Any]:
        """Each number, with the limits of its site if that is continuous."""
        found: dict[str, Any] = OrderedDict()
        for name, site in target.sites_at(point).items():
            is_smooth = site["type"] == "sample" and is_continuous(site)
            limits = limits_of(site) if is_smooth else Limits(-np.inf, np.inf)
            if name in target.fixed:
                found |= {name: (target.fixed[name], limits)} if is_smooth else {}
            elif name[0] != "_" or name not in target.continuous:
                found |= {key: (x, limits) for key, x in hyperparameters(site).items()}
        return found

    tried = [points.draw(row) for row in evenly_spaced(len(points.tree.ages), 20)]
    tried += start_points(target, [np.random.default_rng(0)])
    found = jax.device_get([numbers(jax.tree.map(_like, x, tried[0])) for x in tried])
    constants, left_out = {}, []
    for name, (value, limits) in found[0].items():
        values, all_limits = zip(*(each[name] for each in found), strict=True)
        if _are_alike(values) and np.isfinite(value).all() and 0 < value.size <= _MOST_ENTRIES:
            if name.rpartition(".")[2] in ("low", "high", "total_count"):
                # Only the limits that a continuous site declares as its own can be followed.
                is_usable = any(np.allclose(value, each, atol=0) for each in limits)
            elif "." not in name:
                # Terms of chance 0 vanish on a limit, and one that moves bounds other sites.
                is_inside = bool(np.all((limits.low < value) & (value < limits.high)))
                is_usable = is_inside and all(map(_are_alike, zip(*all_limits, strict=True)))
            else:
                is_usable = True
            if is_usable:
                constants[name] = np.array(value, float)
            else:
                left_out.append(name)
    return constants, left_out


def _are_alike(arrays: Sequence[np.ndarray]) -> bool:
    return all(np.array_equal(arrays[0], each) for each in arrays)


def _like(array: Any, other: Any) -> np.ndarray:
    return np.asarray(array, np.asarray(other).dtype)
