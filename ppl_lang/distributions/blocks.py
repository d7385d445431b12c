"""A binary matrix as bitsets, and what a topology makes of them.

The traits of a *block* share one pattern of `?`. A trait's *origin* is the common ancestor of
the languages that show it. It must have survived every edge between there and those languages,
and been lost from view in every clade that branches off that path.
"""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int, UInt32

from ppl_lang.data import MISSING
from ppl_lang.trees import Topology
from ppl_lang.trees.sweeps import fold_down, fold_up, row

WORD = 32
# The work that a block costs at each node, in units of the work that one of its words costs.
_BLOCK_COST = 8


class Blocks(NamedTuple):
    """Traits of one language have their origin there in every tree, so they are kept as a list."""

    known: Bool[np.ndarray, "languages blocks"]
    shared: UInt32[np.ndarray, "languages words blocks"]
    lone_language: Int[np.ndarray, " entries"]
    lone_block: Int[np.ndarray, " entries"]
    lone_count: Int[np.ndarray, " entries"]


class Counts(NamedTuple):
    """For each node and block, numbers of traits that several languages share."""

    survived: Float[Array, "edges blocks"]
    lost: Float[Array, "edges blocks"]
    originated: Float[Array, "inner blocks"]


def to_words(bits: Bool[np.ndarray, "... bits"]) -> UInt32[np.ndarray, "... words"]:
    """Pack the last axis, into one word at least."""
    padding = [(0, 0)] * (bits.ndim - 1) + [(0, -bits.shape[-1] % WORD if bits.shape[-1] else WORD)]
    return np.ascontiguousarray(np.packbits(np.pad(bits, padding), axis=-1)).view(np.uint32)


def count_bits(words: UInt32[Array, "..."], axis: int = -1) -> Int[Array, "..."]:
    return lax.population_count(words).astype(jnp.int32).sum(axis, dtype=jnp.int32)


def group_traits(cells: Int[np.ndarray, "languages traits"], merge: bool = True) -> Blocks:
    """Group the traits into blocks or, without `merge`, give each trait a block of its own."""
    present, known = cells == 1, cells != MISSING
    traits = np.arange(cells.shape[1])
    pattern = np.unique(to_words(known.T), axis=0, return_inverse=True)[1] if merge else traits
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
    lone, count = np.unique(np.stack([language, block[trait]]), axis=1, return_counts=True)
    return Blocks(block_known, shared, lone[0], lone[1], count)


def union_below(leaves: Array, topology: Topology) -> Array:
    """For every node, the bits that some language below it has."""
    return fold_up(lambda first, second, _: first | second, leaves, None, topology.children)


def union_outside(below: Array, siblings: Array, parents: Array) -> Array:
    """For the nodes with these siblings and parents, and the root, the bits seen elsewhere."""
    return fold_down(
        lambda above, sibling: above | row(below, sibling),
        jnp.zeros_like(below[0]),
        siblings,
        parents,
    )


def count_traits(blocks: Blocks, topology: Topology) -> Counts:
    count = topology.languages
    below = union_below(jnp.asarray(blocks.shared), topology)
    outside = union_outside(below, topology.siblings[count:], topology.inner_parents)
    seen = count_bits(below, axis=1)
    # A trait that is not seen outside a clade has its origin inside it.
    inside = jnp.pad(seen[-1] - count_bits(outside, axis=1), [(count, 0), (0, 0)])
    survived = seen - inside
    originated = inside[count:] - inside[topology.children[:, 0]] - inside[topology.children[:, 1]]
    lost = (survived[count:] + originated)[topology.parents - count] - survived[:-1]
    return Counts(survived[:-1].astype(float), lost.astype(float), originated.astype(float))
