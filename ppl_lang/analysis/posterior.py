"""Draws as an ArviZ DataTree, and the scalar traces in it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import xarray as xr

YEARS, RELATIVE = "years", "root age"
_STATISTICS = ("diverging", "n_steps")
_FIRST = ("root_age", "tree_length")
DENSITIES = ("log_posterior", "log_likelihood")


def to_datatree(
    draws: Mapping[str, np.ndarray],
    languages: Sequence[str],
    axes: Mapping[str, Mapping[str, int]],
    fixed: Sequence[str],
    age_unit: str,
) -> xr.DataTree:
    """`axes` gives, for each named dimension, the sites that span it and on which axis."""
    variables: dict[str, Any] = {}
    root_age = draws["root_age"]
    for name, values in draws.items():
        dims = ["chain", "draw", *(f"{name}_dim_{k}" for k in range(values.ndim - 2))]
        for dim, sites in {"edge": {"parents": -1}, "node": {"ages": -1}}.items():
            if (axis := {**sites, **axes.get(dim, {})}.get(name)) is not None:
                dims[axis] = dim
        if name in axes["language"]:
            dims[axes["language"][name]] = "language"
        if age_unit == RELATIVE:
            unit = root_age.reshape(root_age.shape + (1,) * (values.ndim - 2))
            if name in ("ages", *_FIRST):
                values = values / unit
            elif name.endswith("_rate"):
                values = values * unit
        variables[name] = dims, values
    chains, count = root_age.shape
    coords = {"chain": np.arange(chains), "draw": np.arange(count)}
    statistics = xr.Dataset({name: variables.pop(name) for name in _STATISTICS}, coords)
    posterior = xr.Dataset(
        variables, coords | {"language": list(languages)}, {"age_unit": age_unit}
    )
    for name in fixed:
        posterior[name].attrs["fixed"] = 1
    return xr.DataTree.from_dict({"posterior": posterior, "sample_stats": statistics})


def scalar_traces(posterior: xr.Dataset) -> dict[str, xr.DataArray]:
    """Every number that means the same in all trees, with the headline ones first.

    An edge is a different edge from one tree to the next, so of per-edge sites only the total of
    the catastrophes is here. An ancient language's age is here if it is uncertain.
    """
    traces = {name: posterior[name] for name in (*DENSITIES, *_FIRST)}
    if "catastrophes" in posterior:
        traces["catastrophes"] = posterior["catastrophes"].sum("edge", keep_attrs=True)
    sites = {
        str(n): x for n, x in posterior.data_vars.items() if not {"edge", "node"} & set(x.dims)
    }
    traces |= {name: values for name, values in sites.items() if values.ndim == 2}
    languages = posterior["language"].values
    for leaf in np.flatnonzero(
        np.ptp(posterior["ages"].values[..., : len(languages)], axis=(0, 1))
    ):
        traces[f"age[{languages[leaf]}]"] = posterior["ages"][..., leaf]
    for name, values in sites.items():
        for index in np.ndindex(values.shape[2:]) if values.ndim > 2 else ():
            where = zip(values.dims[2:], index, strict=True)
            label = ",".join(str(languages[k] if dim == "language" else k) for dim, k in where)
            traces[f"{name}[{label}]"] = values[(..., *index)]
    return traces
