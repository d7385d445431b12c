"""The log probability of the Dollo model's patterns, and its gradient, from counts of traits.

For each node v and block, with s the survival of the edge above v:

    unseen   w = 1 - s + s · w(first child) · w(second child)
    born     G = 1 - s + s · w(sibling) · G(parent)

w is the chance that a trait at the top of the edge shows in no language below. G is the weight of
the births that reach v and show nowhere outside its clade. The log probabilities add up to

    Σ survived · log s  +  Σ lost · log w  +  Σ originated · log G.

Both w and G are at least 1 - s, so nothing underflows, however large the tree.
"""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from ppl_lang.data import MISSING
from ppl_lang.distributions.binary import times_log
from ppl_lang.distributions.blocks import Blocks, Counts
from ppl_lang.trees import Topology
from ppl_lang.trees.layout import each_node, row, sum_over
from ppl_lang.trees.sweeps import fold_down, fold_up

type Table = Float[Array, "nodes blocks"]
# With a second axis, the counts must be by block.
type LogSurvival = Float[Array, "edges *blocks"]


def with_root(edges: Float[Array, "edges ..."], value: float) -> Float[Array, "nodes ..."]:
    return jnp.concatenate([edges, jnp.full((1, *edges.shape[1:]), value)])


def log_patterns_by_block(
    blocks: Blocks, log_survival: LogSurvival, topology: Topology, counts: Counts
) -> Float[Array, " blocks"]:
    """`counts` must be by block."""
    unseen, born = tables(blocks.known, log_survival, topology)
    total = _inner_terms(unseen, born, counts)
    total += _edge_terms(log_survival.reshape(topology.root, -1), counts)
    return total + times_log(blocks.lone, born[: topology.languages]).sum(axis=0)


def log_patterns(
    blocks: Blocks, log_survival: LogSurvival, topology: Topology, counts: Counts
) -> Float[Array, ""]:
    return _total(blocks.lone, blocks.known, log_survival, topology, counts)


@partial(jax.custom_vjp, nondiff_argnums=(0,))
def _total(lone: np.ndarray, *arguments: Any) -> Float[Array, ""]:
    return _forward(lone, *arguments)[0]


def _forward(
    lone: np.ndarray, known: np.ndarray, log_survival: Array, topology: Topology, counts: Counts
) -> tuple:
    unseen, born = tables(known, log_survival, topology)
    places = np.flatnonzero(lone).astype(np.int32)
    lone_terms = lone.ravel()[places] * jnp.log(lax.optimization_barrier(born.ravel()[places]))
    total = _inner_terms(unseen, born, counts).sum() + _edge_terms(log_survival, counts).sum()
    return total + lone_terms.sum(), (log_survival, topology, counts, unseen, born)


def _backward(lone: np.ndarray, saved: tuple, cotangent: Array) -> tuple:
    """Each recursion's adjoint runs the other way, and ∂w/∂log s = w - 1, and likewise for G."""
    log_survival, topology, counts, unseen, born = saved
    count, survival = topology.languages, with_root(jnp.exp(log_survival), 0.0)
    nodes = jnp.arange(topology.root + 1, dtype=jnp.int32)

    def up(first: Array, second: Array, links: tuple) -> Array:
        node, (a, b), originated = links
        from_first = first * row(survival, a) * row(unseen, b)
        from_second = second * row(survival, b) * row(unseen, a)
        return originated / row(born, node) + from_first + from_second

    inner = nodes[count:], topology.children, counts.originated
    of_born = fold_up(up, lone / born[:count], inner, topology.children)

    def down(above: Array, links: tuple) -> Array:
        node, sibling, parent, lost = links
        from_parent = above * row(survival, parent) * row(unseen, sibling)
        from_sibling = row(of_born, sibling) * row(survival, sibling) * row(born, parent)
        return lost / row(unseen, node) + from_parent + from_sibling

    edges = nodes[:-1], topology.siblings, topology.parents, counts.lost
    of_unseen = fold_down(down, jnp.zeros_like(born[0]), edges, topology.parents)

    def slope(node: Array) -> Array:
        w, of_w, g, of_g = row((unseen, of_unseen, born, of_born), node)
        slopes = of_w * (w - 1) + of_g * (g - 1)
        return slopes if log_survival.ndim > 1 else slopes.sum()

    return None, cotangent * (counts.survived + each_node(slope, nodes[:-1])), None, None


_total.defvjp(_forward, _backward)


def presence_at_nodes(
    cells: Int[np.ndarray, "languages traits"], log_survival: LogSurvival, topology: Topology
) -> Float[Array, "nodes traits"]:
    """The chance that each node has each trait, given the cells."""
    unseen, born = tables(cells != MISSING, log_survival, topology)
    death = with_root(-jnp.expm1(log_survival), 1.0).reshape(len(born), -1)
    shows = topology.clade_sums(jnp.asarray(cells == 1, jnp.int32))
    # A node with all the 1s below it has the trait if its child has, and it was not born between.
    passed = jnp.where(shows == shows[-1], 1 - death / born, 1.0)
    reaches = fold_up(
        lambda a, b, own: jnp.maximum(a * own[0], b * own[1]),
        jnp.asarray(cells == 1, float),
        passed[topology.children],
        topology.children,
    )
    # A node with none has it if its parent has, and it was lost from view only further down.
    kept = jnp.where(unseen > 0, 1 - death / unseen, 1.0)
    return fold_down(
        lambda above, own: jnp.where(own[0] > 0, own[1], above * own[2]),
        reaches[-1],
        (shows[:-1], reaches[:-1], kept[:-1]),
        topology.parents,
    )


def tables(known: np.ndarray, log_survival: Array, topology: Topology) -> tuple[Table, Table]:
    count = topology.languages
    # The root has no edge, and its w is never used.
    death, survival = (with_root(x, 1.0) for x in (-jnp.expm1(log_survival), jnp.exp(log_survival)))
    unseen = fold_up(
        lambda first, second, edge: edge[0] + edge[1] * first * second,
        jnp.where(known, death[:count].reshape(count, -1), 1.0),
        (death[count:], survival[count:]),
        topology.children,
    )
    born = fold_down(
        lambda above, edge: edge[0] + edge[1] * above * row(unseen, edge[2]),
        jnp.ones_like(unseen[0]),
        (death[:-1], survival[:-1], topology.siblings),
        topology.parents,
    )
    return unseen, born


def _edge_terms(log_survival: Array, counts: Counts) -> Array:
    """At a leaf, w is 1 - s in every block that knows the language, so one logarithm serves."""
    survived = counts.survived * jnp.where(counts.survived > 0, log_survival, 0)
    died = times_log(counts.died, -jnp.expm1(log_survival[: len(counts.died)]))
    return survived.sum(axis=0) + died.sum(axis=0)


def _inner_terms(unseen: Table, born: Table, counts: Counts) -> Float[Array, " blocks"]:
    """G is 1 at the root, so the root adds nothing."""
    count, root = len(counts.died), len(counts.lost)

    def add(node: Array, total: Array) -> Array:
        lost, w, g = row((counts.lost, unseen, born), node)
        return total + times_log(lost, w) + times_log(row(counts.originated, node - count), g)

    return sum_over(add, count, root, jnp.zeros_like(born[0]))
