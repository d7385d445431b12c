"""Draws as an ArviZ DataTree, and the scalar traces in it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

from ppl_lang.distributions.plates import CHARACTER_PLATE, CONTACT_PLATE
from ppl_lang.trees.tree import EDGE_PLATE, EFFECTIVE_LENGTHS, LANGUAGE_PLATE

YEARS, RELATIVE, UNDATED = "years", "root age", "none"
# So many draws of each chain keep their private sites, and can be run through the model again.
_WHOLE_DRAWS = 2_000
_STATISTICS = ("diverging", "n_steps")
_DATES = ("root_age", "tree_length")
IN_YEARS = (*_DATES, "ages", "contact_ages", EFFECTIVE_LENGTHS)
# An edge or a contact is a different one from draw to draw, and characters are too many.
_NOT_SCALARS = {"node", EDGE_PLATE, CONTACT_PLATE, CHARACTER_PLATE}


def to_datatree(
    draws: Mapping[str, np.ndarray],
    axes: Mapping[str, Mapping[str, int]],
    labels: Mapping[str, Sequence[str]],
    fixed: Sequence[str],
    age_unit: str,
) -> xr.DataTree:
    """`axes` gives, for each plate, the sites that span it and on which axis."""
    spans = [*axes.items(), (EDGE_PLATE, {"parents": -1}), ("node", {"ages": -1})]
    variables: dict[str, Any] = {}
    root_age = draws["root_age"]
    for name, values in draws.items():
        dims = ["chain", "draw", *(f"{name}_dim_{k}" for k in range(values.ndim - 2))]
        for dim, sites in spans:
            if name in sites and values.ndim > 2:
                dims[sites[name]] = dim
        if age_unit != YEARS:
            values = in_units(name, values, root_age)
        if age_unit != UNDATED or name not in _DATES:
            variables[name] = dims, values, {"fixed": 1} if name in fixed else {}
    coords = {"chain": np.arange(root_age.shape[0]), "draw": np.arange(root_age.shape[1])}
    statistics = xr.Dataset(
        {name: variables.pop(name) for name in _STATISTICS if name in draws}, coords
    )
    private = xr.Dataset({n: variables.pop(n) for n in draws if n.startswith("_")}, coords)
    private = private.isel(draw=slice(None, None, -(-root_age.shape[1] // _WHOLE_DRAWS)))
    named = {dim: list(names) for dim, names in labels.items()}
    posterior = xr.Dataset(variables, coords | named, {"age_unit": age_unit})
    groups = {"posterior": posterior, "sample_stats": statistics, "private": private}
    return xr.DataTree.from_dict(groups)


def whole_draws(draws: xr.DataTree, root_age: float) -> dict[str, np.ndarray]:
    """The draws that have their private sites, along one axis, in the model's own units.

    `root_age` is where the model holds the root, if the ages are not years.
    """
    private = draws["private"].to_dataset()
    posterior = draws["posterior"].to_dataset().sel(draw=private["draw"])
    values = {str(name): x.values for name, x in [*posterior.items(), *private.items()]}
    if posterior.attrs["age_unit"] != YEARS:
        values = {n: in_units(n, x, np.array(1 / root_age)) for n, x in values.items()}
    return {name: np.concatenate(x) for name, x in values.items()}


def in_units(name: str, values: Any, unit: Any) -> Any:
    """A site's values, with time measured in `unit` years."""
    unit = unit.reshape(unit.shape + (1,) * (values.ndim - unit.ndim))
    if name in IN_YEARS:
        return values / unit
    return values * unit if name.endswith("_rate") else values


def is_dated(posterior: xr.Dataset) -> bool:
    return posterior.attrs.get("age_unit") != UNDATED


def scalar_traces(posterior: xr.Dataset) -> dict[str, xr.DataArray]:
    """Every number that means the same in all draws, with the headline ones first.

    That includes the total of the catastrophes, and an ancient language's age if it is uncertain.
    """
    first = ("log_posterior", "log_likelihood", *_DATES)
    traces = {name: posterior[name] for name in first if name in posterior}
    if "catastrophes" in posterior:
        traces["catastrophes"] = posterior["catastrophes"].sum(EDGE_PLATE, keep_attrs=True)
    sites = [x for x in posterior.data_vars.values() if not _NOT_SCALARS & set(x.dims)]
    for values in sorted(sites, key=lambda x: (LANGUAGE_PLATE in x.dims, x.ndim)):
        labels = [values[dim].values for dim in values.dims[2:]]
        for index in np.ndindex(values.shape[2:]):
            label = ",".join(str(names[k]) for names, k in zip(labels, index, strict=True))
            traces[f"{values.name}[{label}]" if index else str(values.name)] = values[(..., *index)]
    for leaf, language in enumerate(posterior[LANGUAGE_PLATE].values):
        if np.ptp((ages := posterior["ages"][..., leaf]).values):
            traces[f"age[{language}]"] = ages
    return traces
