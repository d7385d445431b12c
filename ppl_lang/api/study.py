"""From files and options to a posterior that is ready to sample."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ppl_lang.api.loading import Source, load
from ppl_lang.api.options import DataOptions, ModelOptions, Value
from ppl_lang.data import MISSING, Calibration, Dataset, InputError, Traits, match_languages
from ppl_lang.data.errors import located
from ppl_lang.data.names import listed
from ppl_lang.inference import Target
from ppl_lang.models import dollo
from ppl_lang.models.family_tree import TreeOptions
from ppl_lang.trees import Constraints
from ppl_lang.trees.construction import checked_constraints

# Where years cannot be known, the root is held here, so that priors on yearly rates make sense.
NOMINAL_ROOT_AGE = 5_000.0


class Study(NamedTuple):
    dataset: Dataset
    traits: Traits  # as the model sees them
    target: Target
    relative: bool  # ages are known only as fractions of the root's
    warnings: list[str]


def registered_traits(dataset: Dataset, options: DataOptions) -> tuple[Traits, list[str]]:
    """The traits that the likelihood takes, and sentences on what became of the others."""
    written = dataset.traits()
    traits = written.registered(options.min_present)
    warnings = list(dataset.notes)
    if dropped := written.shape[1] - traits.shape[1]:
        warnings.append(
            f"Dropped {dropped} of {written.shape[1]} traits, as present in fewer than "
            f"{options.min_present} language(s) (min_present). The likelihood allows for that."
        )
    if options.missing == "absent" and (missing := np.sum(traits.cells == MISSING)):
        traits = traits.missing_as_absent()
        warnings.append(f"Read {missing} missing cells as 0.")
    return traits, warnings


def fixed_values(dataset: Dataset, options: DataOptions) -> dict[str, Any]:
    """The fixed parameters, with values by language put in the order of the data."""

    def ordered(value: Value) -> Value:
        if not isinstance(value, dict):
            return value
        names = match_languages(value, dataset.languages + dataset.excluded)
        by_name = dict(zip(names, value.values(), strict=False))
        if absent := [name for name in dataset.languages if name not in by_name]:
            raise InputError(f"there is no value for {listed(absent)}")
        return [by_name[name] for name in dataset.languages]

    values = {}
    for name, value in options.set.items():
        with located(name):
            values[name] = ordered(value)
    return values


def prepare(source: Source, options: ModelOptions) -> Study:
    dataset = load(source, options)
    languages = dataset.languages
    if len(languages) < 3:
        raise InputError(f"A tree needs three languages or more, and there are {len(languages)}.")
    traits, warnings = registered_traits(dataset, options)
    if options.prior_only:
        traits = replace(traits, cells=traits.cells[:, :0], labels=(), meanings=None)
    elif not traits.shape[1]:
        raise InputError(f"No trait is present in {options.min_present} or more languages.")

    fixed = fixed_values(dataset, options)
    calibrations = list(dataset.calibrations)
    if (age := fixed.pop("root_age", None)) is not None:
        if not isinstance(age, float) or age <= 0:
            raise InputError(f"root_age must be a positive number of years, not {age}.")
        calibrations.append(Calibration("root_age", languages, age, age))

    def target_under(calibrations: Sequence[Calibration], options: ModelOptions) -> Target:
        constraints = checked_constraints(languages, calibrations, np.inf)
        target = Target(partial(_model(options), traits, constraints), fixed)
        checked_constraints(languages, calibrations, target.tree_space.max_root_age)
        return target

    target = target_under(calibrations, options)
    table = target.tree_space.calibrations
    clock_is_free = "death_rate" not in fixed and not options.prior_only
    calibrated = table.bounds_from_below or table.bounds_from_above
    relative = clock_is_free and not calibrated and "death_rate" in target.continuous
    if relative:
        nominal = Calibration("root", languages, NOMINAL_ROOT_AGE, NOMINAL_ROOT_AGE)
        unbounded = options.model_copy(update={"max_root_age": None})
        target = target_under([*calibrations, nominal], unbounded)
        warnings.append(
            "No calibration gives an age and the death rate is not fixed, so years cannot be "
            "known. Ages are relative: fractions of the root's age. Rates are per root age."
        )
    else:
        warnings += _dating_warnings(table, target.tree_space.max_root_age, options, clock_is_free)
    return Study(dataset, traits, target, relative, warnings)


def _model(options: ModelOptions) -> Callable[..., Any]:
    settings = {"catastrophes", "catastrophe_rate_prior"} | set(TreeOptions._fields)
    if callable(options.model):
        if unused := [
            n
            for n in sorted(settings)
            if getattr(options, n) != ModelOptions.model_fields[n].default
        ]:
            raise InputError(
                f"A model of your own sets its priors itself, so drop {listed(unused)}."
            )
        return options.model
    return partial(
        dollo,
        tree_options=TreeOptions(options.tree_prior, options.max_root_age, options.uniform_on),
        catastrophes=options.catastrophes,
        catastrophe_rate_prior=options.catastrophe_rate_prior,
        missing=options.missing,
    )


def _dating_warnings(
    table: Constraints, max_root_age: float, options: ModelOptions, clock_is_free: bool
) -> list[str]:
    warnings = []
    if clock_is_free and not (table.bounds_from_below and table.bounds_from_above):
        side = "above" if table.bounds_from_below else "below"
        warnings.append(f"No calibration bounds an age from {side}, so dates rest on the priors.")
    lowest, highest = table.min[table.family], table.max[table.family]
    if options.tree_prior == "uniform-root-age" and lowest + 1 < highest < max_root_age:
        warnings.append(
            f"A calibration caps the root, and under this tree prior that favours ages near its "
            f"maximum of {highest:g}. For a flat prior on the root, leave that maximum out and "
            f"give --max-root-age {highest:g}."
        )
    return warnings
