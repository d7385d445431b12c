"""Recursions over the nodes of a tree, from the leaves up or from the root down.

Both rely on the numbering of `Topology`, in which every child comes before its parent.

Autodiff through a loop that updates an array copies the array at every step. `upward` and
`downward` instead differentiate one step at a time, in a second sweep that runs the other way.
Their steps must take all that is traced through `inputs`. `fold_up` and `fold_down`
are the same recursions for integers and bitsets, and their steps may close over anything.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.dtypes import float0
from jaxtyping import Int, PyTree

type Join = Callable[[Any, Any, Any], Any]
type Descend = Callable[[Any, Any], Any]


def row(arrays: PyTree, index: Array) -> PyTree:
    """One row of each array, without the wrap-around test that `array[index]` pays for."""
    read = partial(lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)
    return jax.tree.map(lambda array: read(array, index), arrays)


def _with_row(arrays: PyTree, index: Array, rows: PyTree) -> PyTree:
    write = partial(lax.dynamic_update_index_in_dim, axis=0, allow_negative_indices=False)
    return jax.tree.map(lambda array, new: write(array, new, index), arrays, rows)


def add_to_row(arrays: PyTree, index: Array, rows: PyTree) -> PyTree:
    return _with_row(arrays, index, jax.tree.map(jnp.add, row(arrays, index), rows))


def _settled(rows: PyTree) -> PyTree:
    """Finish reading before writing. If XLA fuses the two, it may copy the whole array."""
    return lax.optimization_barrier(rows)


def fold_up(join: Join, leaves: PyTree, inputs: PyTree, children: Int[Array, "inner 2"]) -> PyTree:
    """A value for every node: `leaves`, then `join(first child's, second child's, input)`.

    `inputs` has one row for each inner node.
    """
    inner, count = len(children), len(jax.tree.leaves(leaves)[0])

    def visit(index: Array, values: PyTree) -> PyTree:
        first, second = row(children, index)
        joined = join(row(values, first), row(values, second), row(inputs, index))
        several = len(jax.tree.leaves(joined)) > 1
        return _with_row(values, count + index, _settled(joined) if several else joined)

    start = jax.tree.map(lambda x: jnp.pad(x, [(0, inner)] + [(0, 0)] * (x.ndim - 1)), leaves)
    return lax.fori_loop(0, inner, visit, start)


def fold_down(
    descend: Descend, root: PyTree, inputs: PyTree, parents: Int[Array, " edges"]
) -> PyTree:
    """A value for every node: `descend(parent's, input)`, and last `root`.

    `parents` and `inputs` have one row for each node but the root.
    """
    edges = len(parents)
    start = jax.tree.map(lambda top: jnp.broadcast_to(top, (edges + 1, *jnp.shape(top))), root)

    def visit(step: Array, values: PyTree) -> PyTree:
        node = edges - 1 - step
        return _with_row(values, node, descend(row(values, row(parents, node)), row(inputs, node)))

    return lax.fori_loop(0, edges, visit, start) if edges else start


def _up_adjoint(join: Join, saved: tuple, adjoints: PyTree) -> tuple:
    values, inputs, children = saved
    inner = len(children)
    leaves = len(jax.tree.leaves(values)[0]) - inner

    def visit(step: Array, carry: tuple) -> tuple:
        of_values, of_inputs = carry
        index = inner - 1 - step
        first, second = row(children, index)
        joined, pull = jax.vjp(join, row(values, first), row(values, second), row(inputs, index))
        seeds = _settled(row(of_values, leaves + index))
        seeds = jax.tree.map(
            lambda x, seed: np.zeros(x.shape, float0) if seed is None else seed, joined, seeds
        )
        to_first, to_second, to_input = _floats(pull(seeds))
        of_values = add_to_row(add_to_row(of_values, first, to_first), second, to_second)
        return of_values, _with_row(of_inputs, index, to_input)

    start = _floats(adjoints), jax.tree.map(jnp.zeros_like, _floats(inputs))
    of_values, of_inputs = lax.fori_loop(0, inner, visit, start)
    return jax.tree.map(lambda array: array[:leaves], of_values), of_inputs, None


def _floats(arrays: PyTree) -> PyTree:
    """Only these have adjoints."""
    return jax.tree.map(lambda x: x if jnp.issubdtype(x.dtype, jnp.floating) else None, arrays)


def _down_adjoint(descend: Descend, saved: tuple, adjoints: PyTree) -> tuple:
    values, inputs, parents = saved

    def pull(above: PyTree, own: PyTree, adjoint: PyTree) -> tuple:
        return jax.vjp(descend, above, own)[1](adjoint)

    def visit(node: Array, totals: PyTree) -> PyTree:
        parent = row(parents, node)
        to_parent, _ = pull(row(values, parent), row(inputs, node), row(totals, node))
        return add_to_row(totals, parent, to_parent)

    totals = lax.fori_loop(0, len(parents), visit, adjoints) if len(parents) else adjoints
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
