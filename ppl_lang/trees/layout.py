"""How loops over nodes are compiled: one node at a time, or in the *wide* layout many at once.

A CPU is fastest on one row that stays in its cache. A GPU pays far more to start a step than to
take it, so it wants few steps of many rows. The layouts differ only in rounding.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.custom_batching import custom_vmap
from jaxtyping import Bool, Int, PyTree

# What is traced under `with wide(True)` is wide. Unlike a ContextVar, this is in `jit`'s key.
wide = jax.make_user_context(default_value=False)

# The most steps in a wave. Few trees have more inner nodes at one depth.
_WAVE = 32
_NOWHERE = jnp.iinfo(jnp.int32).max


def row(arrays: PyTree, index: Array) -> PyTree:
    """One row of each array, without the wrap-around test that `array[index]` pays for."""
    read = partial(lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)
    return jax.tree.map(lambda array: read(array, index), arrays)


def with_rows(arrays: PyTree, places: Array, rows: PyTree) -> PyTree:
    """At one place, or at each of a wave's."""
    if places.ndim:
        return jax.tree.map(lambda array, new: array.at[places].set(new, mode="drop"), arrays, rows)
    write = partial(lax.dynamic_update_index_in_dim, axis=0, allow_negative_indices=False)
    return jax.tree.map(lambda array, new: write(array, new, places), arrays, rows)


def add_to_rows(arrays: PyTree, places: Array, rows: PyTree) -> PyTree:
    """At one place, or at each of a wave's, which may repeat."""
    if places.ndim:
        return jax.tree.map(lambda array, new: array.at[places].add(new, mode="drop"), arrays, rows)
    return with_rows(arrays, places, jax.tree.map(jnp.add, row(arrays, places), rows))


def each_node(function: Callable[[Any], PyTree], rows: PyTree) -> PyTree:
    return jax.vmap(function)(rows) if wide.value else lax.map(function, rows)


def sum_over(add: Callable[[Array, Array], Array], start: int, stop: int, zero: Array) -> Array:
    """`add(node, total)` adds one node's terms to the total."""
    if wide.value:
        return jax.vmap(add, (0, None))(jnp.arange(start, stop), zero).sum(axis=0)
    return lax.fori_loop(start, stop, add, zero)


def in_order(
    count: int,
    visit: Callable[[Array, PyTree], tuple[PyTree, PyTree]],
    store: Callable[[PyTree, PyTree, PyTree], PyTree],
    state: PyTree,
    awaited: Callable[[], Int[Array, " count"]],
) -> PyTree:
    """`count` steps. `visit(step, state)` gives places and rows, which `store` puts in the state.

    `awaited()` gives, for each step, the last step that writes what it reads, or a negative number.
    The wide layout takes at once each *wave* of consecutive steps that await none of each other.
    Nodes are numbered by depth, so a tree takes about as many waves as it is high.
    """
    if not wide.value:
        return lax.fori_loop(0, count, lambda step, old: store(old, *visit(step, old)), state)
    if not count:
        return state
    offsets, waits_for = jnp.arange(min(_WAVE, count), dtype=jnp.int32), awaited()

    def wave(carry: tuple[Array, PyTree]) -> tuple[Array, PyTree]:
        done, old = carry
        steps = jnp.minimum(done + offsets, count - 1)
        # The first step never waits, so the loop ends even on an illegal proposal's links.
        blocked = (offsets > 0) & (waits_for[steps] >= done)
        size = jnp.minimum(jnp.where(blocked, offsets, len(offsets)).min(), count - done)
        # Spare lanes repeat the first step and write nowhere, so no unready row is ever used.
        places, rows = jax.vmap(visit, (0, None))(jnp.where(offsets < size, steps, steps[0]), old)
        places = jax.tree.map(lambda x: jnp.where(offsets < size, x, _NOWHERE), places)
        return done + size, store(old, places, rows)

    return lax.while_loop(lambda x: in_any_chain(x[0] < count), wave, (jnp.int32(0), state))[1]


@custom_vmap
def in_any_chain(goes_on: Bool[Array, ""]) -> Bool[Array, ""]:
    """The test of a loop whose body changes nothing once it is done.

    Under `vmap`, a test that differed by chain would copy the loop's whole state at every step.
    """
    return goes_on


@in_any_chain.def_vmap
def _(size: int, is_batched: list[bool], goes_on: Array) -> tuple[Array, bool]:
    return in_any_chain(goes_on.any()), False
