"""The numbers that calibrations state, by name, and the tree prior with other values for them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from copy import copy
from dataclasses import replace
from math import inf
from typing import NamedTuple

import numpy as np
from jax import Array
from jax.flatten_util import ravel_pytree
from jaxtyping import Float

from ppl_lang.data import Calibration, InputError
from ppl_lang.data.ages import parse_density
from ppl_lang.distributions import TreePrior
from ppl_lang.distributions.tree_priors import UNBOUNDED
from ppl_lang.trees import Constraints
from ppl_lang.trees.construction import checked_constraints

MAX_ROOT_AGE = "max_root_age"
# The tables are linear in a bound and smooth in the rest, so a difference gives their slope.
_NUDGE = 1e-7


class Date(NamedTuple):
    name: str
    value: float
    in_years: bool
    twin: str = ""  # the other bound of a fixed age


def stated_dates(space: TreePrior) -> list[Date]:
    """A bound of 0 or infinity states nothing."""
    dates = [date for each in space.calibrations.calibrations for date in _dates(each)]
    bound = Date(MAX_ROOT_AGE, space.max_root_age, True)
    return dates + [bound] * (space.max_root_age < UNBOUNDED)


def tied_bounds(space: TreePrior) -> list[str]:
    """Equal bounds on one node. The slope of each differs on the two sides of its value."""
    table, names = space.calibrations, defaultdict(list)
    names[table.family, "max", space.max_root_age].append(MAX_ROOT_AGE)
    for each in table.calibrations:
        for name, value, *_ in _dates(each):
            if (field := name.rpartition(".")[2]).endswith(("min", "max")):
                names[table.group_of(each.taxa), field, value].append(name)
    return [name for tied in names.values() if tied[1:] for name in tied]


def _dates(calibration: Calibration) -> Iterator[Date]:
    for on_parent, low, high, density in calibration.datings:
        prefix = f"{calibration.name}.{'originate_' * on_parent}"
        for side, other, value in [("min", "max", low), ("max", "min", high)]:
            if 0 < value < inf:
                yield Date(prefix + side, value, True, (prefix + other) * (low == high))
        for key, value in parse_density(density).parameters.items() if density else ():
            yield Date(prefix + key, value, key not in ("sigma", "shape"))


def redated(calibration: Calibration, values: Mapping[str, float]) -> Calibration:
    fields = {}
    for prefix in "", "originate_":
        start = f"{calibration.name}.{prefix}"
        for side in "min", "max":
            fields[prefix + side] = values.get(start + side, getattr(calibration, prefix + side))
        if text := getattr(calibration, prefix + "density"):
            density = parse_density(text)
            given = {key: values.get(start + key, x) for key, x in density.parameters.items()}
            fields[prefix + "density"] = str(density._replace(parameters=given))
    return replace(calibration, **fields)  # type: ignore[arg-type]


def restated(prior: TreePrior, values: Mapping[str, float]) -> TreePrior:
    """The prior of a fit that was given these dates."""
    prior, table = copy(prior), prior.calibrations
    prior.max_root_age = prior.root_limit = values.get(MAX_ROOT_AGE, prior.max_root_age)
    if not 0 < prior.max_root_age <= UNBOUNDED:
        raise InputError(f"{MAX_ROOT_AGE} cannot be {prior.max_root_age:g}.")
    calibrations = [redated(each, values) for each in table.calibrations]
    prior.calibrations = checked_constraints(table.languages, calibrations, prior.max_root_age)
    return prior


class Shifter:
    """The prior after small shifts of `dates`, which JAX can differentiate.

    Raising one bound of a fixed age spreads the age over the gap, and so moves it by half as much.
    """

    def __init__(self, space: TreePrior, dates: list[Date]) -> None:
        self._table = space.calibrations
        self._flat, self._unravel = ravel_pytree((self._table.numbers, float(space.max_root_age)))
        self._slopes = np.reshape([self._slope(x) for x in dates], (len(dates), len(self._flat)))

    def __call__(self, prior: TreePrior, shifts: Float[Array, " dates"]) -> TreePrior:
        prior, table = copy(prior), copy(self._table)
        table.numbers, prior.root_limit = self._unravel(self._flat + shifts @ self._slopes)
        prior.calibrations = table.stated = table
        return prior

    def _slope(self, date: Date) -> np.ndarray:
        def tables(value: float) -> np.ndarray:
            values = {date.name: value, date.twin: value}
            calibrations = [redated(each, values) for each in self._table.calibrations]
            numbers = Constraints(self._table.languages, calibrations).numbers
            flat = np.concatenate([*map(np.ravel, numbers), [values.get(MAX_ROOT_AGE, 0.0)]])
            return np.nan_to_num(flat, posinf=0.0)

        low, high = date.value * (1 - _NUDGE), date.value * (1 + _NUDGE) or _NUDGE
        return (tables(high) - tables(low)) / (high - low) / (2 if date.twin else 1)
