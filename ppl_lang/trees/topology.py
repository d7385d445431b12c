"""The shape of a rooted binary tree."""

from typing import Any, NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Int

from ppl_lang.trees.layout import in_any_chain, row, wide
from ppl_lang.trees.sweeps import fold_up


class Topology(NamedTuple):
    """Languages are nodes 0 to L - 1, in the order of the data, and inner nodes follow.

    Every child comes before its parent, so the root is last. Edge v is the edge above node v.
    """

    children: Int[Array, "inner 2"]
    parents: Int[Array, " edges"]

    @classmethod
    def from_children(cls, children: Int[Array | np.ndarray, "inner 2"]) -> Self:
        """The topology in which inner node L + i has the two children `children[i]`."""
        children = jnp.asarray(children, jnp.int32)
        inner = len(children)
        nodes = jnp.arange(inner + 1, 2 * inner + 1, dtype=jnp.int32)
        return cls(children, jnp.zeros(2 * inner, jnp.int32).at[children].set(nodes[:, None]))

    @classmethod
    def from_parents(cls, parents: Int[Array | np.ndarray, "... edges"]) -> Self:
        """Of one tree, or of each of some draws."""
        return cls(jnp.asarray(children_of(parents), jnp.int32), jnp.asarray(parents))

    @property
    def languages(self) -> int:
        return len(self.children) + 1

    @property
    def root(self) -> int:
        return len(self.parents)

    @property
    def siblings(self) -> Int[Array, " edges"]:
        pairs = self.children.sum(axis=1, dtype=jnp.int32)
        return pairs[self.parents - self.languages] - jnp.arange(self.root, dtype=jnp.int32)

    @property
    def inner_parents(self) -> Int[Array, " inner-1"]:
        """`parents` of the tree with its leaves taken off, for sweeps that need not visit them."""
        return self.parents[self.languages :] - self.languages

    def clade_sums(self, leaves: Array) -> Array:
        """For every node, the sum of `leaves` over the languages below it."""
        return fold_up(lambda first, second, _: first + second, leaves, None, self.children)

    def clade_sizes(self) -> Int[Array, " nodes"]:
        return self.clade_sums(jnp.ones(self.languages, jnp.int32))

    def common_ancestor(self, members: Bool[np.ndarray, " languages"]) -> Int[Array, ""]:
        return jnp.argmax(self.clade_sums(jnp.asarray(members, int)) == members.sum())


def children_of(parents: Int[Any, "... edges"]) -> Int[Any, "... inner 2"]:
    """For arrays of NumPy's or of JAX's. The child with the lower number comes first."""
    return parents.argsort(axis=-1, stable=True).reshape(*parents.shape[:-1], -1, 2)


def renumbered(
    children: Int[Array, "inner 2"], root: Array
) -> tuple[Topology, Int[Array, " nodes"]]:
    """Restore the numbering after an edit. Also gives the old number of each node."""
    inner = len(children)
    languages = inner + 1
    search = _queue_by_level if wide.value else _queue_by_node
    queue = search(children, jnp.full(inner + 1, root, jnp.int32))
    numbers = jnp.arange(languages + inner, dtype=jnp.int32)
    old = numbers.at[languages:].set(queue[:inner][::-1])
    new = numbers.at[old].set(numbers)
    return Topology.from_children(new[children[old[languages:] - languages]]), old


def _queue_by_node(children: Array, start: Array) -> Array:
    """The inner nodes, breadth first, from a queue that is filled with the root."""
    languages = len(children) + 1

    def visit(head: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        queue, tail = carry
        for child in row(children, row(queue, head) - languages):
            # A leaf is written too, and then overwritten: that is cheaper than a branch.
            queue = lax.dynamic_update_index_in_dim(queue, child, tail, 0)
            tail += child >= languages
        return queue, tail

    return lax.fori_loop(0, len(children), visit, (start, jnp.int32(1)))[0]


def _queue_by_level(children: Array, start: Array) -> Array:
    """The same queue: the root, and then the inner children of all that it holds so far."""
    inner, languages = len(children), len(children) + 1

    def grow(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
        queue, _, length = carry
        below = children[queue[:inner] - languages].ravel()
        found = (below >= languages) & (jnp.arange(2 * inner) < 2 * length)
        places = jnp.cumsum(found, dtype=jnp.int32)
        queue = queue.at[jnp.where(found, places, len(queue))].set(below, mode="drop")
        return queue, length, jnp.minimum(1 + places[-1], inner)

    def is_growing(carry: tuple[Array, Array, Array]) -> Array:
        """An illegal proposal may not reach all the nodes."""
        return in_any_chain((carry[1] < carry[2]) & (carry[2] < inner))

    return lax.while_loop(is_growing, grow, (start, jnp.int32(0), jnp.int32(1)))[0]
