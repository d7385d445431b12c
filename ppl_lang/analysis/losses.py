"""How well each binary trait fits one tree."""

import numpy as np
from jaxtyping import Int

from ppl_lang.analysis.drawn_tree import DrawnTree
from ppl_lang.data import Traits


def fewest_losses(tree: DrawnTree, traits: Traits) -> Int[np.ndarray, " traits"]:
    """The losses that each trait needs if it arose once. A missing cell may be either."""
    cells = traits.cells[np.argsort([tree.row[name] for name in traits.languages])]

    def below(value: int) -> Int[np.ndarray, "nodes traits"]:
        sums = np.pad(cells == value, [(1, 0), (0, 0)]).cumsum(axis=0, dtype=np.int32)
        return sums[tree.last + 1] - sums[tree.first]

    present, absent = below(1), below(0)
    beside = present[tree.parents[:-1]]
    # The trait need not be older than the common ancestor of the languages that have it.
    inherited = (beside > 0) & (beside < present[-1])
    return np.sum(inherited & (present[:-1] == 0) & (absent[:-1] > 0), axis=0)
