"""The arguments of a model's priors, named as in `death_rate.low`, and how to change them."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer
from numpyro.distributions import Distribution
from numpyro.distributions.constraints import is_dependent
from numpyro.primitives import Messenger

from ppl_lang.data import InputError
from ppl_lang.distributions import Likelihood
from ppl_lang.inference.sites import Site, is_continuous

# Where NumPyro keeps an argument under another name.
_KEPT_AS = {"base_distribution": "base_dist", "mask": "_mask"}


class Edited(Messenger):
    """A model in which `edit` has changed each site before it is sampled."""

    def __init__(self, model: Callable[..., Any], edit: Callable[[Site], None]) -> None:
        self.edit = edit
        super().__init__(model)

    def process_message(self, site: Site) -> None:
        self.edit(site)


def with_hyperparameters(
    model: Callable[..., Any], values: Mapping[str, Any], base: Mapping[str, Any] | None = None
) -> Edited:
    """With a `base`, a prior's argument moves by the difference, and still follows held values."""

    def edit(site: Site) -> None:
        if site["name"] in values:
            shape = site["fn"].shape() if site["type"] == "sample" else None
            value = values[site["name"]]
            site["value"] = value if shape is None else jnp.broadcast_to(value, shape)
        if site["type"] == "sample":
            own = {
                name.rpartition(".")[2]: values[name] + (0 if base is None else old - base[name])
                for name, old in _of_prior(site).items()
                if name in values
            }
            site["fn"] = _rebuilt(site["fn"], own)

    return Edited(model, edit)


def hyperparameters(site: Site) -> dict[str, Any]:
    """The numbers that a site's prior was given, and any value that the model holds it at."""
    if site["type"] == "param" or (site.get("is_given") and is_continuous(site)):
        return {site["name"]: site["value"]} | _of_prior(site)
    return _of_prior(site)


def _of_prior(site: Site) -> dict[str, Any]:
    if site["type"] != "sample" or isinstance(site["fn"], Likelihood):
        return {}
    prefix = site["name"].lstrip("_")
    return {f"{prefix}.{name}": value for name, (value, _) in _numbers(site["fn"]).items()}


def check_hyperparameters(site: Site, given: Mapping[str, Any]) -> None:
    """Refuse values that make this site's prior no distribution. It must already have them."""
    if not (changed := [name for name in _of_prior(site) if name in given]):
        return
    numbers = {k: x for k, x in _numbers(site["fn"]).items() if not isinstance(x[0], Tracer)}
    with jax.ensure_compile_time_eval():
        inside = all(is_dependent(rule) or np.all(rule(x)) for x, rule in numbers.values())
    if {"low", "high"} <= numbers.keys():
        inside &= bool(np.all(np.less(numbers["low"][0], numbers["high"][0])))
    if not inside:
        stated = " and ".join(f"{name} = {given[name]}" for name in changed)
        raise InputError(f"With {stated}, the prior of {site['name']} is no distribution.")


def _arguments(prior: Distribution) -> dict[str, Any]:
    """What would make this distribution again, or nothing if it has not kept all of that."""
    names = list(inspect.signature(type(prior).__init__).parameters)[1:]
    # A multivariate distribution takes any one of three matrices.
    spare = ["validate_args", *["covariance_matrix", "precision_matrix"] * ("scale_tril" in names)]
    kept = {name: _KEPT_AS.get(name, name) for name in names if name not in spare}
    if not all(hasattr(prior, each) for each in kept.values()):
        return {}
    return {name: getattr(prior, each) for name, each in kept.items()}


def _numbers(prior: Distribution) -> dict[str, tuple[Any, Any]]:
    """Each numerical argument and its constraint, with those of any distribution inside."""
    numbers: dict[str, tuple[Any, Any]] = {}
    for name, value in _arguments(prior).items():
        if isinstance(value, Distribution):
            numbers |= _numbers(value)
        elif (rule := prior.arg_constraints.get(name)) is not None and value is not None:
            numbers[name] = value, rule
    return numbers


def _rebuilt(prior: Distribution, changes: Mapping[str, Any]) -> Distribution:
    if not changes.keys() & _numbers(prior).keys():
        return prior
    arguments = {
        name: _rebuilt(value, changes)
        if isinstance(value, Distribution)
        else changes.get(name, value)
        for name, value in _arguments(prior).items()
    }
    # Bad arguments get our own message later. Values are still checked, which bounds some priors.
    unchecked = "validate_args" in inspect.signature(type(prior).__init__).parameters
    rebuilt = type(prior)(**arguments, **({"validate_args": False} if unchecked else {}))
    rebuilt._validate_args = prior._validate_args
    return rebuilt
