"""The clades in a sample of trees."""

from collections.abc import Iterator

import numpy as np
import xarray as xr
from jaxtyping import Float, Int

from ppl_lang.analysis.posterior import is_dated
from ppl_lang.analysis.unrooted import rooted_at_first
from ppl_lang.trees.stacks import clade_sums

# Clades and contacts that are less likely than this are not listed.
LEAST_LISTED = 0.01


class Clades:
    """Numbers the distinct clades, by a sum of 64 random bits for each language.

    `of[tree, node]` is the node's clade. Trees run through the first chain, then the second, ….
    With no clock, and unless `rooted`, the clades are splits, and have `lengths` in place of ages.
    """

    def __init__(self, posterior: xr.Dataset, rooted: bool = False) -> None:
        self.languages = [str(name) for name in posterior["language"].values]
        self.chains, self.draws, edges = posterior["parents"].shape
        self.parents = posterior["parents"].values.reshape(-1, edges)
        self.ages = posterior["ages"].values.reshape(-1, edges + 1)
        self.rooted = rooted or is_dated(posterior)
        if not self.rooted:
            self.parents, self.lengths = rooted_at_first(posterior)
        bits = np.random.default_rng(0).integers(1 << 64, size=len(self.languages), dtype=np.uint64)
        hashes = clade_sums(self.parents, bits)

        # The places of clade c, in the flattened `of`, are _places[_starts[c] : _starts[c + 1]].
        self._places = np.argsort(hashes, axis=None)
        ordered = hashes.ravel()[self._places]
        is_first = np.append(True, ordered[1:] != ordered[:-1])
        self._starts = np.append(np.flatnonzero(is_first), hashes.size)
        self.of = np.empty(hashes.shape, np.int64)
        self.of.ravel()[self._places] = np.cumsum(is_first) - 1
        self.probabilities = np.diff(self._starts) / len(hashes)

    def places(self, clade: int) -> tuple[Int[np.ndarray, " n"], Int[np.ndarray, " n"]]:
        """The trees that have the clade, and its node in each."""
        return np.divmod(
            self._places[self._starts[clade] : self._starts[clade + 1]], self.of.shape[1]
        )

    def members(self, clade: int) -> list[str]:
        tree, top = (each[0] for each in self.places(clade))
        inside = np.arange(top + 1) == top
        for node, parent in reversed(list(enumerate(self.parents[tree, :top].tolist()))):
            inside[node] = parent <= top and inside[parent]
        return [name for name, member in zip(self.languages, inside, strict=False) if member]

    def likelier_than(self, probability: float) -> Iterator[int]:
        """From the likeliest down, without single languages and the whole family."""
        trivial = {*self.of[0, : len(self.languages)], self.of[0, -1]}
        if not self.rooted:
            trivial.update(self.of[0, :-1][self.parents[0] == self.parents.shape[1]])
        order = np.argsort(-self.probabilities, kind="stable")
        return (int(c) for c in order[self.probabilities[order] > probability] if c not in trivial)

    def by_part(self, parts: int) -> Float[np.ndarray, "parts clades"]:
        """Each clade's probability in each of so many equal stretches of the trees."""
        size = len(self.probabilities)
        pieces = np.array_split(self.of, parts)
        return np.array(
            [np.bincount(piece.ravel(), minlength=size) / len(piece) for piece in pieces]
        )
