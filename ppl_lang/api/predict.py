"""`predict`: posterior predictive checks."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jax import Array

from ppl_lang.analysis.predictive import Statistics, against_replicates, separations
from ppl_lang.api.report import kept
from ppl_lang.checks.checked_run import at_least, checked_run
from ppl_lang.checks.replicates import replicator
from ppl_lang.data import InputError, Traits
from ppl_lang.inference import Point
from ppl_lang.studies.reopen import OwnModel, reopen
from ppl_lang.studies.study import NOMINAL_ROOT_AGE, Study
from ppl_lang.trees.stacks import evenly_spaced
from ppl_lang.trees.tree import EFFECTIVE_LENGTHS


def predict(
    run: str | Path, model: OwnModel = None, *, draws: int = 400, seed: int | None = None
) -> dict[str, Any]:
    """Set the data against so many replicates, each from one draw of the posterior."""
    stored, draws = checked_run(run, may_be_approximate=True), at_least("draws", draws, 100)
    seed = at_least("seed", stored.options["seed"] if seed is None else seed, 0)
    study, points = reopen(stored.folder, model)
    if not study.target.observed:
        raise InputError("The model observes no likelihood of ppl-lang's, so it draws no data.")
    places = evenly_spaced(len(points.tree.ages), draws)
    chosen, rng = [points.draw(place) for place in places], np.random.default_rng(seed)
    depths = _mean_depths(study, chosen)
    checks = [
        check
        for name in study.target.observed
        for check in _checks(study, name, chosen, depths, rng)
    ]
    return kept(run, "predictive", {"draws": draws, "checks": checks, "warnings": stored.warnings})


def _mean_depths(study: Study, points: list[Point]) -> np.ndarray:
    @jax.jit
    def lengths(point: Point) -> Array:
        years = study.target.tree_space.calibrations.with_ancestors(point.tree).lengths
        edges = point.values.get(EFFECTIVE_LENGTHS, years) if study.undated else years
        return edges / (NOMINAL_ROOT_AGE if study.relative else 1)

    each = (
        separations(np.asarray(x.tree.topology.parents), np.asarray(lengths(x))) for x in points
    )
    return np.divide(sum(each), len(points))


def _checks(
    study: Study, name: str, points: list[Point], depths: np.ndarray, rng: np.random.Generator
) -> Iterator[dict[str, Any]]:
    data = study.target.observed[name]
    is_binary = isinstance(data, Traits)
    observed, replicate = replicator(study.target, name)
    statistics = Statistics(observed, data.min_present if is_binary else 1, depths, is_binary)
    replicates = zip(*(statistics(replicate(point, rng)) for point in points), strict=True)

    noun, counted = ("trait", "Traits") if is_binary else ("state", "Shared states")
    depth = "effective length" if study.undated else "root ages" if study.relative else "years"
    words = {
        "frequencies": (
            f"{noun.title()} frequencies",
            f"Languages that show the {noun}",
            f"{noun.title()}s",
        ),
        "per_language": (f"{counted} per language", "Language", counted),
        "shared_by_depth": (
            f"Shared {noun}s against depth",
            f"Depth of a pair of languages ({depth})",
            f"Share of {noun}s in common",
        ),
    }
    axes = statistics.frequencies.tolist(), list(data.languages), statistics.depths.tolist()
    for check, x, own, others in zip(words, axes, statistics(observed), replicates, strict=True):
        yield (
            {"name": check, "data": "traits" if is_binary else "characters"}
            | dict(zip(("title", "x_label", "y_label"), words[check], strict=True))
            | {"x": x}
            | against_replicates(own, np.array(others))
        )
