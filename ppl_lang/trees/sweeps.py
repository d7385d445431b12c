"""Recursions over the nodes of a tree, from the leaves up or from the root down.

Both rely on the numbering of `Topology`, in which every child comes before its parent.

Autodiff through a loop that updates an array copies the array at every step. `upward` and
`downward` instead differentiate one step at a time, in a second sweep that runs the other way.
Their steps must take all that is traced through `inputs`, as floats. `fold_up` and `fold_down`
are the same recursions for integers and bitsets, and their steps may close over anything.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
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


def _add_to_row(arrays: PyTree, index: Array, rows: PyTree) -> PyTree:
    return _with_row(arrays, index, jax.tree.map(jnp.add, row(arrays, index), rows))


def fold_up(join: Join, leaves: PyTree, inputs: PyTree, children: Int[Array, "inner 2"]) -> PyTree:
    """A value for every node: `leaves`, then `join(first child's, second child's, input)`.

    `inputs` has one row for each inner node.
    """
    inner = len(children)

    def visit(index: Array, values: PyTree) -> PyTree:
        first, second = row(children, index)
        joined = join(row(values, first), row(values, second), row(inputs, index))
        return _with_row(values, inner + 1 + index, joined)

    start = jax.tree.map(lambda leaf: jnp.concatenate([leaf, jnp.zeros_like(leaf[1:])]), leaves)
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

    def visit(step: Array, carry: tuple) -> tuple:
        of_values, of_inputs = carry
        index = inner - 1 - step
        first, second = row(children, index)
        _, pull = jax.vjp(join, row(values, first), row(values, second), row(inputs, index))
        to_first, to_second, to_input = pull(row(of_values, inner + 1 + index))
        of_values = _add_to_row(_add_to_row(of_values, first, to_first), second, to_second)
        return of_values, _with_row(of_inputs, index, to_input)

    start = adjoints, jax.tree.map(jnp.zeros_like, inputs)
    of_values, of_inputs = lax.fori_loop(0, inner, visit, start)
    return jax.tree.map(lambda array: array[: inner + 1], of_values), of_inputs, None


def _down_adjoint(descend: Descend, saved: tuple, adjoints: PyTree) -> tuple:
    values, inputs, parents = saved

    def visit(node: Array, carry: tuple) -> tuple:
        of_values, of_inputs = carry
        parent = row(parents, node)
        _, pull = jax.vjp(descend, row(values, parent), row(inputs, node))
        to_parent, to_input = pull(row(of_values, node))
        return _add_to_row(of_values, parent, to_parent), _with_row(of_inputs, node, to_input)

    start = adjoints, jax.tree.map(jnp.zeros_like, inputs)
    of_values, of_inputs = lax.fori_loop(0, len(parents), visit, start) if len(parents) else start
    return jax.tree.map(lambda array: array[-1], of_values), of_inputs, None


def _with_adjoint(fold: Callable, adjoint: Callable) -> Callable[..., Any]:
    def forward(step: Callable, start: PyTree, inputs: PyTree, links: Array) -> tuple:
        values = sweep(step, start, inputs, links)
        return values, (values, inputs, links)

    sweep = jax.custom_vjp(fold, nondiff_argnums=(0,))
    sweep.defvjp(forward, adjoint)
    return sweep


upward = _with_adjoint(fold_up, _up_adjoint)
downward = _with_adjoint(fold_down, _down_adjoint)
