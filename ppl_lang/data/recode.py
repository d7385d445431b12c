"""From multistate characters to binary traits, and back."""

from collections import defaultdict

import numpy as np

from ppl_lang.data.characters import Character, Characters, types_from_labels
from ppl_lang.data.errors import InputError
from ppl_lang.data.files import check_size
from ppl_lang.data.names import numbered
from ppl_lang.data.traits import MISSING, Traits

BINARY: dict[tuple[str, ...], int] = {(): MISSING, ("0",): 0, ("1",): 1}


def is_presence_absence(characters: Characters) -> bool:
    """Whether most characters are coded 0 and 1, so that 0 is absence and not a cognate class."""
    binary = [states for states in characters.states if set(states) <= {"0", "1"}]
    return 2 * len(binary) >= len(characters.states) and any("0" in states for states in binary)


def to_traits(characters: Characters) -> Traits:
    """Presence and absence as written; otherwise one trait for each state of each character."""
    if is_presence_absence(characters):
        return _as_written(characters)
    counts = [len(states) for states in characters.states]
    check_size(len(characters.languages), sum(counts))
    cells = np.zeros((len(characters.languages), sum(counts)), np.int8)
    labels: list[str] = []
    meanings: list[str] = []
    for meaning, states, row in zip(
        characters.labels, characters.states, characters.cells, strict=True
    ):
        block = cells[:, len(labels) : len(labels) + len(states)]
        for language, cell in enumerate(row):
            block[language, list(cell) or slice(None)] = 1 if cell else MISSING
        labels += [f"{meaning}_{state}" for state in states]
        meanings += [meaning] * len(states)
    return Traits(characters.languages, cells, tuple(labels), tuple(meanings))


def _as_written(characters: Characters) -> Traits:
    cells = np.empty(characters.shape, np.int8)
    for column, label in enumerate(characters.labels):
        for row, cell in enumerate(characters.character(column).cells):
            if cell not in BINARY:
                raise InputError(
                    f"this model needs binary data, but {characters.languages[row]!r} has "
                    f"{'/'.join(cell)} for character {label!r} where most cells are 0 or 1; "
                    "mend the cell, use --exclude-character, or choose a multistate model"
                )
            cells[row, column] = BINARY[cell]
    return Traits(characters.languages, cells, characters.labels)


def to_characters(traits: Traits) -> Characters:
    """One character for each meaning or, without meanings, one with states 0 and 1 for each trait.

    A language with none of a meaning's traits has no recorded word for it, so its cell is missing.
    """
    cells: dict[str, list[tuple[str, ...]]] = defaultdict(lambda: [()] * len(traits.languages))
    if traits.meanings is None:
        states = {value: cell for cell, value in BINARY.items()}
        for label, column in zip(numbered(traits.labels), traits.cells.T, strict=True):
            cells[label] = [states[cell] for cell in column.tolist()]
    else:
        classes: dict[str, dict[int, str]] = defaultdict(dict)
        for at, (meaning, label) in enumerate(zip(traits.meanings, traits.labels, strict=True)):
            classes[meaning][at] = label.removeprefix(f"{meaning}_") or label
        for meaning, labels in classes.items():
            row = cells[meaning]
            for at, state in zip(labels, numbered(labels.values()), strict=True):
                for language in np.flatnonzero(traits.cells[:, at] == 1):
                    row[language] += (state,)
    types, _ = types_from_labels(list(cells))
    return Characters.build(traits.languages, map(Character, cells, types, cells.values()))
