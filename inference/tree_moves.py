"""Proposals that change the topology, or the scale of time."""

import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from ppl_lang.inference.guide import Guide
from ppl_lang.inference.metropolis import Proposal, pick
from ppl_lang.inference.target import Point, Target
from ppl_lang.trees import Tree
from ppl_lang.trees.sweeps import fold_down
from ppl_lang.trees.topology import renumbered
from ppl_lang.trees.tree import EFFECTIVE_LENGTHS

type Node = Int[Array, ""]
type Noise = Float[Array, " 3"]

# A new root is older than the old one by about this share of its age.
_ABOVE_ROOT = 0.1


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
    moved, node = _reattach(target, point, node, uncle, top - stretch * (top - ages[parent]))
    return Proposal(moved, jnp.log(stretch)), node


def regraft(
    target: Target, guide: Guide, point: Point, node: Node, noise: Noise
) -> tuple[Proposal, Node]:
    """Prune `node`'s clade, and hang it from another edge, by preference one that needs few losses.

    The weights of the edges depend only on the clade and the pruned tree, so the reverse move has
    the same weights.
    """
    topology, ages = point.tree
    constraints = target.tree_space.calibrations
    nodes = jnp.arange(len(ages))
    parent, sibling = topology.parents[node], topology.siblings[node]
    pruned = fold_down(jnp.logical_or, jnp.array(False), nodes[:-1] == node, topology.parents)

    placement = constraints.place(topology)
    own, home = placement.own[node], placement.home[node]
    tops = jnp.append(ages[topology.parents], jnp.inf)
    tops = jnp.minimum(
        tops.at[sibling].set(tops[parent]), jnp.asarray(constraints.originate_max)[own]
    )
    bottoms = jnp.maximum(
        ages, jnp.maximum(ages[node], jnp.asarray(constraints.originate_min)[own])
    )
    allowed = (placement.home == home) | (placement.own == home)
    allowed &= ~pruned & (nodes != parent) & (bottoms < tops)

    costs = guide.regraft_costs(topology, pruned[: topology.languages])
    sharpness = 2.0 ** (-3 * noise[0])
    log_weights = jnp.where(allowed, -sharpness * costs, -jnp.inf)

    def chances_leaving(edge: Node) -> tuple[Array, Array]:
        """The chance of each other edge, and its logarithm, which does not underflow."""
        logs = jnp.where(nodes == edge, -jnp.inf, log_weights)
        logs -= logs.max()
        weights = jnp.exp(logs)
        return weights, logs - jnp.log(weights.sum())

    def log_age_density(edge: Node, age: Array) -> Array:
        mean = _ABOVE_ROOT * bottoms[edge]
        above_root = -jnp.log(mean) - (age - bottoms[edge]) / mean
        return jnp.where(jnp.isinf(tops[edge]), above_root, -jnp.log(tops[edge] - bottoms[edge]))

    weights, log_forth = chances_leaving(sibling)
    possible = (allowed & (nodes != sibling)).any()
    onto = jnp.where(possible, pick(weights, noise[1]), sibling)
    age = bottoms[onto] + jnp.where(
        jnp.isinf(tops[onto]),
        -_ABOVE_ROOT * bottoms[onto] * jnp.log1p(-noise[2]),
        noise[2] * (tops[onto] - bottoms[onto]),
    )
    log_ratio = chances_leaving(onto)[1][sibling] - log_forth[onto]
    log_ratio += log_age_density(sibling, ages[parent]) - log_age_density(onto, age)
    if EFFECTIVE_LENGTHS in target.continuous:
        edges = jnp.stack([parent, sibling, onto])
        values, log_jacobian = lax.cond(
            possible & (edges != topology.root).all(),
            recut,
            lambda values, _: (values, jnp.zeros(())),
            point.values,
            edges,
        )
        point, log_ratio = point._replace(values=values), log_ratio + log_jacobian
    moved, node = _reattach(target, point, node, onto, age)
    return Proposal(moved, jnp.where(possible, log_ratio, -jnp.inf)), node


def rescale(target: Target, point: Point, noise: Noise) -> Proposal:
    """Move along the ridge of ages against rates: sites named `…_rate` are taken to be per year.

    The root's coordinate takes a symmetric step, and other ages keep theirs. Rates then shrink as
    the tree grows.
    """
    tree = point.tree
    space = target.tree_space.coordinates(tree.topology)
    old = space.from_ages(tree.ages)
    new = old.at[-1].add((2 * noise[0] - 1) * 3 * 100 ** -noise[1])
    moved = Tree(tree.topology, space.to_ages(new))
    log_ratio = space.log_jacobian(new, moved.ages) - space.log_jacobian(old, tree.ages)

    factor, values = tree.lengths.sum() / moved.lengths.sum(), dict(point.values)
    for name in target.continuous:
        if power := name.endswith("_rate") - (name == EFFECTIVE_LENGTHS):
            values[name] *= factor**power
            log_ratio += power * values[name].size * jnp.log(factor)
    return Proposal(Point(moved, values), log_ratio)


def _reattach(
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
