"""`loglik`: the likelihood of the data on one tree."""

from functools import partial
from pathlib import Path
from typing import Any

import jax
import numpy as np

from ppl_lang.api.loading import Source, load
from ppl_lang.api.options import DataOptions
from ppl_lang.api.study import fixed_values, registered_traits
from ppl_lang.data import MISSING, InputError
from ppl_lang.data.errors import located
from ppl_lang.data.newick import read_tree
from ppl_lang.inference import Point, Target
from ppl_lang.models import dollo
from ppl_lang.trees import Constraints
from ppl_lang.trees.newick import from_newick


def loglik(data: Source, tree: str | Path, **options: Any) -> dict[str, Any]:
    """The log-likelihood on the Newick or NEXUS file `tree`, whose edge lengths are years.

    Give the parameters by `set` or `parameters`, and catastrophes as in `A[&catastrophes=2]:830`.
    An impossible character, and a total that includes one, are `None`.
    """
    settings = DataOptions.resolve(**options)
    dataset = load(data, settings)
    traits, warnings = registered_traits(dataset, settings)
    if len(traits.languages) < 2 or not traits.shape[1]:
        raise InputError(
            f"No trait is present in {settings.min_present} or more of two or more languages."
        )
    newick = read_tree(tree)
    with located(tree):
        dated, annotations = from_newick(newick, traits.languages)
        counts = np.array([_count(each.get("catastrophes", "0")) for each in annotations], float)
        if counts.any() and not settings.catastrophes:
            raise InputError("the tree has catastrophes, but the model is without them")

    model = settings.model
    if not callable(model):
        model = partial(dollo, catastrophes=settings.catastrophes, missing=settings.missing)
    target = Target(
        partial(model, traits, Constraints(traits.languages)), fixed_values(dataset, settings)
    )
    given: dict[str, Any] = {target.catastrophes: counts} if target.catastrophes else {}
    if "observed_fraction" in target.continuous:
        given["observed_fraction"] = np.mean(traits.cells != MISSING, axis=1)
        if given["observed_fraction"].min() < 1:
            warnings.append(
                "observed_fraction was not given, so it is each language's share of known cells."
            )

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
        "characters": list(traits.labels),
        "warnings": warnings,
    }


def _count(text: str) -> int:
    if not text.removesuffix(".0").isdecimal():
        raise InputError(f"catastrophes={text} is not a whole number of 0 or more")
    return int(text.removesuffix(".0"))


def _finite(value: float) -> float | None:
    return float(value) if np.isfinite(value) else None
