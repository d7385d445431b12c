"""Multistate characters from a table with a row for each, and a column for each language."""

import re
from functools import lru_cache

from ppl_lang.data.characters import TYPES, Character, Characters, types_from_labels
from ppl_lang.data.dataset import Dataset
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.files import check_size
from ppl_lang.data.names import check_distinct, checked_name, listed
from ppl_lang.data.table import parse_table

# The first of these that a row fills is its label.
_LABELS = ("feature", "character", "meaning", "concept", "gloss", "id")
_UNUSED = ("weight", "chartype", "comment", "comments", "note", "notes", "source", "description")
_LANGUAGE = ("language", "language_id", "doculect", "taxon", "taxa", "iso", "glottocode")
_MISSING = ("", "?", "-", "NA", "N/A", "n/a", "#N/A")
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
    return Dataset(Characters.build(tuple(languages.values()), characters), notes=tuple(notes))


def _character(fields: dict[str, str], cells: dict[str, str]) -> Character:
    label = checked_name(next(filter(None, map(fields.get, _LABELS)), ""))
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
    return Character(label, kind, states, homoplastic)


@lru_cache(maxsize=4096)
def _states(cell: str) -> tuple[str, ...]:
    if cell in _MISSING:
        return ()
    if _DATE.fullmatch(cell):
        raise InputError(
            f"{cell!r} looks like states such as 8/13 that a spreadsheet took for a date; "
            "format the cells as text and type them again"
        )
    # A spreadsheet or a data frame may write the state 3 as 3.0.
    states = tuple(re.sub(r"^(\d+)\.0+$", r"\1", state.strip()) for state in cell.split("/"))
    if any(state in _MISSING or re.search(r"[\s,;&|?(){}#]", state) for state in states):
        raise InputError(
            f"{cell!r} is not a state; write one label, several as 1/2, or ? for a missing cell"
        )
    return tuple(map(checked_name, states))
