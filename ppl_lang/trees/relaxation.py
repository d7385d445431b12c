"""How the weights of the flat prior go on beyond the bounds of a relaxed calibration.

Within those bounds nothing here changes anything, so the relaxed prior is there proportional to the
stated one. Beyond them the weights are continuous, and the prior stays proper.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from ppl_lang.trees.constraints import FIXED_WIDTH, Constraints, Placement
from ppl_lang.trees.memo import per_topology
from ppl_lang.trees.sweeps import fold_down
from ppl_lang.trees.topology import Topology
from ppl_lang.trees.tree import Tree


def relaxed_places(table: Constraints) -> tuple[Int[np.ndarray, " n"], Bool[np.ndarray, " n"]]:
    """The group of each relaxed age, and whether the age is its parent's."""
    assert table.relaxed
    on_parent = np.array([each.on_parent for each in table.relaxed.testable])
    return np.full(len(on_parent), table.group_of(table.relaxed.taxa)), on_parent


def with_stated_minima(table: Constraints, tree: Tree, at: Placement) -> Float[Array, " nodes"]:
    """The lower bounds from which room is measured.

    A relaxed minimum gives way twice as fast as its node sinks below it. If it only followed the
    node, the room would vanish as the node neared its anchor, and the prior would be improper.
    """
    nodes, low, _ = _relaxed(table, tree.topology, at)
    return at.lower.at[nodes].max(jnp.minimum(low, 2 * tree.ages[nodes] - low))


def log_room_beyond(
    table: Constraints, tree: Tree, at: Placement, capped: Bool[Array, " nodes"]
) -> Float[Array, ""]:
    """Divide out the room that the nodes below a capped node gain or lose as it leaves its bounds.

    Otherwise a clade with k inner nodes would be pushed older by the k-th power of its age, and
    the root with it. The room below a density is divided out already.
    """
    topology, count = tree.topology, tree.topology.languages

    def holders() -> tuple[Array, Array]:
        """Each inner node's first capped ancestor, and whether it is held by one's bounds alone."""
        dated = jnp.zeros(topology.root + 1, bool)
        if table.stated.densities:
            dated = dated.at[table.stated.density_nodes(topology, at)].set(True)
        numbers, stops = jnp.arange(count, topology.root + 1), (capped | dated)[count:]
        first = fold_down(
            lambda above, node: jnp.where(node[0], node[1], above),
            numbers[-1],
            (stops[:-1], numbers[:-1]),
            topology.inner_parents,
        )
        return first, ~stops & (capped & ~dated)[first]

    holder, held = per_topology(holders)
    nodes, low, high = _relaxed(table, topology, at)
    nearest = tree.ages.at[nodes].set(jnp.clip(tree.ages[nodes], low, high))[holder]
    least = at.lower[count:]
    # Where a node must be older than the maximum, no ages meet the bounds and any weight will do.
    room = jnp.where(nearest > least, nearest - least, nearest)
    actual = tree.ages[holder] - least
    return jnp.log(jnp.where(held, room, 1.0) / jnp.where(held, actual, 1.0)).sum()


def _relaxed(
    table: Constraints, topology: Topology, at: Placement
) -> tuple[Int[Array, " n"], Float[np.ndarray, " n"], Float[np.ndarray, " n"]]:
    """The relaxed nodes, and their stated bounds."""
    assert table.relaxed
    low, high = np.array([(each.min, each.max) for each in table.relaxed.testable], float).T
    nodes = per_topology(lambda: table.nodes(topology, at, *relaxed_places(table)))
    return nodes, low, high + FIXED_WIDTH * (low == high)
