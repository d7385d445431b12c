"""The quantity whose posterior mean is in question."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ppl_lang.analysis.posterior import IN_YEARS, in_units
from ppl_lang.data import Calibration, InputError, nearest_name
from ppl_lang.data.ancestors import group_named
from ppl_lang.data.names import spelling
from ppl_lang.distributions.plates import CONTACT_PLATE
from ppl_lang.inference import Point, Target
from ppl_lang.influence.knobs import entries
from ppl_lang.trees import Topology

type Draw = dict[str, Array]
type Asked = str | Callable[[Draw], Array]


class Quantity(NamedTuple):
    name: str
    of_draw: Callable[[Draw], Array]
    is_age: bool
    relative: bool
    may_jump: bool = False  # as an age or a parameter changes, so autodiff would miss its slope

    def at(self, target: Target, point: Point) -> Array:
        draw = target.recorded(point, target.sites_at(point))
        if self.relative:
            draw = {name: in_units(name, x, draw["root_age"]) for name, x in draw.items()}
        return jnp.asarray(self.of_draw(draw), float)


def quantity(asked: Asked, target: Target, point: Point, relative: bool, rooted: bool) -> Quantity:
    """A scalar by its name in the summary, `age[…]`, `clade[…]`, or a function of a draw."""
    draw = jax.eval_shape(lambda: target.recorded(point, target.sites_at(point)))
    if callable(asked):
        _check_function(asked, draw)
        return Quantity(getattr(asked, "__name__", "the function"), asked, False, relative, True)
    kind, _, inside = asked.partition("[")
    if kind in ("age", "clade") and inside.endswith("]"):
        table = target.tree_space.calibrations
        members = _members(inside[:-1], table.languages, table.calibrations)
        if kind == "age":
            return Quantity(asked, lambda x: x["ages"][_ancestor(x, members)], True, relative)
        return Quantity(asked, lambda x: _is_clade(x, members, rooted), False, relative)
    if asked == target.catastrophes:
        return Quantity(asked, lambda x: x[asked].sum(), False, relative)

    unnamed = {"parents", "ages", *target.edge_axes, *target.axes[CONTACT_PLATE]}
    scalars = {
        label: (name, index)
        for name in draw.keys() - unnamed
        for label, index in entries(target, name, draw[name].shape).items()
    }
    if asked not in scalars:
        raise InputError(
            f"The run has no quantity {asked!r}; did you mean {nearest_name(asked, scalars)!r}? "
            "A clade is written age[A,B] or clade[A,B]."
        )
    name, index = scalars[asked]
    may_jump = name not in (*target.shapes, *IN_YEARS)
    return Quantity(asked, lambda x: x[name][index], name in IN_YEARS, relative, may_jump)


def _check_function(function: Callable[[Draw], Array], draw: Draw) -> None:
    try:
        shape = jax.eval_shape(lambda x: jnp.asarray(function(x)), draw).shape
    except KeyError as error:
        raise InputError(f"A draw has no {error}. It has {', '.join(draw)}.") from None
    except jax.errors.JAXTypeError as error:
        raise InputError("Write the function with jax.numpy, and without `if`.") from error
    if shape:
        raise InputError(f"The function must give one number, not an array of shape {shape}.")


def _members(text: str, languages: Sequence[str], clades: Sequence[Calibration]) -> np.ndarray:
    whole = spelling(text) in map(spelling, [*languages, *(each.name for each in clades)])
    names = [text] if whole else [each.strip() for each in text.split(",")]
    return np.isin(languages, group_named(names, languages, clades))


def _ancestor(draw: Draw, members: np.ndarray) -> Array:
    return Topology.from_parents(draw["parents"]).common_ancestor(members)


def _is_clade(draw: Draw, members: np.ndarray, rooted: bool) -> Array:
    sides = jnp.asarray(np.stack([members, ~members], axis=1), int)
    inside, outside = Topology.from_parents(draw["parents"]).clade_sums(sides).T
    found = (inside == members.sum()) & (outside == 0)
    return jnp.any(found if rooted else found | (outside == np.sum(~members)) & (inside == 0))
