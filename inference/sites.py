"""Reading the sites of a NumPyro trace."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float
from numpyro.distributions.constraints import is_dependent

from ppl_lang.data import InputError, nearest_name
from ppl_lang.data.names import listed, spelling
from ppl_lang.distributions import Catastrophes, Likelihood, TreePrior

type Site = dict[str, Any]

# These check their own supports.
_CHECKED = TreePrior, Catastrophes


def is_latent(site: Site) -> bool:
    """Neither data nor a handler has given it a value."""
    return site["type"] == "sample" and not site.get("is_given")


def is_continuous(site: Site) -> bool:
    prior = site["fn"]
    return not (isinstance(prior, TreePrior | Likelihood) or prior.support.is_discrete)


def plate_axes(sites: Mapping[str, Site]) -> dict[str, dict[str, int]]:
    """For each plate, the sites inside it, each with the axis of its value that the plate spans."""
    axes: dict[str, dict[str, int]] = defaultdict(dict)
    for name, site in sites.items():
        if site["type"] in ("sample", "deterministic"):
            event_dim = site["fn"].event_dim if site["type"] == "sample" else 0
            for frame in site["cond_indep_stack"]:
                axes[frame.name][name] = frame.dim - event_dim
    return axes


def log_prob(site: Site) -> Float[Array, ""]:
    density = site["fn"].log_prob(site["value"])
    support = site["fn"].support
    if not (site["is_observed"] or isinstance(site["fn"], _CHECKED) or is_dependent(support)):
        # Moves may step outside a support, where not every distribution says so.
        density = jnp.where(support(site["value"]), density, -jnp.inf)
    return jnp.sum(scaled(site, density))


def scaled(site: Site, logs: Array) -> Array:
    return logs if site["scale"] is None else site["scale"] * logs


def shaped(name: str, value: Any, shape: tuple[int, ...]) -> np.ndarray:
    if isinstance(value, Mapping) or np.shape(value) not in [(), shape]:
        raise InputError(f"Fix {name} to one number, or to an array of shape {shape}.")
    return np.asarray(value, float)


def fixed_value(site: Site, value: Any, labels: Sequence[str]) -> np.ndarray:
    """What a user gave for a site, checked: a number, an array, or a number for each label."""
    name, shape = site["name"], site["fn"].shape()
    if isinstance(value, Mapping) and labels:
        by_label = {spelling(label): each for label, each in value.items()}
        for label in by_label.keys() - set(map(spelling, labels)):
            raise InputError(
                f"{name} has no {label!r}; did you mean {nearest_name(label, labels)!r}?"
            )
        if absent := [label for label in labels if spelling(label) not in by_label]:
            raise InputError(f"{name} has no value for {listed(absent)}.")
        value = [by_label[spelling(label)] for label in labels]
    value = shaped(name, value, shape)
    # A support that depends on sampled sites is traced, and is left to the density.
    with jax.ensure_compile_time_eval():
        inside = jnp.all(site["fn"].support(jnp.broadcast_to(value, shape)))
    if not isinstance(inside, jax.core.Tracer) and not inside:
        support = site["fn"].support
        low, high = (
            getattr(support, "lower_bound", None),
            getattr(support, "upper_bound", "infinity"),
        )
        extent = support if low is None else f"from {low} to {high}"
        raise InputError(f"{name} cannot be {value}: its prior's range is {extent}.")
    return value if is_continuous(site) or isinstance(site["fn"], _CHECKED) else value.astype(int)
