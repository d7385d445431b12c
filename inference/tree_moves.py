"""Proposals that change the topology, or the scale of time."""

import jax.numpy as jnp
from jax import Array
from jaxtyping import Float, Int

from ppl_lang.inference.metropolis import Proposal
from ppl_lang.inference.target import Point, Target
from ppl_lang.trees import Tree
from ppl_lang.trees.topology import renumbered
from ppl_lang.trees.tree import EFFECTIVE_LENGTHS

type Node = Int[Array, ""]
type Noise = Float[Array, " 3"]


def interchange(target: Target, point: Point, node: Node, noise: Noise) -> tuple[Proposal, Node]:
    """Nearest-neighbour interchange: `node` leaves its sibling and pairs with its parent's.

    Their ancestor keeps either its age or its place, as a share, between its bounds.
    """
    topology, ages = point.tree
    parent = topology.parents[node]
    uncle, top = topology.siblings[parent], ages[topology.parents[parent]]
    room, new_room = (
        top - jnp.maximum(ages[node], ages[x]) for x in (topology.siblings[node], uncle)
    )
    stretch = jnp.where(noise[0] < 0.5, new_room / room, 1.0)
    moved, node = reattach(target, point, node, uncle, top - stretch * (top - ages[parent]))
    return Proposal(moved, jnp.log(stretch)), node


def rescale(target: Target, point: Point, noise: Noise) -> Proposal:
    """Move along the ridge of ages against rates.

    The root's coordinate takes a symmetric step, and other ages keep theirs. Rates then shrink as
    the tree grows.
    """
    tree = point.tree
    space = target.tree_space.coordinates(tree.topology)
    old = space.from_ages(tree.ages)
    new = old.at[-1].add((2 * noise[0] - 1) * 3 * 100 ** -noise[1])
    moved = Tree(tree.topology, space.to_ages(new))
    log_ratio = space.log_jacobian(new, moved.ages) - space.log_jacobian(old, tree.ages)
    growth = moved.lengths.sum() / tree.lengths.sum()
    point, log_jacobian = with_rates_over(target, point._replace(tree=moved), growth)
    return Proposal(point, log_ratio + log_jacobian)


def with_rates_over(target: Target, point: Point, growth: Array) -> Proposal:
    """For a tree that has grown by this factor. Sites named `…_rate` are taken to be per year."""
    values, log_jacobian = dict(point.values), jnp.zeros(())
    for name in target.continuous:
        if power := (name == EFFECTIVE_LENGTHS) - name.endswith("_rate"):
            values[name] *= growth**power
            log_jacobian += power * values[name].size * jnp.log(growth)
    return Proposal(point._replace(values=values), log_jacobian)


def reattach(
    target: Target, point: Point, node: Node, onto: Node, age: Array
) -> tuple[Point, Node]:
    """Move `node`'s parent to this age on the edge above `onto`. Also gives `node`'s new number."""
    topology, ages = point.tree
    parent, sibling = topology.parents[node], topology.siblings[node]
    children = jnp.where(topology.children == parent, sibling, topology.children)
    children = jnp.where(children == onto, parent, children)
    children = children.at[parent - topology.languages].set(jnp.stack([node, onto]))
    root = jnp.where(parent == topology.root, sibling, topology.root)
    new, old = renumbered(children, jnp.where(root == onto, parent, root))

    # If the root changes, the old root gains an edge, and takes the values that the new one had.
    edges = jnp.where(old == topology.root, old[-1], old)[:-1]
    tree = Tree(new, ages.at[parent].set(age)[old])
    moved = Point(tree, edge_values(target, point.values, edges))
    return moved, jnp.argmax(old == node).astype(jnp.int32)


def edge_values(
    target: Target, values: dict[str, Array], sources: Int[Array, " edges"]
) -> dict[str, Array]:
    """The sites' values, once each edge has taken those of its source."""
    axes = target.edge_axes
    return {n: jnp.take(x, sources, axes[n]) if n in axes else x for n, x in values.items()}


def recut(values: dict[str, Array], edges: Int[Array, " 3"]) -> tuple[dict[str, Array], Array]:
    """Join the effective lengths of two edges into the second, and cut the third in their ratio.

    The first edge takes one part of the third. Also gives the log Jacobian.
    """
    lengths = values[EFFECTIVE_LENGTHS]
    half, other_half, cut = lengths[edges]
    whole = half + other_half
    parts = jnp.stack([cut * half / whole, whole, cut * other_half / whole])
    return values | {EFFECTIVE_LENGTHS: lengths.at[edges].set(parts)}, jnp.log(cut / whole)
