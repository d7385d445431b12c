"""Multistate characters: which state each language shows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple, Self

from ppl_lang.data.names import numbered

TYPES = ("lexical", "morphological", "phonological")


class Character(NamedTuple):
    """One character with its states by label, as a reader finds it."""

    label: str
    type: str
    cells: Sequence[tuple[str, ...]]
    homoplastic: tuple[str, ...] | None = None


@dataclass(frozen=True, eq=False)
class Characters:
    """`cells[character][language]` holds indices into `states[character]`.

    A missing cell holds none and a polymorphic cell several. `homoplastic[character]` holds the
    states that can arise more than once, or is None where nobody knows. Some language shows every
    state, except perhaps one that is declared homoplastic.
    """

    languages: tuple[str, ...]
    labels: tuple[str, ...]
    types: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]
    cells: tuple[tuple[tuple[int, ...], ...], ...]
    homoplastic: tuple[tuple[int, ...] | None, ...]

    @classmethod
    def build(cls, languages: Sequence[str], characters: Iterable[Character]) -> Self:
        """Number the states of each character, and make the labels unique."""
        labels, types, states, cells, homoplastic = [], [], [], [], []
        for character in characters:
            distinct = {*character.cells, character.homoplastic or ()}
            # Sorting by length first puts numerals in numerical order.
            names = sorted({s for cell in distinct for s in cell}, key=lambda s: (len(s), s))
            index = {name: i for i, name in enumerate(names)}
            coded = {cell: tuple(sorted({index[s] for s in cell})) for cell in distinct}
            labels.append(character.label)
            types.append(character.type)
            states.append(tuple(names))
            cells.append(tuple(coded[cell] for cell in character.cells))
            known = character.homoplastic
            homoplastic.append(None if known is None else coded[known])
        return cls(
            tuple(languages),
            numbered(labels),
            tuple(types),
            tuple(states),
            tuple(cells),
            tuple(homoplastic),
        )

    def __repr__(self) -> str:
        return "<Characters: {} languages × {}>".format(*self.shape)

    def _repr_html_(self) -> str:
        from ppl_lang.display import data_html

        return data_html(self)

    @property
    def shape(self) -> tuple[int, int]:
        """Languages by characters, as for Traits."""
        return len(self.languages), len(self.labels)

    def character(self, index: int) -> Character:
        states, known = self.states[index], self.homoplastic[index]
        return Character(
            self.labels[index],
            self.types[index],
            [tuple(states[s] for s in cell) for cell in self.cells[index]],
            None if known is None else tuple(states[s] for s in known),
        )

    def columns(self, keep: Iterable[bool]) -> Self:
        kept = compress(range(len(self.labels)), keep)
        return self.build(self.languages, map(self.character, kept))

    def select(self, rows: Sequence[int]) -> Self:
        """The languages at these positions. States that none of them shows go."""
        characters = map(self.character, range(len(self.labels)))
        return self.build(
            [self.languages[row] for row in rows],
            (c._replace(cells=[c.cells[row] for row in rows]) for c in characters),
        )


def types_from_labels(labels: Sequence[str]) -> tuple[list[str], list[str]]:
    """Each character's type by Ringe, Warnow and Taylor's labels (P3, M1a), and a note on that."""
    initials = {"P": "phonological", "M": "morphological"}
    types = [initials[x[0]] if re.fullmatch(r"[PM]\d+[a-z]?", x) else "lexical" for x in labels]
    if set(types) <= {"lexical"}:
        return types, []
    counts = ", ".join(f"{types.count(kind)} {kind}" for kind in TYPES)
    return types, [f"The types of the characters come from labels such as P1 and M1: {counts}."]
