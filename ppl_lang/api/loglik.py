"""`loglik`: the likelihood of the data on one tree."""

from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ppl_lang.data import MISSING, InputError, Traits
from ppl_lang.data.errors import located
from ppl_lang.data.newick import read_tree
from ppl_lang.inference import Point, Target
from ppl_lang.options.commands import DataOptions, ModelOptions
from ppl_lang.options.loading import Source, load
from ppl_lang.studies.events import catastrophe_counts, contact_values
from ppl_lang.studies.model_choice import choose
from ppl_lang.studies.study import fixed_values
from ppl_lang.trees import Constraints
from ppl_lang.trees.newick import from_newick


def loglik(data: Source, tree: str | Path, **options: Any) -> dict[str, Any]:
    """The log-likelihood on the Newick or NEXUS file `tree`, whose edge lengths are years.

    Give the parameters by `set` or `parameters`, and catastrophes as in `A[&catastrophes=2]:830`.
    The homoplasy model has a strict clock here. It has no common mechanism only if `change_shape`
    is given, and outliers only if `outlier_weight` is. An impossible character, and a total that
    includes one, are `None`.
    """
    settings = ModelOptions.model_construct(**dict(DataOptions.resolve(**options)))
    if settings.model == "joint":
        raise InputError("A joint likelihood is the sum of two: take each by itself.")
    dataset = load(data, settings)
    if len(dataset.languages) < 2:
        raise InputError("A tree needs two languages or more.")
    fixed = fixed_values(dataset, settings)
    contacts, extras = fixed.pop("contacts", []) if settings.model == "homoplasy" else [], {}
    if settings.model == "homoplasy":
        mechanism = "no-common" if "change_shape" in fixed else "rates-across-sites"
        plain = {"clock": "strict", "changes_seen": False, "polymorphic": "missing"}
        room = max(len(contacts), 1) if isinstance(contacts, list) else 1
        settings = settings.model_copy(
            update=plain | {"mechanism": mechanism, "max_contacts": room}
        )
        extras = {"rates_vary": False, "outliers": "outlier_weight" in fixed}
    model, characters, warnings, moves = choose(dataset, settings)
    target = Target(
        partial(model, characters, Constraints(dataset.languages), **extras), fixed, moves
    )

    newick = read_tree(tree)
    given: dict[str, Any] = {}
    with located(tree):
        dated, annotations = from_newick(newick, dataset.languages)
        counts = catastrophe_counts(annotations)
        if target.catastrophes:
            given[target.catastrophes] = counts
        elif counts.any():
            raise InputError("the tree has catastrophes, but the model is without them")
    if target.contacts:
        given |= contact_values(contacts, newick, dated, target)
    if isinstance(characters, Traits) and "observed_fraction" in target.continuous:
        given["observed_fraction"] = np.mean(characters.cells != MISSING, axis=1)
        if given["observed_fraction"].min() < 1:
            warnings.append(
                "observed_fraction was not given, so it is each language's share of known cells."
            )

    if unknown := sorted(target.shapes.keys() - {*given, *target.continuous}):
        raise InputError(f"The likelihood needs a value for {unknown[0]}.")
    # A parameter that was not given must make no difference.
    per_character = jax.jit(target.per_character)
    blank: dict[str, Any] = {name: np.full(target.shapes[name], 0.5) for name in target.continuous}
    blank |= given
    values = np.asarray(per_character(Point(dated, blank)))
    for name in sorted(blank.keys() - given.keys()):
        other = per_character(Point(dated, blank | {name: blank[name] / 1000}))
        if not np.array_equal(values, other, equal_nan=True):
            raise InputError(f"The likelihood needs a value for {name}: give --set {name}=VALUE.")
    return {
        "log_likelihood": _finite(values.sum()),
        "per_character": [_finite(value) for value in values],
        "characters": list(characters.labels),
        "warnings": warnings,
    }


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
