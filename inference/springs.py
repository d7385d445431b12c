"""How ages should give way when catastrophes lengthen some edges.

The data fix each edge's effective length to within some variance, and a calibration does the
same for a node's age. Treating both as springs, the best shift of the ages is a least-squares
problem on the tree, which two sweeps solve.
"""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from ppl_lang.trees import Topology
from ppl_lang.trees.sweeps import downward, fold_down, fold_up, upward


def _in_parallel(first: Array, second: Array) -> Array:
    return first * second / (first + second)


class Springs(NamedTuple):
    topology: Topology
    pull: Float[Array, " edges"]  # the weight of an edge in where its parent would like to be
    give: Float[Array, " edges"]  # how far the node below follows the top of its edge
    stiffness: Float[Array, " edges"]  # the precision of one edge's extra length, once ages shift
    absorbed: Float[Array, " edges"]  # the share of that extra length that the edge itself sheds

    @classmethod
    def of(
        cls, topology: Topology, edges: Float[Array, " edges"], nodes: Float[Array, " nodes"]
    ) -> Self:
        """From the variances of effective lengths, and of ages. A leaf's may be 0."""
        count, children = topology.languages, topology.children
        below = fold_up(
            lambda a, b, x: _in_parallel(_in_parallel(a + x[0][0], b + x[0][1]), x[1]),
            nodes[:count],
            (edges[children], nodes[count:]),
            children,
        )
        hanging = below[:-1] + edges
        beside = _in_parallel(hanging[topology.siblings], nodes[topology.parents])
        # The root hangs from nothing, which is an infinite variance.
        outside = fold_down(
            lambda above, x: 1 / (1 / above + 1 / x[0]) + x[1],
            jnp.array(jnp.inf),
            (beside, edges),
            topology.parents,
        )
        stiffness = 1 / (outside + below)[:-1]
        pull, give = below[topology.parents] / hanging, below[:-1] / hanging
        return cls(topology, pull, give, stiffness, 1 - edges * stiffness)

    def shift(self, extra: Float[Array, " edges"]) -> Float[Array, " nodes"]:
        """The change of ages that best makes up for these extra years. It is linear in them."""
        children = self.topology.children
        wanted = upward(
            lambda a, b, x: x[0][0] * (a - x[1][0]) + x[0][1] * (b - x[1][1]),
            jnp.zeros(self.topology.languages),
            (self.pull[children], extra[children]),
            children,
        )
        return downward(
            lambda above, x: x[0] * above + x[1],
            wanted[-1],
            (self.give, wanted[:-1] + self.give * (extra - wanted[:-1])),
            self.topology.parents,
        )
