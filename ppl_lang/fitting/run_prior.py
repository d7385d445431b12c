"""`prior.nc`: what the report sets against the posterior."""

from collections import OrderedDict, defaultdict
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import xarray as xr
from jax import Array

from ppl_lang.analysis.posterior import in_units, scalar_traces
from ppl_lang.fitting.run import TREE_SITE
from ppl_lang.inference.hyperparameters import hyperparameters
from ppl_lang.inference.prior_sampler import prior_ages
from ppl_lang.inference.sites import Site, is_continuous
from ppl_lang.studies.study import NOMINAL_ROOT_AGE, Study
from ppl_lang.trees import Tree

_DRAWS = 200
_POINTS = 129
# A site with more entries than this gets no curves.
_MOST_ENTRIES = 9


def run_prior(study: Study, posterior: xr.Dataset, prior_only: bool) -> xr.Dataset:
    """Ages are drawn only if they are years, and the run has not itself sampled the prior."""
    ages = {} if study.relative or prior_only else _ages(study)
    return xr.Dataset(ages | _declared(study, posterior))


def _ages(study: Study) -> dict[str, Any]:
    """Draws of `root_age`, and of `dated_age` for each of the calibrations' datings in turn."""
    table = study.target.tree_space.calibrations
    dated = [(each.taxa, x.on_parent) for each in study.dataset.calibrations for x in each.datings]
    groups = np.array([table.family, *(table.group_of(taxa) for taxa, _ in dated)])
    on_parent = np.array([False, *(each for _, each in dated)])
    ages = prior_ages(study.target, groups, on_parent, _DRAWS)[:, : 5 * _DRAWS]
    return {
        "root_age": (("chain", "draw"), ages[..., 0]),
        "dated_age": (("chain", "draw", "dating"), ages[..., 1:]),
    }


def _declared(study: Study, posterior: xr.Dataset) -> dict[str, Any]:
    """Each site's `declared` prior as text, and each scalar's `density` at a range of `value`s.

    A prior that depends on other sites has neither, since its marginal would need a sampler.
    """
    target, entries = study.target, defaultdict(list)
    for name, trace in scalar_traces(posterior).items():
        entries[str(trace.name)].append(name)
    sites = [name for name in target.continuous if name in posterior]
    grids = {
        name: _grid(posterior[name].values)
        for name in sites
        if 0 < len(entries[name]) <= _MOST_ENTRIES
    }
    unit = np.array(NOMINAL_ROOT_AGE if study.relative else 1.0)
    scales = {name: in_units(name, np.ones(()), unit) for name in grids}
    families: dict[str, str] = {}

    def evaluate(unknown: Array) -> dict[str, Any]:
        """With every sampled value NaN if `unknown`, which shows the priors that depend on one."""
        fill = jnp.where(unknown, jnp.nan, 1.0)

        def value_of(site: Site) -> Array:
            return jnp.full(site["fn"].shape(), fill if is_continuous(site) else 1 - unknown)

        def tree(prior: Any) -> Tree:
            families[TREE_SITE] = f"{_family(prior)}(uniform_on={prior.uniform_on})"
            blank = Tree.unpack(jnp.zeros(prior.shape()))
            return blank._replace(ages=blank.ages + fill)

        trace, found = target.trace(tree, value_of), {}
        for name in sites:
            prior, density = trace[name]["fn"], None
            families[name] = _family(prior)
            if name in grids and not prior.event_dim:
                values = jnp.divide(grids[name], scales[name])
                density = jnp.where(prior.support(values), jnp.exp(prior.log_prob(values)), 0.0)
                density /= scales[name]
            # JAX sorts the keys of a plain dictionary.
            found[name] = OrderedDict(hyperparameters(trace[name])), density
        return found

    compiled = jax.jit(evaluate)
    known, unknown = (jax.device_get(compiled(flag)) for flag in (0, 1))
    texts = {TREE_SITE: families[TREE_SITE]}
    curves: dict[str, np.ndarray] = {}
    for name in sites:
        arguments, density = known[name]
        if not jax.tree.all(jax.tree.map(np.array_equal, known[name], unknown[name])):
            texts[name] = f"{families[name]}, given other parameters"
            continue
        stated = (f"{key.rpartition('.')[2]}={_numbers(x)}" for key, x in arguments.items())
        texts[name] = f"{families[name]}({', '.join(stated)})"
        if density is not None:
            pairs = np.stack([grids[name], density]).reshape(2, _POINTS, -1)
            curves |= dict(zip(entries[name], np.moveaxis(pairs, -1, 0), strict=True))
    both = np.reshape(list(curves.values()), (len(curves), 2, _POINTS))
    return {
        "site": np.array(list(texts), str),
        "declared": ("site", np.array(list(texts.values()), str)),
        "parameter": np.array(list(curves), str),
        "value": (("parameter", "point"), both[:, 0]),
        "density": (("parameter", "point"), both[:, 1]),
    }


def _grid(draws: np.ndarray) -> np.ndarray:
    """The draws' range, and half as much again on each side."""
    low, high = np.quantile(draws, [0.002, 0.998], axis=(0, 1))
    return np.linspace(low - (high - low) / 2, high + (high - low) / 2, _POINTS)


def _family(prior: Any) -> str:
    while type(prior).__name__ in ("ExpandedDistribution", "Independent"):
        prior = prior.base_dist
    return type(prior).__name__


def _numbers(value: Any) -> str:
    flat = np.ravel(value)
    if len(set(flat.tolist())) == 1:
        return f"{flat[0]:g}"
    return f"[{', '.join(f'{x:g}' for x in flat)}]" if len(flat) <= _MOST_ENTRIES else "[…]"
