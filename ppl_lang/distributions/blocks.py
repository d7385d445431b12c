"""A binary matrix as bitsets, and what a topology makes of them.

The traits of a *block* share one pattern of `?`. A trait's *origin* is the common ancestor of
the languages that show it. It must have survived every edge between there and those languages,
and been lost from view in every clade that branches off that path.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Int, UInt32

from ppl_lang.data import MISSING
from ppl_lang.trees import Topology
from ppl_lang.trees.layout import each_node, row
from ppl_lang.trees.sweeps import fold_down, fold_up

WORD = 32
# The work that a block costs at each node, in units of the work that one of its words costs.
_BLOCK_COST = 8


class Blocks(NamedTuple):
    """A trait of one language has its origin there in every tree, so those are only counted."""

    known: Bool[np.ndarray, "languages blocks"]
    lone: Int[np.ndarray, "languages blocks"]
    shared: UInt32[np.ndarray, "languages words blocks"]
    groups: Int[np.ndarray, " blocks"]


class Counts(NamedTuple):
    """Numbers of shared traits."""

    survived: Int[Array, "edges ..."]
    died: Int[Array, "languages ..."]  # lost at a leaf, and known to be
    lost: Int[Array, "edges blocks"]
    originated: Int[Array, "inner blocks"]


def to_words(bits: Bool[np.ndarray, "... bits"]) -> UInt32[np.ndarray, "... words"]:
    """Pack the last axis, into one word at least."""
    padding = [(0, 0)] * (bits.ndim - 1) + [(0, -bits.shape[-1] % WORD if bits.shape[-1] else WORD)]
    return np.ascontiguousarray(np.packbits(np.pad(bits, padding), axis=-1)).view(np.uint32)


def count_bits(words: UInt32[Array, "..."], axis: int = -1) -> Int[Array, "..."]:
    return lax.population_count(words).astype(jnp.int32).sum(axis, dtype=jnp.int32)


def group_traits(
    cells: Int[np.ndarray, "languages traits"],
    groups: Int[np.ndarray, " traits"] | int = 0,
    merge: bool = True,
) -> Blocks:
    """Gather the traits of each group into blocks. Without `merge`, each trait is a block."""
    present, known = cells == 1, cells != MISSING
    traits = np.arange(cells.shape[1])
    keys = np.column_stack([np.broadcast_to(groups, traits.shape), to_words(known.T)])
    pattern = np.unique(keys, axis=0, return_inverse=True)[1] if merge else traits
    is_shared = present.sum(axis=0) > 1

    # All blocks have one width, so the widest are cut into several.
    sizes = np.bincount(pattern, is_shared).astype(int)
    pieces_at = {
        words: np.maximum(-(-sizes // (words * WORD)), 1)
        for words in range(1, sizes.max(initial=0) // WORD + 2)
    }
    words = min(pieces_at, key=lambda words: pieces_at[words].sum() * (words + _BLOCK_COST))
    pieces = pieces_at[words]
    order = traits[is_shared][np.argsort(pattern[is_shared], kind="stable")]
    rank = np.zeros_like(traits)
    rank[order] = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[pattern[order]]
    piece, bit = np.divmod(rank, words * WORD)
    block = (np.cumsum(pieces) - pieces)[pattern] + piece

    shape = len(cells), max(pieces.sum(), 1)
    block_known = np.ones(shape, bool)
    block_known[:, block] = known
    shared = np.zeros((shape[0], words, shape[1]), np.uint32)
    language, trait = np.nonzero(present & is_shared)
    word, place = np.divmod(bit[trait], WORD)
    np.bitwise_or.at(shared, (language, word, block[trait]), (1 << place).astype(np.uint32))
    language, trait = np.nonzero(present & ~is_shared)
    lone = np.zeros(shape, np.int32)
    np.add.at(lone, (language, block[trait]), 1)
    block_groups = np.zeros(shape[1], int)
    block_groups[block] = groups
    return Blocks(block_known, lone, shared, block_groups)


def union_below(leaves: Array, topology: Topology) -> Array:
    """For every node, the bits that some language below it has."""
    return fold_up(lambda first, second, _: first | second, leaves, None, topology.children)


def union_outside(below: Array, topology: Topology) -> Array:
    """For every node, the bits that some language outside its clade has."""
    return fold_down(
        lambda above, sibling: above | row(below, sibling),
        jnp.zeros_like(below[0]),
        topology.siblings,
        topology.parents,
    )


def count_traits(blocks: Blocks, topology: Topology, by_block: bool = False) -> Counts:
    """Survival, and death at a leaf, cost the same in all blocks, so are summed unless `by_block`.

    The loops read whole rows, which on a CPU is several times faster than gathering them.
    """
    count = topology.languages
    below = union_below(jnp.asarray(blocks.shared), topology)
    outside = union_outside(below, topology)

    def on_edge(links: tuple[Array, Array, Array]) -> tuple[Array, Array]:
        node, sibling, parent = links
        own, beside, above = row(below, node), row(below, sibling), row(outside, parent)
        survived = count_bits(own & (beside | above), axis=0)
        return survived if by_block else survived.sum(dtype=jnp.int32), count_bits(
            ~own & beside & above, axis=0
        )

    def at_node(links: tuple[Array, Array]) -> Array:
        node, (first, second) = links
        return count_bits(row(below, first) & row(below, second) & ~row(outside, node), axis=0)

    nodes = jnp.arange(topology.root + 1, dtype=jnp.int32)
    survived, lost = each_node(on_edge, (nodes[:-1], topology.siblings, topology.parents))
    died = lost[:count] * blocks.known
    originated = each_node(at_node, (nodes[count:], topology.children))
    return Counts(survived, died if by_block else died.sum(1, jnp.int32), lost, originated)
