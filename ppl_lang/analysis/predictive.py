"""The statistics of posterior predictive checks, and the data against their replicates."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from ppl_lang.data import MISSING
from ppl_lang.trees.stacks import clade_sums

type Cells = Int[np.ndarray, "languages characters"]
type Curve = Float[np.ndarray, " x"]

FLAGGED = 0.01
# The most points on a curve. Beyond that, neighbouring values share one.
_POINTS = 32


class Presence(NamedTuple):
    shown: Bool[np.ndarray, "languages traits"]
    known: Bool[np.ndarray, "languages traits"]

    @classmethod
    def of_traits(cls, cells: Cells) -> "Presence":
        return cls(cells == 1, cells != MISSING)

    @classmethod
    def of_states(cls, cells: Cells) -> "Presence":
        """Each state that some language shows is a trait."""
        known = cells != MISSING
        languages, characters = np.nonzero(known)
        width = int(cells.max()) + 1
        states, traits = np.unique(characters * width + cells[known], return_inverse=True)
        shown = np.zeros((len(cells), len(states)), bool)
        shown[languages, traits] = True
        return cls(shown, known[:, states // width])


def separations(
    parents: Int[np.ndarray, " edges"], lengths: Float[np.ndarray, " edges"]
) -> Float[np.ndarray, "languages languages"]:
    """Half the path between each two languages: for living ones, their common ancestor's age."""
    (below,) = clade_sums(parents[None], np.eye(len(parents) // 2 + 1))
    shared = below[:-1].T * lengths @ below[:-1]
    return (np.diag(shared)[:, None] + np.diag(shared)) / 2 - shared


class Statistics:
    """Three curves, whose x values are the same for the data and every replicate."""

    def __init__(self, data: Presence, least: int, depths: np.ndarray, is_binary: bool) -> None:
        """`least` is the fewest languages that can show a trait."""
        count, self._is_binary = len(depths), is_binary
        edges = np.arange(least, count + 2)
        if len(edges) > _POINTS + 1:
            edges = np.unique(np.geomspace(least, count + 1, _POINTS + 1).round().astype(int))
        self._edges, self.frequencies = edges, (edges[:-1] + edges[1:] - 1) / 2

        known = data.known.astype(np.float32)
        self._pairs = np.nonzero(np.triu(known @ known.T, 1))
        # Pairs with one common ancestor have one depth, and stay together.
        depths = depths[self._pairs]
        ranks = np.searchsorted(np.sort(depths), depths * (1 - 1e-9))
        self._bins = np.unique(ranks * _POINTS // max(len(ranks), 1), return_inverse=True)[1]
        self.depths = self._by_depth(depths)

    def __call__(self, data: Presence) -> tuple[Curve, Curve, Curve]:
        holders = data.shown.sum(axis=0)
        frequencies = np.histogram(holders, self._edges - 0.5)[0] / np.diff(self._edges)
        # A language has one state of every multistate character, so only shared ones tell.
        per_language = (data.shown & (self._is_binary | (holders > 1))).sum(axis=1)
        shown = data.shown.astype(np.float32)
        both, own = shown @ shown.T, shown @ data.known.T.astype(np.float32)
        shares = 2 * both[self._pairs] / np.maximum((own + own.T)[self._pairs], 1.0, dtype=float)
        return frequencies, 1.0 * per_language, self._by_depth(shares)

    def _by_depth(self, pairs: np.ndarray) -> Curve:
        return np.bincount(self._bins, pairs) / np.bincount(self._bins)


def against_replicates(observed: Curve, replicates: Float[np.ndarray, "draws x"]) -> dict[str, Any]:
    """The p-value is the data's rank by the sum of squared standard scores.

    The data count as one more replicate in the means and variances, so that all are treated alike.
    """
    curves = np.vstack([observed, replicates])
    spread = np.maximum(curves.std(axis=0), 1e-9)
    distances = np.square((curves - curves.mean(axis=0)) / spread).sum(axis=1)
    p_value = float(np.mean(distances >= distances[0] - 1e-9))
    low, median, high = np.quantile(replicates, [0.025, 0.5, 0.975], axis=0)
    lines = {"observed": observed, "median": median, "low": low, "high": high}
    verdict = {"p_value": p_value, "flagged": p_value <= FLAGGED}
    return {name: line.round(5).tolist() for name, line in lines.items()} | verdict
