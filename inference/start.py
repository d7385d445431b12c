"""Where chains begin: on random trees that meet the constraints."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.distributions import biject_to

from ppl_lang.inference.sites import Site
from ppl_lang.inference.target import OUTCOMES, Point, Target
from ppl_lang.trees import Topology, Tree
from ppl_lang.trees.construction import random_children

# A start tree is at most about this much older than its calibrations demand, in years.
_DEPTH = 5_000.0


def start_points(target: Target, rngs: Sequence[np.random.Generator]) -> list[Point]:
    """One point for each generator, with every site somewhere near the middle of its prior."""
    space, place = target.tree_space, jax.jit(partial(_place, target))
    return [
        place(
            random_children(space.calibrations, space.max_root_age, rng),
            rng.uniform(-1, 1, 2 * len(space.calibrations.languages) - 1),
            {name: rng.uniform(-1, 1, shape) for name, shape in target.shapes.items()},
        )
        for rng in rngs
    ]


def _place(target: Target, children: Array, age_noise: Array, noise: dict[str, Array]) -> Point:
    topology = Topology.from_children(children)
    space = target.tree_space.coordinates(topology)
    ceiling = jnp.minimum(space.upper[-1], 1.5 * space.lower[-1] + _DEPTH)
    space = space._replace(upper=space.upper.at[-1].set(ceiling))
    # The oldest of n uniform ages is at odds of about n to 1.
    odds = jnp.maximum(topology.clade_sizes() - 1.0, 1.0).at[-1].set(2.0)
    tree = Tree(topology, space.to_ages((jnp.log(odds) + age_noise)[space.movable]))

    def value_of(site: Site) -> Array:
        prior, jitter = site["fn"], noise[site["name"]]
        if site["name"] in (target.catastrophes, target.contacts, target.inherited):
            return jnp.zeros(jitter.shape)
        if values := target.enumerable.get(site["name"]):
            return _likeliest(prior, values)
        if prior.support.is_discrete:
            return jnp.broadcast_to(jnp.round(_middle(prior)), jitter.shape).astype(int)
        transform = biject_to(prior.support)
        middle = transform.inv(jnp.broadcast_to(_middle(prior), jitter.shape))
        middle = jnp.where(jnp.isfinite(middle), middle, 0.0)
        return transform(middle + jitter.ravel()[: middle.size].reshape(middle.shape) / 2)

    sites = target.trace(tree, value_of)
    values = {name: sites[name]["value"] for name in target.shapes}
    if target.outcomes_shape:
        values[OUTCOMES] = jnp.zeros(target.outcomes_shape, jnp.int8)
    return Point(tree, values)


def _likeliest(prior: Any, values: range) -> Array:
    options = jnp.stack([jnp.full(prior.shape(), value) for value in values])
    logs = jnp.where(prior.support(options), prior.log_prob(options), -jnp.inf)
    best = jnp.expand_dims(logs.argmax(axis=0), range(-prior.event_dim, 0))
    return jnp.broadcast_to(values.start + best, prior.shape())


def _middle(prior: object) -> Array | float:
    """The median or else the mean. Drawing from the prior would take seconds to compile."""
    for middle in (lambda: prior.icdf(0.5), lambda: prior.mean):  # type: ignore[attr-defined]
        try:
            return middle()
        except (NotImplementedError, ImportError):
            continue
    return np.nan
