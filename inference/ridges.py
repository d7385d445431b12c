"""Finding the long directions of a posterior, which a diagonal metric crosses only slowly.

Hundreds of rates may have to move together for one hyperparameter to move at all. Such a ridge
shows in warm-up as a direction in which the position varies a lot and the gradient hardly does.
"""

from collections.abc import Sequence

import numpy as np
from jaxtyping import Float

from ppl_lang.inference.nuts_kernel import RIDGES, NutsInfo
from ppl_lang.inference.slots import SLOTS

# How many principal components of the positions are searched, and how many draws that needs.
_CANDIDATES, _LEAST_DRAWS = 12, 90
_LEAST_STRETCH, _MOST_STRETCH = 1.5, 30.0


def find_ridges(
    history: Sequence[NutsInfo], variances: Float[np.ndarray, " slots"]
) -> Float[np.ndarray, "slots ridges"]:
    """V such that I + V Vᵀ stretches each ridge to unit curvature, once the diagonal has acted."""
    table = np.zeros((SLOTS, RIDGES))
    if len(history) < _LEAST_DRAWS:
        return table
    slots, positions, gradients = (
        np.array([getattr(each, field) for each in history])
        for field in ("slots", "position", "gradient")
    )
    # A clade that is seldom in the tree has too few draws to tell.
    used, columns, counts = np.unique(slots, return_inverse=True, return_counts=True)
    common, scales = counts > len(history) / 4, np.sqrt(variances[used])
    means = np.bincount(columns.ravel(), positions.ravel()) / counts
    moves, slopes = np.zeros((2, len(history), len(used)))
    np.put_along_axis(moves, columns, (positions - means[columns]) / scales[columns], axis=1)
    np.put_along_axis(slopes, columns, np.nan_to_num(gradients) * scales[columns], axis=1)

    basis = np.linalg.svd(moves[:, common], full_matrices=False)[2][:_CANDIDATES].T
    along = slopes[:, common] @ basis
    curvatures, rotation = np.linalg.eigh(along.T @ along / len(history))
    stretches = np.maximum(curvatures[:RIDGES], _MOST_STRETCH**-2) ** -0.5
    weights = np.sqrt(np.where(stretches > _LEAST_STRETCH, stretches - 1, 0))
    table[used[common], : len(weights)] = basis @ rotation[:, :RIDGES] * weights
    return table
