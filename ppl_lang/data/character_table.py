"""Tables with one cell for each language and character, whichever way round."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from ppl_lang.data.cells import LANGUAGE, MEANING, parse_states, stray_labels
from ppl_lang.data.characters import TYPES, Character, Characters, types_from_labels
from ppl_lang.data.coding import Coding
from ppl_lang.data.dataset import Dataset
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.files import check_size
from ppl_lang.data.meanings import infer_meanings
from ppl_lang.data.names import check_distinct, checked_name, listed, spelling
from ppl_lang.data.recode import BINARY, is_presence_absence, to_traits
from ppl_lang.data.table import Table
from ppl_lang.data.traits import Traits
from ppl_lang.data.wordlist import CLASSES

# The first of these that a row fills is its label.
LABELS = ("trait", *MEANING, "word", "item", "id")
_FEW_LANGUAGES = 30
# Some are also codes of languages, so the column must look like a numbering too.
_NUMBERING = ("#", "no", "nr", "num", "number", "n°", "nº", "№", "index", "row")
_LONG_COUNT = 10
_REMARK = ("comment", "description", "note", "reference", "remark", "source")
_REMARKS = (*_REMARK, *(f"{word}s" for word in _REMARK))
_UNUSED = ("weight", "chartype", "concepticon_id", "concepticon_gloss", *_REMARKS)
_ABOUT_LANGUAGES = (
    *LANGUAGE, *_REMARKS, "id", "family", "subgroup", "macroarea", "latitude", "longitude",
)  # fmt: skip


def by_character(table: Table, coding: Coding) -> Dataset:
    """A row for each character. With a column `trait`, a row for each binary trait."""
    roles, languages, numberings = {}, {}, []
    with located(f"line {table.header_line}"):
        for column, (key, heading) in enumerate(zip(table.keys, table.header, strict=True)):
            if key in roles:
                raise InputError(f"the column {heading!r} appears twice")
            if key in (*CLASSES, "value"):
                raise InputError(
                    f"the column {heading!r} suggests a row for each word, but no column is "
                    "headed 'language'"
                )
            if key in (*LABELS, *_UNUSED, "type", "homoplastic"):
                roles[key] = column
            elif key.rstrip(".") in _NUMBERING and _is_numbering(table, column):
                numberings.append(heading)
            else:
                languages[column] = checked_name(heading)
        check_distinct(languages.values())
        blank = {line for line, cells in table.rows if not any(cells[c] for c in languages)}
        table = table._replace(rows=[row for row in table.rows if row[0] not in blank])
        _check_shape(len(languages), len(table.rows))
    characters, meanings = [], []
    id_lines: dict[str, int] = {}
    for (line, cells), states in zip(table.rows, _states(table, list(languages)), strict=True):
        fields = {role: cells[column] for role, column in roles.items()}
        with located(f"line {line}"):
            if fields.get("id") and id_lines.setdefault(fields["id"], line) != line:
                raise InputError(
                    f"the id {fields['id']!r} is also on line {id_lines[fields['id']]}"
                )
            characters.append(_character(fields, states))
            if "trait" in roles:
                if not set(states) <= BINARY.keys():
                    raise InputError("a trait's cells must be 0, 1 or ?")
                meaning = next(filter(None, map(fields.get, MEANING)), "")
                meanings.append(meaning and checked_name(meaning))
    names = tuple(languages.values())
    notes = _unused(numberings + [role for role in roles if role in _UNUSED])
    if blank:
        lines = listed(map(str, sorted(blank)))
        notes.append(f"These lines are empty for every language, and are skipped: {lines}.")
    counting = [name for column, name in languages.items() if _is_numbering(table, column)]
    # Where classes are numbered through the whole table, most languages count upwards.
    if len(counting) == 1 and len(table.rows) >= _LONG_COUNT:
        notes.append(
            f"The column {counting[0]!r} is read as a language, but looks like a numbering of the "
            "rows. If it is one, head it 'No.'"
        )
    if "trait" not in roles:
        return _dataset(names, characters, coding, "type" in roles, notes)
    labels = tuple(each.label for each in characters)
    matrix = np.array([[BINARY[cell] for cell in each.cells] for each in characters], np.int8).T
    units = tuple(meaning or label for meaning, label in zip(meanings, labels, strict=True))
    traits = Traits(names, matrix.copy(), labels, units if any(meanings) else None)
    return Dataset(traits, notes=tuple(notes))


def by_language(table: Table, coding: Coding) -> Dataset:
    """A row for each language, as in BEASTling."""
    keys = table.keys
    naming = keys.index(next(key for key in LANGUAGE if key in keys))
    columns = [column for column, key in enumerate(keys) if key not in _ABOUT_LANGUAGES]
    with located(f"line {table.header_line}"):
        labels = [checked_name(table.header[column]) for column in columns]
        _check_shape(len({cells[naming] for _, cells in table.rows}), len(labels))
    lines: dict[str, int] = {}
    for line, cells in table.rows:
        with located(f"line {line}"):
            if not cells[naming]:
                raise InputError("the row has no language")
            if (first := lines.setdefault(spelling(checked_name(cells[naming])), line)) != line:
                raise InputError(
                    f"the language {cells[naming]!r} is also on line {first}; a table with a row "
                    "for each word needs the columns language, meaning and cognate_class"
                )
    rows = _states(table, columns)
    characters = [
        Character(label, "lexical", cells) for label, *cells in zip(labels, *rows, strict=True)
    ]
    unused = [name for c, name in enumerate(table.header) if keys[c] in _ABOUT_LANGUAGES]
    unused.remove(table.header[naming])
    names = tuple(cells[naming] for _, cells in table.rows)
    return _dataset(names, characters, coding, False, _unused(unused))


def _check_shape(languages: int, characters: int) -> None:
    check_size(languages, characters)
    if not languages or not characters:
        raise InputError(f"the table has no {'characters' if languages else 'languages'}")


def _unused(columns: list[str]) -> list[str]:
    return [f"These columns are not used: {listed(columns, len(columns))}."] if columns else []


def _is_numbering(table: Table, column: int) -> bool:
    """Whether the cells that are filled are whole numbers that only rise."""
    filled = (cells[column] for _, cells in table.rows if cells[column])
    steps = pairwise(float(x) if re.fullmatch(r"\d+(\.0*)?", x) else -1 for x in filled)
    return all(0 <= a < b for a, b in steps) and any(cells[column] for _, cells in table.rows[1:])


def _states(table: Table, columns: Sequence[int]) -> list[list[tuple[str, ...]]]:
    """The states in these columns of each row. An error names several cells, to mend in one go."""
    rows: list[list[tuple[str, ...]]] = []
    first, others = "", []
    for line, cells in table.rows:
        rows.append(row := [])
        for column in columns:
            try:
                row.append(parse_states(cells[column]))
            except InputError as error:
                if first:
                    others.append(f"{cells[column]!r} (line {line}, {table.header[column]})")
                first = first or f"line {line}: column {table.header[column]!r}: {error}"
    if first:
        raise InputError(first + f". Nor can these be read: {listed(others, 12)}" * bool(others))
    return rows


def _character(fields: dict[str, str], cells: list[tuple[str, ...]]) -> Character:
    if not (label := next(filter(None, map(fields.get, LABELS)), "")):
        raise InputError("the character has no id or other label")
    kind = fields.get("type", "lexical").lower()
    if kind not in TYPES:
        raise InputError(f"the type is {fields['type']!r}; it must be one of {', '.join(TYPES)}")
    declared = fields.get("homoplastic", "")
    with located("column 'homoplastic'"):
        homoplastic = () if declared.lower() == "none" else parse_states(declared) or None
    return Character(checked_name(label), kind, cells, homoplastic)


def _dataset(
    languages: tuple[str, ...],
    characters: list[Character],
    coding: Coding,
    typed: bool,
    notes: list[str],
) -> Dataset:
    labels = [each.label for each in characters]
    if not typed:
        types, type_notes = types_from_labels(labels)
        characters = [c._replace(type=kind) for c, kind in zip(characters, types, strict=True)]
        notes += type_notes
    several = sum(len(cell) > 1 for each in characters for cell in each.cells)
    notes += coding.note("synonyms", "cells with several states", several)
    if coding.synonyms != "all":
        characters = [
            c._replace(cells=[tuple(coding.among(x)) for x in c.cells]) for c in characters
        ]
    coded = Characters.build(languages, characters)
    if strangers := _sharing_nothing(coded):
        notes.append(
            f"These are read as languages, but share no state with any other: {listed(strangers)}."
        )
    notes += stray_labels(coded)
    if len(languages) > max(3 * len(labels), _FEW_LANGUAGES):
        notes.append(
            f"There are {len(languages)} languages ({listed(languages, 3)}) and only "
            f"{len(labels)} characters. If it is the other way round, change the first heading."
        )
    plain = not typed and set(coded.homoplastic) == {None}
    if plain and is_presence_absence(coded) and set().union(*coded.states) <= {"0", "1"}:
        matrix = to_traits(coded).cells
        if meanings := infer_meanings(labels, matrix):
            return Dataset(Traits(languages, matrix, tuple(labels), meanings), notes=tuple(notes))
    return Dataset(coded, notes=tuple(notes))


def _sharing_nothing(characters: Characters) -> list[str]:
    """A column of remarks under a heading that we do not know would pass for a language."""
    alone = set(range(len(characters.languages)))
    for row in characters.cells:
        counts = Counter(state for cell in row for state in cell)
        alone = {i for i in alone if all(counts[state] == 1 for state in row[i])}
    return [characters.languages[i] for i in sorted(alone)]
