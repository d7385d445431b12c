"""Many trees at once, in NumPy, as the `parents` and `ages` of a run's draws give them."""

import numpy as np
from jaxtyping import Bool, Int

type Parents = Int[np.ndarray, "trees edges"]


def evenly_spaced(total: int, count: int) -> Int[np.ndarray, " count"]:
    """So many places among `total` draws, from the first to the last."""
    return np.linspace(0, total - 1, count).round().astype(int)


def clade_sums(parents: Parents, leaves: np.ndarray) -> np.ndarray:
    """For every tree and node, the sum of the rows of `leaves` over the languages below it."""
    trees, edges = np.arange(len(parents)), parents.shape[1]
    sums = np.zeros((len(parents), edges + 1, *leaves.shape[1:]), leaves.dtype)
    sums[:, : len(leaves)] = leaves
    for node in range(edges):
        sums[trees, parents[:, node]] += sums[:, node]
    return sums


def common_ancestors(
    parents: Parents, members: Bool[np.ndarray, " languages"]
) -> Int[np.ndarray, " trees"]:
    return np.argmax(clade_sums(parents, members.astype(np.int32)) == members.sum(), axis=1)
