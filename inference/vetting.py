"""Refusing a model that reads meaning into the numbers of nodes.

Every move of the topology renumbers the nodes. A value that is indexed by node, and that is not in
the plate of edges, would then pass to another clade, and the posterior would be wrong.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from ppl_lang.data import InputError
from ppl_lang.data.names import listed
from ppl_lang.inference.sites import log_prob
from ppl_lang.inference.start import start_points
from ppl_lang.inference.target import Point, Target
from ppl_lang.inference.tree_moves import edge_values
from ppl_lang.trees import Tree
from ppl_lang.trees.topology import renumbered

_TREES = 8


def refuse_numbered_nodes(target: Target) -> None:
    """No site's density may change when a tree is mirrored."""

    def log_probs(point: Point) -> dict[str, Array]:
        sites = target.sites_at(point).items()
        return {name: log_prob(site) for name, site in sites if site["type"] == "sample"}

    @jax.jit
    def both(point: Point) -> dict[str, Array]:
        pair = jax.tree.map(lambda *x: jnp.stack(x), point, _mirrored(target, point))
        return jax.lax.map(log_probs, pair)

    rng = np.random.default_rng(0)
    for point in start_points(target, rng.spawn(_TREES)):
        mixed = {
            n: jnp.asarray(rng.choice(x, target.shapes[n])) for n, x in target.enumerable.items()
        }
        found = both(point._replace(values=point.values | mixed))
        if changed := [
            n for n, x in found.items() if not np.isclose(x[0], x[1], 1e-9, equal_nan=True)
        ]:
            nodes = len(point.tree.ages)
            suspects = [
                repr(name)
                for name, shape in target.shapes.items()
                if name not in target.edge_axes and {nodes, nodes - 1} & set(shape)
            ]
            cure = f"Sample {listed(suspects)}" if suspects else "Sample all that is by edge"
            raise InputError(
                f"The site {changed[0]!r} depends on how the tree's nodes are numbered, which "
                f"every move changes. {cure} inside `with tree.edges():`."
            )


def _mirrored(target: Target, point: Point) -> Point:
    topology, ages = point.tree
    new, old = renumbered(topology.children[:, ::-1], jnp.int32(topology.root))
    return Point(Tree(new, ages[old]), edge_values(target, point.values, old[:-1]))
