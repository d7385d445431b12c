"""Whether two runs predict the same cells, under the same conditions."""

from typing import Any, NamedTuple

import jax
import numpy as np

from ppl_lang.checks.unit_scores import units_of
from ppl_lang.data import MISSING, Traits
from ppl_lang.data.names import listed, spelling
from ppl_lang.distributions import BinaryLikelihood, Homoplasy, Likelihood, MarkovTraits
from ppl_lang.studies.reopen import Reopened


class Observed(NamedTuple):
    data: Any
    conditions: dict[str, str]  # what is conditioned on, and how, in words


def observed_by(run: Reopened, is_own: bool) -> list[Observed]:
    """How a binary model of one's own treats `?` is part of that model, and is not a condition."""
    target, found = run.study.target, []

    def look(point: Any) -> None:
        sites = target.sites_at(point)
        for name, data in target.observed.items():
            is_free = is_own and isinstance(data, Traits)
            found.append(Observed(data, {} if is_free else _conditions(sites[name]["fn"], data)))

    jax.eval_shape(look, run.points.draw(0))
    return found


def _conditions(likelihood: Likelihood, data: Any) -> dict[str, str]:
    if isinstance(likelihood, BinaryLikelihood):
        treatment = "model"
        if not np.any(data.cells == MISSING):
            treatment = "none"
        elif isinstance(likelihood, MarkovTraits) and likelihood.by_meaning:
            treatment = "given (--ascertainment meaning)"
        elif likelihood.observed_fraction is None:
            treatment = "ignore"
        return {"the treatment of missing cells (--missing)": treatment}
    if isinstance(likelihood, Homoplasy):
        seen = [x for x, on in zip(data.labels, likelihood.changed or (), strict=False) if on]
        several = "missing" if likelihood.inherited is None else "inherit-one"
        return {
            "the changes that must be seen (--changes-seen)": listed(seen, len(seen)) or "none",
            "the treatment of polymorphic cells (--polymorphic)": several,
        }
    return {}


def difference(first: list[Observed], second: list[Observed]) -> str | None:
    """Why their scores cannot be compared, if so."""
    kinds = [
        " and ".join("binary" if isinstance(x.data, Traits) else "multistate" for x in each)
        for each in (first, second)
    ]
    if kinds[0] != kinds[1]:
        return "one predicts {} data and the other {} data".format(*kinds)
    for a, b in zip(first, second, strict=True):
        if reason := _data_difference(a.data, b.data):
            return reason
        for what, how in a.conditions.items():
            if how != (other := b.conditions.get(what, how)):
                return f"they are conditioned differently: {what} is {how} against {other}"
    return None


def _data_difference(a: Any, b: Any) -> str | None:
    if apart := set(map(spelling, a.languages)) ^ set(map(spelling, b.languages)):
        return f"only one has the language(s) {listed(sorted(apart))}"
    is_binary = isinstance(a, Traits)
    if is_binary and a.min_present != b.min_present:
        return f"they keep different traits: min_present is {a.min_present} against {b.min_present}"
    if a.shape != b.shape:
        return f"their data differ: {a.shape[1]} characters against {b.shape[1]}"
    a, b = (x.select(np.argsort(list(map(spelling, x.languages))).tolist()) for x in (a, b))
    if is_binary and not np.array_equal(a.cells, b.cells):
        if np.array_equal(a.cells == 1, b.cells == 1):
            return (
                "their data differ: cells that are ? in one are 0 in the other (--missing absent)"
            )
        return "their data differ, in the cells or in the order of the traits"
    if not is_binary and (a.cells, a.homoplastic) != (b.cells, b.homoplastic):
        return "their data differ, in the cells or in the states that are declared homoplastic"
    if not np.array_equal(units_of(a)[1], units_of(b)[1]):
        return "their data divide the traits into different meanings"
    return None
