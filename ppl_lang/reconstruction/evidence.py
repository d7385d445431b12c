"""What characters say for certain: which languages share a state that arose only once."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from ppl_lang.data import Characters, InputError
from ppl_lang.data.characters import TYPES
from ppl_lang.data.names import listed

UNKNOWN = -1


class Evidence(NamedTuple):
    """The characters that a method reads, with notes on how it reads them.

    `cells[character, language]` is a state, or UNKNOWN if the cell is missing or polymorphic.
    A lineage has one state at a time in the model, and a polymorphic cell does not say which
    of its states that is; what the other cells prove holds whichever it is.
    `groups[character]` maps each state that is not declared homoplastic to its languages.
    """

    characters: Characters
    cells: Int[np.ndarray, "characters languages"]
    groups: dict[int, dict[int, list[int]]]
    notes: tuple[str, ...]

    def shared(self, character: int) -> dict[int, list[int]]:
        """The groups of two languages or more. Only they can tell trees apart."""
        return {state: group for state, group in self.groups[character].items() if len(group) > 1}


def gather(characters: Characters, types: Sequence[str] = TYPES) -> Evidence:
    """The evidence of the characters of these types. All their cells are kept for screening."""
    if len(characters.languages) < 3:
        raise InputError(f"a tree needs 3 languages; the data have {len(characters.languages)}")
    used = [index for index, kind in enumerate(characters.types) if kind in types]
    if not used:
        raise InputError(
            f"this method needs {' or '.join(types)} characters and the data have none; "
            "a table gives each character's type in a column 'type'"
        )
    rows = [[cell[0] if len(cell) == 1 else UNKNOWN for cell in row] for row in characters.cells]
    groups = {}
    for index in used:
        by_state = defaultdict(list)
        for language, state in enumerate(rows[index]):
            by_state[state].append(language)
        unsure = (UNKNOWN, *(characters.homoplastic[index] or ()))
        groups[index] = {state: by_state[state] for state in sorted(by_state.keys() - unsure)}
    cells = np.array(rows, np.int32)
    missing = sum(characters.cells[index].count(()) for index in used)
    polymorphic = int(np.sum(cells[used] == UNKNOWN)) - missing
    others = sorted(set(characters.types).difference(types))
    notes = (
        *counted(len(rows) - len(used), f"Characters left out as {listed(others)}"),
        *counted(missing, "Missing cells, which count as no evidence"),
        *counted(
            polymorphic,
            "Polymorphic cells, which count as no evidence since either state may be the inherited",
        ),
    )
    return Evidence(characters, cells, groups, notes)


def undeclared(evidence: Evidence) -> tuple[str, ...]:
    """The note of every method that takes a state to arise once unless it is told otherwise."""
    return counted(
        sum(evidence.characters.homoplastic[index] is None for index in evidence.groups),
        "Characters whose homoplastic states are not given, and which are taken to have none",
    )


def counted(count: int, what: str) -> tuple[str, ...]:
    """A note, unless there is nothing to count."""
    return (f"{what}: {count}.",) if count else ()
