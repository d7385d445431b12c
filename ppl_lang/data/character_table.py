"""Multistate characters from a table with a row for each, and a column for each language."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from ppl_lang.data.characters import TYPES, Character, Characters, types_from_labels
from ppl_lang.data.dataset import Dataset
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.files import check_size
from ppl_lang.data.names import check_distinct, checked_name, listed
from ppl_lang.data.table import parse_table

# The first of these that a row fills is its label.
_LABELS = ("feature", "character", "meaning", "concept", "gloss", "id")
_REMARKS = ("comment", "description", "note", "reference", "remark", "source")
_UNUSED = ("weight", "chartype", *_REMARKS, *(f"{word}s" for word in _REMARKS))
_LANGUAGE = ("language", "language_id", "doculect", "taxon", "taxa", "iso", "glottocode")
_MISSING = ("", "?", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"(?i)\d+[-. ]{_MONTH}.*|{_MONTH}[-. ]\d+|\d{{4}}-\d\d-\d\d.*|\d\d?[/.]\d\d?[/.]\d{{4}}"
)


def parse_character_table(text: str) -> Dataset:
    table = parse_table(
        text,
        lambda cells: sum(map(bool, cells)) > 2 and not {*_LABELS, *_LANGUAGE}.isdisjoint(cells),
        "a NEXUS file, or a table with a column 'id' and one column for each language",
    )
    roles, languages = {}, {}
    with located(f"line {table.header_line}"):
        for column, heading in enumerate(table.header):
            if heading.lower() in roles:
                raise InputError(f"the column {heading!r} appears twice")
            if heading.lower() in _LANGUAGE:
                raise InputError(
                    f"the column {heading!r} suggests rows of languages or words, but the table "
                    "needs one row for each character and one column for each language"
                )
            if heading.lower() in (*_LABELS, *_UNUSED, "type", "homoplastic"):
                roles[heading.lower()] = column
            else:
                languages[column] = checked_name(heading)
        check_distinct(languages.values())
        check_size(len(languages), len(table.rows))
        if not languages or not table.rows:
            raise InputError(f"the table has no {'characters' if languages else 'languages'}")
    characters = []
    id_lines: dict[str, int] = {}
    for line, cells in table.rows:
        fields = {role: cells[column] for role, column in roles.items()}
        with located(f"line {line}"):
            if fields.get("id") and id_lines.setdefault(fields["id"], line) != line:
                raise InputError(
                    f"the id {fields['id']!r} is also on line {id_lines[fields['id']]}"
                )
            characters.append(_character(fields, {n: cells[c] for c, n in languages.items()}))
    notes: list[str] = []
    if "type" not in roles:
        types, notes = types_from_labels([character.label for character in characters])
        characters = [c._replace(type=kind) for c, kind in zip(characters, types, strict=True)]
    if unused := [role for role in roles if role in _UNUSED]:
        notes.append(f"These columns are not used: {listed(unused, len(unused))}.")
    coded = Characters.build(tuple(languages.values()), characters)
    if strangers := _sharing_nothing(coded):
        notes.append(
            f"These columns are read as languages, but share no state with any other: "
            f"{listed(strangers)}."
        )
    return Dataset(coded, notes=tuple(notes))


def _sharing_nothing(characters: Characters) -> list[str]:
    """A column of remarks under a heading that we do not know would pass for a language."""
    alone = set(range(len(characters.languages)))
    for row in characters.cells:
        counts = Counter(state for cell in row for state in cell)
        alone = {i for i in alone if all(counts[state] == 1 for state in row[i])}
    return [characters.languages[i] for i in sorted(alone)]


def _character(fields: dict[str, str], cells: dict[str, str]) -> Character:
    if not (label := next(filter(None, map(fields.get, _LABELS)), "")):
        raise InputError("the character has no id or other label")
    kind = fields.get("type", "lexical").lower()
    if kind not in TYPES:
        raise InputError(f"the type is {fields['type']!r}; it must be one of {', '.join(TYPES)}")
    column, declared = "homoplastic", fields.get("homoplastic", "")
    try:
        homoplastic = () if declared.lower() == "none" else _states(declared) or None
        states = []
        for column in cells:
            states.append(_states(cells[column]))
    except InputError as error:
        raise InputError(f"column {column!r}: {error}") from None
    return Character(checked_name(label), kind, states, homoplastic)


@lru_cache(maxsize=4096)
def _states(cell: str) -> tuple[str, ...]:
    if cell in _MISSING:
        return ()
    if _DATE.fullmatch(cell):
        raise InputError(
            f"{cell!r} looks like states such as 8/13 that a spreadsheet took for a date; "
            "format the cells as text and type them again"
        )
    states = tuple(map(_state, cell.split("/")))
    if any(state in _MISSING or re.search(r"[\s,;&|?(){}#]", state) for state in states):
        raise InputError(
            f"{cell!r} is not a state; write one label, several as 1/2, or ? for a missing cell"
        )
    return tuple(map(checked_name, states))


def _state(text: str) -> str:
    """A spreadsheet or a data frame may write the state 3 as 3.0 or 3E+00."""
    text = unicodedata.normalize("NFC", text.strip())
    if re.fullmatch(r"\d{1,15}(\.0+)?|\d(\.\d+)?[eE]\+\d\d", text) and float(text).is_integer():
        return str(int(float(text)))
    return text
