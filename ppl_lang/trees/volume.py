"""The volume of the ages that some nodes of a tree can take, given the ages of the others.

Let V(u) be the volume of the free ages in a node's clade when they must lie below u. Then V is the
integral, from the node's least age up to u, of W, the product of its children's V. The sweep
carries each V at a few ages. Between two of them it takes W for the power of (u - c) that matches
its first two derivatives, which is exact if all the least ages are equal.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from ppl_lang.trees.sweeps import upward
from ppl_lang.trees.tree import Tree

# The ages, as shares of the way up to the greatest least age, and from there up to the anchor.
# V changes fastest near that age.
_BELOW = np.r_[np.linspace(0, 1, 6) ** 0.7, np.ones(11)]
_ABOVE = np.r_[np.zeros(5), np.linspace(0, 1, 12) ** 2]
_TINY = 1e-9


def log_volume(
    tree: Tree,
    lower: Float[Array, " nodes"],
    free: Bool[Array, " inner"],
    anchors: Int[Array, " inner"],
) -> Float[Array, ""]:
    """A `free` node lies above its `lower` bound and below its anchor, a fixed ancestor."""
    count, children = tree.topology.languages, tree.topology.children
    least = upward(
        lambda first, second, floor: jnp.maximum(jnp.maximum(first, second), floor),
        tree.ages[:count],
        jnp.where(free, lower[count:], tree.ages[count:]),
        children,
    )
    top, middle = tree.ages[anchors], least[children].max(axis=1)[anchors - count]
    grid = middle[:, None] * _BELOW + (top - middle)[:, None] * _ABOVE
    widths = jnp.maximum(grid[:, 1:] - jnp.maximum(grid[:, :-1], least[count:, None]), _TINY)
    leaves = jnp.zeros((count, 3, widths.shape[1])).at[:, 2].set(1.0)
    slopes = upward(_integrate, leaves, (widths, free.astype(float)), children)[count:, 0, -1]
    # V' = W, so V / W is the reciprocal of the slope of log V. Their product telescopes.
    return -jnp.log(jnp.where(free, slopes, 1.0)).sum()


def _integrate(first: Array, second: Array, node: tuple[Array, Array]) -> Float[Array, "3 ages"]:
    """At each age: (log V)', -(log V)'', and V at the previous age as a share of V."""
    widths, free = node
    slope, share = first[0] + second[0] + _TINY**2, first[2] * second[2]
    bend = jnp.maximum(first[1] + second[1], 1e-4 * slope**2)
    reach, power = slope / bend, slope**2 / bend + 1
    ratios = reach / power * -jnp.expm1(power * jnp.log1p(-jnp.minimum(widths / reach, 1 - _TINY)))
    # V / W is the last piece plus `share` times the previous V / W. Doubling sums that up.
    # Without the barriers, XLA would compute each stage again for every use of it.
    ratios, share, slope = lax.optimization_barrier((ratios, share, slope))
    carried, shift = share, 1
    while shift < len(ratios):
        doubled = ratios + carried * _lag(ratios, shift), carried * _lag(carried, shift)
        (ratios, carried), shift = lax.optimization_barrier(doubled), 2 * shift
    rise = lax.optimization_barrier(1 / ratios)
    own = jnp.stack([rise, (rise - slope) * rise, share * _lag(ratios, 1) * rise])
    return jnp.where(free > 0, own, np.array([[0.0], [0.0], [1.0]]))


def _lag(values: Array, shift: int) -> Array:
    return jnp.pad(values[:-shift], (shift, 0))
