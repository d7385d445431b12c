"""Binary traits: which language has which cognate class."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

MISSING = -1


@dataclass(frozen=True, eq=False)
class Traits:
    """`cells[language, trait]` is 1, 0 or MISSING.

    Every trait is present in at least `min_present` languages, which a likelihood conditions on.
    """

    languages: tuple[str, ...]
    cells: NDArray[np.int8]
    labels: tuple[str, ...]
    meanings: tuple[str, ...] | None = None
    min_present: int = 0

    @classmethod
    def of(cls, languages: Sequence[str], cells: ArrayLike, min_present: int = 0) -> Self:
        """Traits that are labelled by number."""
        cells = np.asarray(cells, np.int8)
        labels = tuple(str(number + 1) for number in range(cells.shape[1]))
        return cls(tuple(languages), cells, labels, None, min_present)

    def __repr__(self) -> str:
        return "<Traits: {} languages × {}>".format(*self.shape)

    def _repr_html_(self) -> str:
        from ppl_lang.display import data_html

        return data_html(self)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.cells.shape

    @property
    def meaning_numbers(self) -> NDArray[np.int_]:
        """Each trait's place among `by_meaning()`, or 0 if there are no meanings."""
        numbers = np.zeros(self.shape[1], int)
        for number, columns in enumerate(self.by_meaning().values()):
            numbers[columns] = number
        return numbers

    def rows(self) -> list[str]:
        """Each language's cells as text. MISSING is -1, so it takes the last symbol."""
        return [row.tobytes().decode() for row in np.frombuffer(b"01?", np.uint8)[self.cells]]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.cells, dtype=dtype, copy=copy)

    def registered(self, min_present: int) -> Self:
        """Only the traits that at least `min_present` languages are known to have."""
        kept = self.columns((self.cells == 1).sum(axis=0) >= min_present)
        return replace(kept, min_present=max(min_present, self.min_present))

    def columns(self, keep: NDArray[np.bool_]) -> Self:
        return replace(
            self,
            cells=self.cells.compress(keep, axis=1),
            labels=tuple(compress(self.labels, keep)),
            meanings=self.meanings and tuple(compress(self.meanings, keep)),
        )

    def wordless(self) -> dict[str, NDArray[np.bool_]]:
        """For each meaning, the languages that are coded 0 for all of its cognate classes."""
        return {
            meaning: ~self.cells[:, columns].any(axis=1)
            for meaning, columns in self.by_meaning().items()
            if (self.cells[:, columns] == 1).any()
        }

    def wordless_as_missing(self) -> Self:
        cells, columns = self.cells.copy(), self.by_meaning()
        for meaning, languages in self.wordless().items():
            cells[np.ix_(languages, columns[meaning])] = MISSING
        return replace(self, cells=cells)

    def by_meaning(self) -> dict[str, list[int]]:
        """The columns of each meaning."""
        columns: dict[str, list[int]] = {}
        for column, meaning in enumerate(self.meanings or ()):
            columns.setdefault(meaning, []).append(column)
        return columns

    def missing_as_absent(self) -> Self:
        return replace(self, cells=np.maximum(self.cells, 0))

    def select(self, rows: Sequence[int]) -> Self:
        """The languages at these positions. Traits that become too rare go."""
        languages = tuple(self.languages[row] for row in rows)
        selected = replace(self, languages=languages, cells=self.cells[list(rows)])
        return selected.registered(self.min_present)
