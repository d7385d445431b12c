"""NumPyro's NUTS over the ages and every continuous site, with the rest held still."""

from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int
from numpyro.infer import NUTS

from ppl_lang.inference.chart import Chart
from ppl_lang.inference.slots import clade_hashes, salts, slot_of
from ppl_lang.inference.target import Point, Target

# The other kernels change the target after every trajectory, so longer ones do not pay.
MAX_TREE_DEPTH = 6
RIDGES = 6


class NutsTuning(NamedTuple):
    step_size: Float[Array, ""]
    variances: Float[Array, " slots"]  # of each coordinate, given the others
    ridges: Float[Array, "slots ridges"]


class NutsInfo(NamedTuple):
    acceptance: Float[Array, ""]
    steps: Int[Array, ""]
    diverging: Bool[Array, ""]
    slots: Int[Array, " coordinates"]
    position: Float[Array, " coordinates"]
    gradient: Float[Array, " coordinates"]  # as NUTS sees it: see `in_coordinates`

    @classmethod
    def empty(cls, position: Float[Array, " coordinates"]) -> Self:
        slots = jnp.zeros(len(position), jnp.int32)
        return cls(jnp.zeros(()), jnp.zeros((), int), jnp.array(False), slots, position, position)


def nuts_kernel(
    target: Target, memo: list[Any], key: Array, point: Point, heat: Array, tuning: NutsTuning
) -> tuple[Point, NutsInfo]:
    chart, hashes = Chart(target, point, memo), clade_hashes(point.tree.topology)
    position, locate, unconstrained = chart.position, chart.locate, chart.values
    site_hashes = []
    for stream, name in enumerate(sorted(unconstrained), 1):
        shape = list(unconstrained[name].shape)
        by_edge = jnp.zeros((), hashes.dtype)
        if (axis := target.edge_axes.get(name)) is not None:
            by_edge, shape[axis] = hashes[:-1].reshape(-1, *[1] * (-1 - axis)), 1
        site_hashes.append((by_edge + salts(shape, stream)).ravel())
    slots = slot_of(jnp.concatenate([hashes[chart.space.movable], *site_hashes]))

    # NUTS works on a linear map of the coordinates, which has the effect of a metric.
    scales, ridges = jnp.sqrt(tuning.variances[slots]), tuning.ridges[slots]

    def position_at(offset: Array) -> Array:
        return position + scales * (offset + ridges @ (offset @ ridges))

    # Some topologies are stiffer than the tuning knows, and shorter steps now and then cope.
    jitter_key, key = jax.random.split(key)
    nuts = NUTS(
        potential_fn=lambda offset: -locate(position_at(offset))[1].tempered(heat),
        step_size=tuning.step_size * jax.random.uniform(jitter_key, minval=0.6, maxval=1.2),
        adapt_step_size=False,
        adapt_mass_matrix=False,
        max_tree_depth=MAX_TREE_DEPTH,
    )
    state = nuts.sample(nuts.init(key, 0, jnp.zeros_like(position)), (), {})
    end = position_at(state.z)
    info = NutsInfo(state.accept_prob, state.num_steps, state.diverging, slots, end, state.z_grad)
    return locate(end)[0], info


def in_coordinates(info: NutsInfo, tuning: NutsTuning) -> NutsInfo:
    """Take the gradient back through the linear map, by Woodbury's identity.

    This is NumPy's work, as JAX runs one program at a time if they call LAPACK.
    """
    variances, ridges = (np.asarray(x)[info.slots] for x in (tuning.variances, tuning.ridges))
    along = np.linalg.solve(np.eye(RIDGES) + ridges.T @ ridges, info.gradient @ ridges)
    return info._replace(gradient=(info.gradient - ridges @ along) / np.sqrt(variances))
