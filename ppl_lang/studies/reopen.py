"""A stored run, with its model and data, so that its draws can be used again."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr

from ppl_lang.analysis.posterior import whole_draws
from ppl_lang.data import Calibration, Dataset, InputError
from ppl_lang.inference import Point, Target
from ppl_lang.inference.target import OUTCOMES
from ppl_lang.options.commands import SHIPPED, ModelOptions
from ppl_lang.options.loading import ReadOptions
from ppl_lang.runs.folder import opened
from ppl_lang.runs.stored_data import read_data, stored_calibrations
from ppl_lang.studies.model_choice import function_of
from ppl_lang.studies.study import NOMINAL_ROOT_AGE, Study, prepare
from ppl_lang.trees import Topology, Tree

type OwnModel = str | Callable[..., Any] | None


class Reopened(NamedTuple):
    study: Study
    points: Point  # every array has a first axis of draws, which run chain by chain


class Inputs(NamedTuple):
    """The data and options of a stored run."""

    dataset: Dataset
    options: ModelOptions

    def study(self, relaxed: Calibration | None = None, drop_ages: str = "") -> Study:
        dataset = self.dataset.without_calibrations(ages=[drop_ages] if drop_ages else [])
        return prepare(dataset, self.options, relaxed)


def stored_inputs(run: str | Path, model: OwnModel, finished: bool = True) -> Inputs:
    """A model of one's own must be given again: a folder from elsewhere never runs code."""
    folder = Path(run)
    with opened(folder, finished) as record:
        # The stored data are already selected and coded, and the calibrations have the ancestors.
        wanted = ModelOptions.model_fields.keys() - ReadOptions.model_fields.keys() - {"ancestor"}
        stored = {name: value for name, value in record["options"].items() if name in wanted}
        dataset, *structure = read_data(folder)
        dataset = replace(dataset, calibrations=stored_calibrations(record))
    if (model is None) != (stored["model"] in SHIPPED):
        cure = "so leave out --model" if model else "so give that again as --model"
        raise InputError(f"The run is of the model {stored['model']}, {cure}.")
    stored["model"] = function_of(model) if model else stored["model"]
    return Inputs(dataset, ModelOptions.resolve(**stored, structure=next(iter(structure), None)))


def reopen(run: str | Path, model: OwnModel = None) -> Reopened:
    return with_draws(run, stored_inputs(run, model))


def with_draws(run: str | Path, inputs: Inputs) -> Reopened:
    """Refuses a model of one's own that does not give the run's draws their densities."""
    study = inputs.study()
    with opened(Path(run)):
        draws = xr.load_datatree(Path(run) / "posterior.nc", engine="h5netcdf")
        values = whole_draws(draws, NOMINAL_ROOT_AGE)
    target = study.target
    names = [*target.shapes, *[OUTCOMES] * bool(target.mixture)]
    for name in names:
        if name not in values or values[name].shape[1:] != target.shapes.get(
            name, target.outcomes_shape
        ):
            raise InputError(f"The run has no draws that fit the site {name!r} of this model.")
    ages = jnp.asarray(values["ages"]).at[:, target.tree_space.calibrations.ancestors].set(0)
    topology = Topology.from_parents(values["parents"])
    points = Point(Tree(topology, ages), {name: jnp.asarray(values[name]) for name in names})
    if inputs.options.model not in SHIPPED and not _has_the_densities(target, points, values):
        raise InputError(
            f"This is not the model that {run} was fitted with: it gives the run's draws other "
            "densities."
        )
    return Reopened(study, points)


def _has_the_densities(target: Target, points: Point, values: dict[str, np.ndarray]) -> bool:
    prior, likelihood = jax.jit(target.density)(points.draw(0))
    total, stored = (values[name][0] for name in ("log_posterior", "log_likelihood"))
    # The run sums over the contacts' outcomes, where the density holds them.
    gaps = np.abs([prior - (total - stored), 0 if target.mixture else likelihood - stored])
    return not np.any(np.isfinite(gaps) & (gaps > 1e-3))
