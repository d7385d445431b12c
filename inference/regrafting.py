"""The proposal that prunes a clade and hangs it from another edge."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from ppl_lang.distributions.catastrophes import log_poisson
from ppl_lang.inference.catastrophe_moves import has_ridges, rates_at
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.metropolis import Proposal, pick
from ppl_lang.inference.target import Point, Target
from ppl_lang.inference.tree_moves import Node, reattach, recut, with_rates_over
from ppl_lang.trees.sweeps import fold_down
from ppl_lang.trees.tree import EFFECTIVE_LENGTHS

NOISE = 6
# If three edges have more catastrophes than this, they keep them, and so on the way back.
_MOST_SHARED = 31
_MAKES_UP = 0.75


class Landing(NamedTuple):
    """Where a clade may be hung: an edge by its weight, and an age by a heavy-tailed density.

    At x years from the `centre`, that density is `width` / (`width` + |x|)².
    """

    log_weights: Float[Array, " nodes"]
    bottoms: Float[Array, " nodes"]
    tops: Float[Array, " nodes"]
    centre: Float[Array, ""]
    width: Float[Array, ""]

    def draw(self, uniforms: Float[Array, " 2"]) -> tuple[Node, Array]:
        edge = pick(self._masses(), uniforms[0])
        bottom, top = self.bottoms[edge], self.tops[edge]
        share = self._below(bottom) + uniforms[1] * (self._below(top) - self._below(bottom))
        return edge, jnp.clip(self.centre + self.width * share / (1 - jnp.abs(share)), bottom, top)

    def log_edge_chance(self, edge: Node) -> Float[Array, ""]:
        return self.log_weights[edge] - self.log_weights.max() - jnp.log(self._masses().sum())

    def log_age_density(self, age: Array) -> Float[Array, ""]:
        return jnp.log(self.width / (self.width + jnp.abs(age - self.centre)) ** 2)

    def _masses(self) -> Float[Array, " nodes"]:
        masses = jnp.exp(self.log_weights - self.log_weights.max())
        masses *= self._below(self.tops) - self._below(self.bottoms)
        return jnp.where(self.log_weights > -jnp.inf, masses, 0.0)

    def _below(self, age: Array) -> Array:
        """The integral from the centre."""
        gap = age - self.centre
        return jnp.sign(gap) * (1 - self.width / (self.width + jnp.abs(gap)))


def regraft(
    target: Target,
    guide: Guide,
    point: Point,
    node: Node,
    noise: Float[Array, " noise"],
    log_squeeze: Array | None = None,
) -> tuple[Proposal, Node]:
    """By preference onto an edge that needs few losses, and near the clade's present age.

    The losses depend only on the clade and the pruned tree, so the reverse move has the same.
    With `log_squeeze`, which must be as likely as its negative, the tree is `squeezed` first.
    """
    topology, ages = point.tree
    constraints = target.tree_space.calibrations
    nodes = jnp.arange(len(ages))
    parent, sibling = topology.parents[node], topology.siblings[node]
    pruned = fold_down(jnp.logical_or, jnp.array(False), nodes[:-1] == node, topology.parents)

    placement = constraints.place(topology)
    own, home = placement.own[node], placement.home[node]
    allowed = ((placement.home == home) | (placement.own == home)) & ~pruned & (nodes != parent)
    # Above the rest of its group, the clade makes the node that the group's calibration bounds.
    heads = jnp.where(placement.own[parent] == home, nodes == sibling, placement.own == home)
    low, high, parent_low, parent_high = map(jnp.asarray, constraints.numbers[:4])
    least = jnp.maximum(parent_low[own], jnp.where(heads, low[home], 0))
    most = jnp.minimum(parent_high[own], jnp.where(heads, high[home], jnp.inf))
    # Losses are cheap on long edges, so their count can mislead, and is sometimes all but ignored.
    sharpness, breadth = 2.0 ** (-7 * noise[0]), 2.0 ** (-5 * noise[3])
    costs = sharpness * guide.regraft_costs(topology, pruned[: topology.languages])

    def landing(ages: Array, leaving: Node, centre: Array) -> Landing:
        tops = jnp.append(ages[topology.parents], jnp.inf)
        tops = jnp.minimum(tops.at[sibling].set(tops[parent]), most)
        bottoms = jnp.maximum(ages, jnp.maximum(ages[node], least))
        is_open = allowed & (nodes != leaving) & (bottoms < tops)
        return Landing(
            jnp.where(is_open, -costs, -jnp.inf), bottoms, tops, centre, breadth * centre
        )

    start, log_ratio = Proposal(point, jnp.zeros(()))
    if log_squeeze is not None:
        start, log_ratio = squeezed(target, point, parent, log_squeeze)
    forth = landing(start.tree.ages, sibling, ages[parent])
    possible = forth.log_weights.max() > -jnp.inf
    onto, age = forth.draw(noise[1:3])
    onto, age = jnp.where(possible, onto, sibling), jnp.where(possible, age, ages[parent])
    back = landing(ages, onto, age)
    log_ratio += back.log_edge_chance(sibling) - forth.log_edge_chance(onto)
    log_ratio += back.log_age_density(ages[parent]) - forth.log_age_density(age)

    # Two edges become one, and another is cut in two. The root has no edge to join or to cut.
    edges, values = jnp.stack([parent, sibling, onto]), start.values
    has_edges = possible & (edges != topology.root).all()

    def upper_share(ages: Array, below: Node, cut: Array, above: Node) -> Array:
        return (ages[above] - cut) / (ages[above] - ages[below])

    def recut_sites() -> tuple[dict[str, Array], Array]:
        new, log_ratio = values, jnp.zeros(())
        if EFFECTIVE_LENGTHS in target.continuous:
            new, log_ratio = recut(new, edges)
        if name := target.catastrophes:
            shares = (
                upper_share(ages, sibling, ages[parent], topology.parents[parent]),
                upper_share(start.tree.ages, onto, age, topology.parents[onto]),
            )
            counts, log_chances = shared_out(values[name], edges, *shares, noise[4])
            new, log_ratio = new | {name: counts}, log_ratio + log_chances
        return new, log_ratio

    values, log_cut = lax.cond(has_edges, recut_sites, lambda: (values, jnp.zeros(())))
    if target.catastrophes and has_ridges(target):
        lost = (ages[parent] - ages[node]) / rates_at(target, point).years_each
        lost -= (age - start.tree.ages[node]) / rates_at(target, start).years_each
        counts = values[target.catastrophes].at[node].add(made_up(lost, noise[5]))
        values = values | {target.catastrophes: counts}
    moved, node = reattach(target, start._replace(values=values), node, onto, age)
    return Proposal(moved, jnp.where(possible, log_ratio + log_cut, -jnp.inf)), node


def squeezed(target: Target, point: Point, held: Node, log_factor: Array) -> Proposal:
    """Scale every inner age but one, and the rates the other way.

    A clade whose parent's age is capped can climb past older nodes only if they come down.
    """
    topology, ages = point.tree
    scaled = ages.at[topology.languages :].multiply(jnp.exp(log_factor)).at[held].set(ages[held])
    moved = point._replace(tree=point.tree._replace(ages=scaled))
    moved, log_jacobian = with_rates_over(target, moved, jnp.exp(log_factor))
    return Proposal(moved, log_jacobian + (topology.languages - 2) * log_factor)


def made_up(lost: Array, uniform: Array) -> Float[Array, ""]:
    """Mostly, so many catastrophes make up for the years that the clade's own edge has lost.

    Rounding at random gives the opposite change the same chance on the way back. Catastrophes
    of no strength make up for nothing.
    """
    return jnp.where(
        (uniform < _MAKES_UP) & jnp.isfinite(lost), jnp.floor(lost + uniform / _MAKES_UP), 0.0
    )


def shared_out(
    counts: Float[Array, " edges"],
    edges: Int[Array, " 3"],
    old_share: Array,
    new_share: Array,
    uniform: Array,
) -> tuple[Float[Array, " edges"], Float[Array, ""]]:
    """Join the catastrophes of two edges on the second, and share the third's with the first.

    Each falls on the upper part of a cut edge with that part's share of the years.
    """

    def log_binomial(above: Array | np.ndarray, total: Array, share: Array) -> Array:
        parts = log_poisson(jnp.asarray(above), share) + log_poisson(total - above, 1 - share)
        return parts - log_poisson(total, jnp.ones(()))

    upper, lower, cut = counts[edges].astype(jnp.int32)
    logs = log_binomial(np.arange(_MOST_SHARED + 1), cut, new_share)
    above = pick(jnp.exp(logs), uniform)
    shared = counts.at[edges].set(jnp.stack([above, upper + lower, cut - above]).astype(float))
    log_ratio = log_binomial(upper, upper + lower, old_share) - logs[above]
    are_few = upper + lower + cut <= _MOST_SHARED
    return jnp.where(are_few, shared, counts), jnp.where(are_few, log_ratio, 0.0)
