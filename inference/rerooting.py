"""The proposal that moves the root and keeps the unrooted tree, for models with a loose clock.

Likely roots lie on long edges with short ones between them, so a root that moves one edge at a
time seldom gets from one to another.
"""

import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Float

from ppl_lang.inference.metropolis import Proposal
from ppl_lang.inference.target import Point, Target
from ppl_lang.inference.tree_moves import Node, edge_values, recut
from ppl_lang.trees import Tree
from ppl_lang.trees.sweeps import fold_down, fold_up
from ppl_lang.trees.topology import renumbered

type Path = Bool[Array, " nodes"]


def reroot(
    target: Target, point: Point, node: Node, noise: Float[Array, " edges"]
) -> tuple[Proposal, Node]:
    """Put the root above `node`. The nodes on the path between turn over, and get new ages.

    Also gives the node above which the reverse move would put it.
    """
    topology, ages = point.tree
    count, root, parents = topology.languages, topology.root, topology.parents
    nodes = jnp.arange(root + 1, dtype=jnp.int32)
    above = fold_up(
        lambda a, b, own: a | b | own,
        nodes[:count] == node,
        nodes[count:] == node,
        topology.children,
    )
    path = above & (nodes != node) & (nodes != root)
    towards = above[topology.children]
    down = nodes.at[count:].set((topology.children * towards).sum(axis=1, dtype=jnp.int32))
    top, left = down[root], topology.siblings[down[root]]

    up = jnp.append(jnp.where(parents == root, left, parents), root)[count:, None]
    children = jnp.where(towards & path[count:, None], up, topology.children)
    new, old = renumbered(children.at[-1].set(jnp.stack([node, parents[node]])), nodes[-1])
    tree = _with_new_ages(Tree(new, ages[old]), path[old], noise)

    values, log_jacobian = recut(point.values, jnp.stack([top, left, node]))
    sources = jnp.where(path, jnp.where(down == node, top, down), nodes)[old[:-1]]
    values = edge_values(target, values, sources)
    log_ratio = _log_age_density(point.tree, path) - _log_age_density(tree, path[old])
    proposal = Proposal(Point(tree, values), log_ratio + log_jacobian)
    return proposal, jnp.argmax(old == left).astype(jnp.int32)


def _floors_and_ranks(tree: Tree, path: Path) -> tuple[Array, Array]:
    """Each path node's least age, and how many path nodes there are from it down."""

    def join(a: tuple, b: tuple, own: tuple) -> tuple:
        return jnp.where(own[0], jnp.maximum(a[0], b[0]), own[1]), own[0] * (1 + a[1] + b[1])

    count = tree.topology.languages
    leaves, inner = (tree.ages[:count], jnp.zeros(count)), (path[count:], tree.ages[count:])
    floors, ranks = fold_up(join, leaves, inner, tree.topology.children)
    return floors[:-1], jnp.maximum(ranks[:-1], 1)


def _with_new_ages(tree: Tree, path: Path, noise: Array) -> Tree:
    """From the top down, a node of rank n is the oldest of n uniform ages in its room."""
    floors, ranks = _floors_and_ranks(tree, path)
    places = path[:-1] * noise ** (1 / ranks)
    ages = fold_down(
        lambda parent, own: own[0] + own[1] * (parent - own[0]),
        tree.root_age,
        (floors, places),
        tree.topology.parents,
    )
    return tree._replace(ages=ages)


def _log_age_density(tree: Tree, path: Path) -> Float[Array, ""]:
    floors, ranks = _floors_and_ranks(tree, path)
    room = tree.ages[tree.topology.parents] - floors
    logs = jnp.log(ranks / room) + (ranks - 1) * jnp.log((tree.ages[:-1] - floors) / room)
    return jnp.where(path[:-1], logs, 0.0).sum()
