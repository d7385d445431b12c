"""A stored run, with its model and data, so that its draws can be used again."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import xarray as xr

from ppl_lang.analysis.posterior import whole_draws
from ppl_lang.api.loading import ReadOptions
from ppl_lang.api.options import SHIPPED, ModelOptions
from ppl_lang.api.study import NOMINAL_ROOT_AGE, Study, prepare
from ppl_lang.data import Calibration, InputError
from ppl_lang.inference import Point
from ppl_lang.inference.target import OUTCOMES
from ppl_lang.runs.folder import opened
from ppl_lang.runs.stored_data import read_data
from ppl_lang.trees import Topology, Tree

type OwnModel = str | Callable[..., Any] | None


class Reopened(NamedTuple):
    study: Study
    points: Point  # every array has a first axis of draws, which run chain by chain


def stored_study(
    run: str | Path, model: OwnModel, relaxed: Calibration | None = None, drop_ages: str = ""
) -> Study:
    """A model of one's own must be given again: a folder from elsewhere never runs code."""
    folder = Path(run)
    with opened(folder) as record:
        # The stored data are already selected and coded, and the calibrations have the ancestors.
        wanted = ModelOptions.model_fields.keys() - ReadOptions.model_fields.keys() - {"ancestor"}
        stored = {name: value for name, value in record["options"].items() if name in wanted}
        dataset, *structure = read_data(folder)
        calibrations = tuple(
            Calibration(**each | {name: tuple(each[name]) for name in ("taxa", "free")})
            for each in record["calibrations"]
        )
    if (model is None) != (stored["model"] in SHIPPED):
        cure = "so leave out --model" if model else "so give that again as --model"
        raise InputError(f"The run is of the model {stored['model']}, {cure}.")
    stored |= {"model": model or stored["model"], "structure": next(iter(structure), None)}
    options = ModelOptions.resolve(**stored)
    calibrations = tuple(_without_ages(x) if x.name == drop_ages else x for x in calibrations)
    return prepare(replace(dataset, calibrations=calibrations), options, relaxed)


def _without_ages(calibration: Calibration) -> Calibration:
    """An ancient language stays ancient, and a direct ancestor stays one."""
    is_ancient = not calibration.taxa[1:] and not all(x.on_parent for x in calibration.testable)
    return replace(calibration.undated(), min=float(is_ancient))


def reopen(run: str | Path, model: OwnModel = None) -> Reopened:
    study = stored_study(run, model)
    with opened(Path(run)):
        values = whole_draws(xr.load_datatree(Path(run) / "posterior.nc"), NOMINAL_ROOT_AGE)
    target = study.target
    names = [*target.shapes, *[OUTCOMES] * bool(target.mixture)]
    for name in names:
        if name not in values or values[name].shape[1:] != target.shapes.get(
            name, target.outcomes_shape
        ):
            raise InputError(f"The run has no draws that fit the site {name!r} of this model.")
    parents = values["parents"]
    children = parents.argsort(axis=1, kind="stable").reshape(len(parents), -1, 2)
    ages = jnp.asarray(values["ages"]).at[:, target.tree_space.calibrations.ancestors].set(0)
    topology = Topology(jnp.asarray(children, np.int32), jnp.asarray(parents))
    return Reopened(study, Point(Tree(topology, ages), {n: jnp.asarray(values[n]) for n in names}))
