"""Recursions over the nodes of a tree, from the leaves up or from the root down.

Both rely on the numbering of `Topology`, in which every child comes before its parent.

Autodiff through a loop that updates an array copies the array at every step. `upward` and
`downward` instead differentiate one step at a time, in a second sweep that runs the other way.
Their steps must take all that is traced through `inputs`. `fold_up` and `fold_down`
are the same recursions for integers and bitsets, and their steps may close over anything. They have
no gradient in the wide layout.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.dtypes import float0
from jaxtyping import Int, PyTree

from ppl_lang.trees.layout import add_to_rows, in_order, row, with_rows

type Join = Callable[[Any, Any, Any], Any]
type Descend = Callable[[Any, Any], Any]


def _settled(rows: PyTree) -> PyTree:
    """Finish reading before writing. If XLA fuses the two, it may copy the whole array."""
    return lax.optimization_barrier(rows)


def fold_up(join: Join, leaves: PyTree, inputs: PyTree, children: Int[Array, "inner 2"]) -> PyTree:
    """A value for every node: `leaves`, then `join(first child's, second child's, input)`.

    `inputs` has one row for each inner node.
    """
    inner, count = len(children), len(jax.tree.leaves(leaves)[0])

    def visit(index: Array, values: PyTree) -> tuple:
        first, second = row(children, index)
        joined = join(row(values, first), row(values, second), row(inputs, index))
        several = len(jax.tree.leaves(joined)) > 1
        return count + index, _settled(joined) if several else joined

    start = jax.tree.map(lambda x: jnp.pad(x, [(0, inner)] + [(0, 0)] * (x.ndim - 1)), leaves)
    return in_order(inner, visit, with_rows, start, lambda: children.max(axis=1) - count)


def fold_down(
    descend: Descend, root: PyTree, inputs: PyTree, parents: Int[Array, " edges"]
) -> PyTree:
    """A value for every node: `descend(parent's, input)`, and last `root`.

    `parents` and `inputs` have one row for each node but the root.
    """
    edges = len(parents)
    start = jax.tree.map(lambda top: jnp.broadcast_to(top, (edges + 1, *jnp.shape(top))), root)

    def visit(step: Array, values: PyTree) -> tuple:
        node = edges - 1 - step
        return node, descend(row(values, row(parents, node)), row(inputs, node))

    if not edges:
        return start
    return in_order(edges, visit, with_rows, start, lambda: edges - 1 - parents[::-1])


def _last_to_reach(links: Int[Array, "steps links"], nodes: int) -> Int[Array, " nodes"]:
    """For each node, the last step that links to it, or -1. In a network there may be several."""
    steps = jnp.arange(len(links), dtype=jnp.int32)
    return jnp.full(nodes, -1, jnp.int32).at[links].max(steps[:, None])


def _up_adjoint(join: Join, saved: tuple, adjoints: PyTree) -> tuple:
    values, inputs, children = saved
    inner = len(children)
    leaves = len(jax.tree.leaves(values)[0]) - inner

    def visit(step: Array, carry: tuple) -> tuple:
        index = inner - 1 - step
        first, second = row(children, index)
        joined, pull = jax.vjp(join, row(values, first), row(values, second), row(inputs, index))
        seeds = _settled(row(carry[0], leaves + index))
        seeds = jax.tree.map(
            lambda x, seed: np.zeros(x.shape, float0) if seed is None else seed, joined, seeds
        )
        return (first, second, index), _floats(pull(seeds))

    def store(carry: tuple, places: tuple, pulled: tuple) -> tuple:
        of_values = add_to_rows(add_to_rows(carry[0], places[0], pulled[0]), places[1], pulled[1])
        return of_values, with_rows(carry[1], places[2], pulled[2])

    def awaited() -> Array:
        return _last_to_reach(children[::-1], leaves + inner)[leaves:][::-1]

    start = _floats(adjoints), jax.tree.map(jnp.zeros_like, _floats(inputs))
    of_values, of_inputs = in_order(inner, visit, store, start, awaited)
    return jax.tree.map(lambda array: array[:leaves], of_values), of_inputs, None


def _floats(arrays: PyTree) -> PyTree:
    """Only these have adjoints."""
    return jax.tree.map(lambda x: x if jnp.issubdtype(x.dtype, jnp.floating) else None, arrays)


def _down_adjoint(descend: Descend, saved: tuple, adjoints: PyTree) -> tuple:
    values, inputs, parents = saved
    edges = len(parents)

    def pull(above: PyTree, own: PyTree, adjoint: PyTree) -> tuple:
        return jax.vjp(descend, above, own)[1](adjoint)

    def visit(node: Array, totals: PyTree) -> tuple:
        parent = row(parents, node)
        to_parent, _ = pull(row(values, parent), row(inputs, node), row(totals, node))
        return parent, to_parent

    def awaited() -> Array:
        return _last_to_reach(parents[:, None], edges + 1)[:-1]

    totals = in_order(edges, visit, add_to_rows, adjoints, awaited) if edges else adjoints
    above, below = (
        jax.tree.map(lambda x: x[parents], values),
        jax.tree.map(lambda x: x[:-1], totals),
    )
    return jax.tree.map(lambda x: x[-1], totals), jax.vmap(pull)(above, inputs, below)[1], None


def _with_adjoint(fold: Callable, adjoint: Callable) -> Callable[..., Any]:
    def forward(step: Callable, start: PyTree, inputs: PyTree, links: Array) -> tuple:
        values = sweep(step, start, inputs, links)
        return values, (values, inputs, links)

    sweep = jax.custom_vjp(fold, nondiff_argnums=(0,))
    sweep.defvjp(forward, adjoint)
    return sweep


upward = _with_adjoint(fold_up, _up_adjoint)
downward = _with_adjoint(fold_down, _down_adjoint)
