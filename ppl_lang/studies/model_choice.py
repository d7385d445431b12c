"""The model that the options ask for."""

import inspect
import runpy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ppl_lang import models
from ppl_lang.data import Dataset, InputError, nearest_name
from ppl_lang.data.names import listed
from ppl_lang.inference import Move
from ppl_lang.models.family_tree import TreeOptions
from ppl_lang.options.commands import SHIPPED, ModelOptions
from ppl_lang.studies.model_data import CODINGS, Coded

# The options that a shipped model may take as keywords.
_SETTINGS = (
    *("catastrophes", "catastrophe_rate_prior", "missing", "meaning_rates", "clock"),
    *("gamma_categories", "ascertainment"),
    *("mechanism", "max_contacts", "free_root", "changes_seen", "polymorphic"),
)


class Choice(NamedTuple):
    model: Callable[..., Any]  # of the data and the constraints
    data: Coded
    warnings: list[str]
    moves: tuple[Move, ...]


def choose(dataset: Dataset, options: ModelOptions) -> Choice:
    model, warnings = function_of(options.model), list(dataset.notes)
    changed = [
        name
        for name in (*_SETTINGS, *TreeOptions._fields)
        if getattr(options, name) != ModelOptions.model_fields[name].default
    ]
    moves, coding = getattr(model, "moves", ()), coding_of(model)
    if options.model in SHIPPED:
        keywords = inspect.signature(model).parameters
        if unused := [name for name in changed if name in _SETTINGS and name not in keywords]:
            warnings.append(f"The {options.model} model makes no use of {listed(unused)}.")
        if options.clock == "none" and options.model != "homoplasy":
            raise InputError("Only the homoplasy model can do without a clock.")
        settings = {name: getattr(options, name) for name in changed if name in keywords}
        if "root_homoplastic" in options.set and "free_root" in keywords:
            settings["free_root"] = True
        tree = TreeOptions(options.tree_prior, options.max_root_age, options.uniform_on)
        model = partial(model, tree_options=tree, **settings)
    elif unused := [name for name in changed if name != "missing"]:
        raise InputError(f"A model of your own sets its priors itself, so drop {listed(unused)}.")
    elif options.missing == "ignore":
        raise InputError("A model of your own decides what ? means, so drop missing.")
    if options.structure is not None and coding != "Joint":
        raise InputError("Only a joint model takes structure beside the data.")
    data, notes = CODINGS[coding](dataset, options)
    return Choice(model, data, warnings + notes, moves)


def with_own_model_loaded[Options: ModelOptions](options: Options) -> Options:
    """So that its file runs once, however often the model is chosen."""
    if options.model in SHIPPED:
        return options
    return options.model_copy(update={"model": function_of(options.model)})


def function_of(model: str | Callable[..., Any]) -> Callable[..., Any]:
    if callable(model):
        return model
    if model in SHIPPED:
        return getattr(models, model.replace("-", "_"))
    file, _, name = model.rpartition(":")
    if not Path(file).is_file():
        raise InputError(f"There is no file {file} to take the model from.")
    functions = {key: x for key, x in runpy.run_path(file).items() if callable(x)}
    if name not in functions:
        hint = f" The nearest is {nearest_name(name, functions)!r}." if functions else ""
        raise InputError(f"{file} has no function {name!r}.{hint}")
    return functions[name]


def coding_of(model: Callable[..., Any]) -> str:
    """A model gets `Traits`, unless its first argument is annotated as another of the codings."""
    while hasattr(model, "fn"):  # NumPyro's handlers keep the model that they wrap there.
        model = model.fn
    first = next(iter(inspect.signature(model).parameters.values()), None)
    annotation = first and str(getattr(first.annotation, "__name__", first.annotation))
    name = (annotation or "").rpartition(".")[2]
    return name if name in CODINGS else "Traits"
