"""Binary traits by a sum over the states of every node."""

from itertools import product

import numpy as np
from scipy.linalg import expm


def markov_histories(parents, generator, root, times, shows):
    """Who has the trait in each history, by history and node, and the history's probability.

    `times` are by edge and rate category.
    """
    states = np.array(list(product(range(len(root)), repeat=len(parents) + 1)))
    chances = np.zeros(len(states))
    for category in times.T:
        steps = [
            expm(generator * time)[states[:, parents[v]], states[:, v]]
            for v, time in enumerate(category)
        ]
        chances += root[states[:, -1]] * np.prod(steps, axis=0) / times.shape[1]
    return np.array(shows)[states], chances


def dollo_histories(parents, survival):
    """The same, with the expected number of such traits in place of the probability."""
    held = np.array(list(product([False, True], repeat=len(parents) + 1)))
    above = np.column_stack([held[:, parents], np.zeros(len(held), bool)])
    survival = np.append(survival, 0.0)
    weights = np.where(
        above, np.where(held, survival, 1 - survival), np.where(held, 1 - survival, 1)
    )
    return held, weights.prod(axis=1) * ((held & ~above).sum(axis=1) == 1)


def by_pattern(histories, cells, shown):
    """For each column and history, the chance of that history and of those cells."""
    held, chances = histories
    leaves = held[:, : len(cells)]
    each = np.where(cells.T[:, None] < 0, 1 - shown, shown * (cells.T[:, None] == leaves))
    return each.prod(axis=2) * chances
