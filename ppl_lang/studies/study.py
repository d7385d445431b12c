"""From files and options to a posterior that is ready to sample."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ppl_lang.data import Calibration, Dataset, InputError
from ppl_lang.data.ancestors import with_ancestors
from ppl_lang.data.names import spelling
from ppl_lang.inference import Target
from ppl_lang.options.commands import ModelOptions
from ppl_lang.options.loading import Source, load
from ppl_lang.studies.model_choice import choose, with_own_model_loaded
from ppl_lang.studies.model_data import Coded, structure_of
from ppl_lang.trees import Constraints
from ppl_lang.trees.construction import checked_constraints

# Where years cannot be known, the root is held here, so that priors on yearly rates make sense.
NOMINAL_ROOT_AGE = 5_000.0
# The sites that turn change into years.
CLOCKS = ("death_rate", "change_rate")


class Study(NamedTuple):
    dataset: Dataset
    structure: Dataset | None  # a joint model's second table
    data: Coded  # as the model sees them
    target: Target
    relative: bool  # ages are known only as fractions of the root's
    undated: bool  # and not even as that
    warnings: list[str]
    one_sided: bool = False  # the clock is free, and ages are bounded only below or only above

    @property
    def tables(self) -> list[Dataset]:
        return [self.dataset, *filter(None, [self.structure])]


def fixed_values(dataset: Dataset, options: ModelOptions) -> dict[str, Any]:
    """The fixed parameters, less any values for languages that are excluded."""
    gone = set(map(spelling, dataset.excluded))
    return {
        name: {k: v for k, v in value.items() if spelling(k) not in gone}
        if isinstance(value, dict)
        else value
        for name, value in options.set.items()
    }


def prepare(source: Source, options: ModelOptions, relaxed: Calibration | None = None) -> Study:
    """`relaxed` is a calibration whose ages are set free, with the rest of the prior unchanged."""
    dataset = load(source, options)
    languages = dataset.languages
    if len(languages) < 3:
        raise InputError(f"A tree needs three languages or more, and there are {len(languages)}.")
    if options.ancestor:
        claims = with_ancestors(dataset.calibrations, languages, options.ancestor)
        dataset = replace(dataset, calibrations=claims)
    fixed, calibrations = fixed_values(dataset, options), list(dataset.calibrations)
    if (age := fixed.pop("root_age", None)) is not None:
        if not isinstance(age, float) or age <= 0:
            raise InputError(f"root_age must be a positive number of years, not {age}.")
        calibrations.append(Calibration("root_age", languages, age, age))

    structure = None if options.structure is None else structure_of(dataset, options)
    options = with_own_model_loaded(options).model_copy(update={"structure": structure})

    def study_under(calibrations: Sequence[Calibration], options: ModelOptions) -> Study:
        model, data, warnings, moves = choose(dataset, options)
        constraints = checked_constraints(languages, calibrations, np.inf)
        if relaxed and relaxed in calibrations:
            constraints = constraints.relaxing(relaxed)
        target = Target(partial(model, data, constraints), fixed, moves)
        checked_constraints(languages, calibrations, target.tree_space.max_root_age)
        return Study(dataset, structure, data, target, False, False, warnings)

    def without_years(undated: bool, reason: str) -> Study:
        clades = [Calibration(each.name, each.taxa) for each in calibrations]
        nominal = Calibration("root", languages, NOMINAL_ROOT_AGE, NOMINAL_ROOT_AGE)
        if options.max_root_age:
            reason += " So max_root_age has no effect."
        study = study_under([*clades, nominal], options.model_copy(update={"max_root_age": None}))
        return study._replace(relative=True, undated=undated, warnings=[*study.warnings, reason])

    if options.is_undated:
        if options.ancestor:
            raise InputError("An ancestor has a date, so it needs a --clock.")
        reason = "With no clock, the run gives an unrooted tree and no dates."
        if calibrations:
            reason += " The calibrations' clades hold, but their ages need --clock."
        return without_years(undated=True, reason=reason)

    study = study_under(calibrations, options)
    space = study.target.tree_space
    table = space.calibrations
    clocks = [name for name in CLOCKS if name in study.target.continuous]
    clock_is_free = bool(clocks) and not (fixed.keys() & set(CLOCKS) or options.prior_only)
    calibrated = table.bounds_from_below or table.bounds_from_above
    if clock_is_free and not calibrated:
        reason = (
            f"No calibration gives an age and {clocks[0]} is not fixed, so years cannot be known. "
            "Ages are relative: fractions of the root's age. Rates are per root age."
        )
        return without_years(undated=False, reason=reason)
    one_sided = clock_is_free and not (table.bounds_from_below and table.bounds_from_above)
    study.warnings.extend(_dating_warnings(table, space.max_root_age, options, one_sided))
    return study._replace(one_sided=one_sided)


def _dating_warnings(
    table: Constraints, max_root_age: float, options: ModelOptions, one_sided: bool
) -> list[str]:
    warnings = []
    if one_sided:
        side = "above" if table.bounds_from_below else "below"
        warnings.append(f"No calibration bounds an age from {side}, so dates rest on the priors.")
    lowest, highest = table.min[table.family], table.max[table.family]
    is_capped = lowest + 1 < highest < max_root_age and not table.root_has_density
    if options.tree_prior == "uniform-root-age" and is_capped:
        warnings.append(
            f"A calibration caps the root, and under this tree prior that favours ages near its "
            f"maximum of {highest:g}. For a flat prior on the root, leave that maximum out and "
            f"give --max-root-age {highest:g}."
        )
    return warnings
