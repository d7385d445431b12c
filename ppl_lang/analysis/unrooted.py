"""Trees with no clock, whose root means nothing."""

import numpy as np
import xarray as xr
from jaxtyping import Float

from ppl_lang.trees.stacks import Parents
from ppl_lang.trees.tree import EFFECTIVE_LENGTHS


def heights(
    parents: Parents, lengths: Float[np.ndarray, "trees edges"]
) -> Float[np.ndarray, "trees nodes"]:
    """Ages, with the root at 0, that give these lengths."""
    trees, ages = np.arange(len(parents)), np.zeros((len(parents), parents.shape[1] + 1))
    for node in reversed(range(parents.shape[1])):
        ages[:, node] = ages[trees, parents[:, node]] - lengths[:, node]
    return ages


def rooted_at_first(posterior: xr.Dataset) -> tuple[Parents, Float[np.ndarray, "trees edges"]]:
    """Every tree, with the first language as a child of the root, and its effective lengths.

    Its clades are then its splits, each by the side without that language.
    """
    root = posterior.sizes["edge"]
    parents, lengths = (
        posterior[x].values.reshape(-1, root) for x in ("parents", EFFECTIVE_LENGTHS)
    )
    new_parents, new_lengths = parents.copy(), lengths.copy()
    # Going up from the language, each node on the path becomes a child of the one before it.
    on_path = np.zeros((len(parents), root + 1), bool)
    trees = np.flatnonzero(parents[:, 0] != root)
    node = parents[trees, 0]
    new_parents[trees, 0], new_parents[trees, node], new_lengths[trees, node] = root, root, 0
    while len(trees):
        on_path[trees, node] = True
        above = parents[trees, node]
        last = above == root
        # The old root goes, and its other child takes both of its edges.
        others = (parents[trees[last]] == root) & ~on_path[trees[last], :-1]
        above[last] = others.argmax(axis=1)
        new_parents[trees, above] = node
        new_lengths[trees, above] = lengths[trees, node] + last * lengths[trees, above]
        trees, node = trees[~last], above[~last]

    numbers = np.arange(root + 1)
    rank = np.where(on_path, 2 * root - numbers, numbers)
    rank[:, -1] = 3 * root
    old = np.argsort(rank, axis=1)
    new_parents = np.take_along_axis(np.argsort(old, axis=1), new_parents, axis=1)
    edges = old[:, :-1]
    return np.take_along_axis(new_parents, edges, 1), np.take_along_axis(new_lengths, edges, 1)
