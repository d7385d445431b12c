"""The model that the options ask for, and the data as it takes them."""

import inspect
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ppl_lang.api.options import ModelOptions
from ppl_lang.data import MISSING, Characters, Dataset, InputError, Traits
from ppl_lang.data.names import listed
from ppl_lang.data.recode import is_presence_absence
from ppl_lang.models import dollo, homoplasy
from ppl_lang.models.character_groups import irreversible, shows_change
from ppl_lang.models.family_tree import TreeOptions

_DOLLO = ("catastrophes", "catastrophe_rate_prior", "missing")
_HOMOPLASY = ("mechanism", "max_contacts", "free_root", "changes_seen", "polymorphic")
_NOT_FOR = {"dollo": (*_HOMOPLASY, "clock"), "homoplasy": (*_DOLLO, "min_present")}


class Choice(NamedTuple):
    model: Callable[..., Any]  # of the data and the constraints
    data: Traits | Characters
    warnings: list[str]


def choose(dataset: Dataset, options: ModelOptions) -> Choice:
    """A user's function gets `Traits`, unless its first argument is annotated as `Characters`."""

    def changed(names: tuple[str, ...]) -> list[str]:
        return [n for n in names if getattr(options, n) != ModelOptions.model_fields[n].default]

    def settings(names: tuple[str, ...]) -> dict[str, Any]:
        tree = TreeOptions(options.tree_prior, options.max_root_age, options.uniform_on)
        return {"tree_options": tree} | {name: getattr(options, name) for name in names}

    warnings = list(dataset.notes)
    if callable(model := options.model):
        if unused := changed((*_DOLLO[:2], *_HOMOPLASY, *TreeOptions._fields, "clock")):
            raise InputError(
                f"A model of your own sets its priors itself, so drop {listed(unused)}."
            )
        if options.missing == "ignore":
            raise InputError("A model of your own decides what ? means, so drop missing.")
        first = next(iter(inspect.signature(model).parameters.values()), None)
        multistate = first is not None and first.annotation in (Characters, "Characters")
    else:
        if unused := changed(_NOT_FOR[model]):
            warnings.append(f"The {model} model makes no use of {listed(unused)}.")
        if multistate := model == "homoplasy":
            implied = {
                "strict_clock": options.clock == "strict",
                "free_root": options.free_root or "root_homoplastic" in options.set,
            }
            model = partial(homoplasy, **settings(_HOMOPLASY) | implied)
        else:
            model = partial(dollo, **settings(_DOLLO))
    data, notes = (_characters if multistate else _traits)(dataset, options)
    return Choice(model, data, warnings + notes)


def _traits(dataset: Dataset, options: ModelOptions) -> tuple[Traits, list[str]]:
    written = dataset.traits()
    traits, notes = written.registered(options.min_present), []
    if isinstance(dataset.coded, Characters) and not is_presence_absence(dataset.coded):
        notes.append("The characters are multistate; a binary model takes each state as one trait.")
    if dropped := written.shape[1] - traits.shape[1]:
        notes.append(
            f"Dropped {dropped} of {written.shape[1]} traits, as present in fewer than "
            f"{options.min_present} language(s) (min_present). The likelihood allows for that."
        )
    if options.missing == "absent" and (missing := np.sum(traits.cells == MISSING)):
        traits = traits.missing_as_absent()
        notes.append(f"Read {missing} missing cells as 0.")
    if options.prior_only:
        return replace(traits, cells=traits.cells[:, :0], labels=(), meanings=None), notes
    if not traits.shape[1]:
        raise InputError(f"No trait is present in {options.min_present} or more languages.")
    return traits, notes


def _characters(dataset: Dataset, options: ModelOptions) -> tuple[Characters, list[str]]:
    data, notes = dataset.characters(), []
    if options.prior_only:
        return replace(data, cells=tuple(((),) * len(row) for row in data.cells)), notes
    if cells := sum(len(cell) > 1 for row in data.cells for cell in row):
        treatment = {
            "inherit-one": "One state of each came down the tree, and the sampler infers which.",
            "missing": "They are read as missing.",
        }
        notes.append(f"Cells that hold several states: {cells}. {treatment[options.polymorphic]}")
    one_way = irreversible(data)
    if one_way.any() and not callable(options.model):
        notes.append(f"{one_way.sum()} phonological character(s) are taken to be irreversible.")
        if options.changes_seen and shows_change(data)[one_way].all():
            notes[-1] += " All show their change, and the likelihood is conditioned on that."
    return data, notes
