"""A tree with one more language, which is an inner node itself: a witness to its state."""

from typing import NamedTuple, Self

import jax.numpy as jnp
from jax import Array
from jaxtyping import Bool, Int

from ppl_lang.trees.topology import Topology
from ppl_lang.trees.tree import Tree


class Witnessed(NamedTuple):
    tree: Tree  # the witness is its last language
    sources: Int[Array, " edges"]  # the old edge that each is
    is_new: Bool[Array, " edges"]  # the two edges of no length
    successors: Int[Array, " old_edges"]

    @classmethod
    def at(cls, tree: Tree, node: Array) -> Self:
        """The witness and the node are sisters, under a new node that takes the old one's edge."""
        count, children = tree.topology.languages, tree.topology.children
        old, new = jnp.arange(len(tree.ages)), jnp.arange(len(tree.ages) + 2)
        successors = old + (old >= count) + (old >= node)
        sources = jnp.where(new == count, node, new - (new > count) - (new > node + 1))
        pairs = successors[children[sources[count + 1 :] - count]]
        pairs = pairs.at[node + 1 - count].set(jnp.stack([node + 1, count]))
        witnessed = Tree(Topology.from_children(pairs), tree.ages[sources])
        is_new = (new == count) | (new == node + 1)
        edges = jnp.minimum(sources[:-1], len(old) - 2)
        return cls(witnessed, edges, is_new[:-1], successors[:-1].astype(jnp.int32))
