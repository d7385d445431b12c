"""What a table's headings and cells mean."""

import re
import unicodedata
from collections import Counter
from functools import lru_cache

from ppl_lang.data.characters import Characters
from ppl_lang.data.errors import InputError
from ppl_lang.data.names import checked_name, listed

# Where a table has several columns of one kind, the earliest in these lists is used.
LANGUAGE = (
    "doculect", "language", "language_name", "variety", "taxon", "taxa", "lang", "languages",
    "language_id", "lang_id", "doculect_id", "iso", "iso_code", "glottocode", "glotto",
)  # fmt: skip
MEANING = (
    "feature", "character", "meaning", "concept", "concepts", "gloss", "parameter", "feature_id",
    "parameter_id", "concept_id", "meaning_id",
)  # fmt: skip
UNKNOWN = ("", "?", "??", "-", "–", "—", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL")

# A minus sign, and the full-width forms that East Asian keyboards give for ASCII.
_PLAIN = {ord("−"): "-"} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"(?i)\d+[-. ]{_MONTH}(?:[-. ]\d+)?|{_MONTH}[-. ]\d+|\d{{4}}-\d\d-\d\d.*"
    r"|\d\d?[/.]\d\d?[/.]\d{4}"
)
# `3` or its subclass `3a`; and what the readers themselves call a class of one word, and class 0.
_NUMBERED = re.compile(r"\d+[a-z]?|u\d+|zero")
_MOSTLY = 0.8


@lru_cache(maxsize=4096)
def parse_states(cell: str) -> tuple[str, ...]:
    """The states in a cell, which holds none if it is unknown."""
    if cell in UNKNOWN:
        return ()
    if _DATE.fullmatch(cell):
        raise InputError(
            f"{cell!r} looks like states such as 8/13 that a spreadsheet took for a date; "
            "format the cells as text and type them again"
        )
    states = tuple(map(_state, re.split(r"[/;]|,\s", cell)))
    if any(state in UNKNOWN or re.search(r"[\s,;&|?(){}#]", state) for state in states):
        raise InputError(
            f"{cell!r} is not a state; write one label, several as 1/2, or ? for a missing cell"
        )
    return tuple(dict.fromkeys(map(checked_name, states)))


def _state(text: str) -> str:
    """A spreadsheet or a data frame may write the state 3 as 3.0 or 3E+00."""
    text = unicodedata.normalize("NFC", text.strip()).translate(_PLAIN)
    if re.fullmatch(r"-?(\d{1,15}(\.0+)?|\d(\.\d+)?[eE]\+\d\d)", text) and float(text).is_integer():
        return str(int(float(text)))
    return text


def stray_labels(characters: Characters) -> list[str]:
    """A note, if classes are numbered and yet a few cells hold text, which may be a slip."""
    uses: Counter[bool] = Counter()
    strays = []
    for label, states, row, known in zip(
        characters.labels, characters.states, characters.cells, characters.homoplastic, strict=True
    ):
        for state, count in Counter(state for cell in row for state in cell).items():
            is_stray = not (_NUMBERED.fullmatch(states[state]) or state in (known or ()))
            uses[is_stray] += count
            if is_stray:
                first = next(at for at, cell in enumerate(row) if state in cell)
                strays.append(f"{states[state]!r} ({label}, {characters.languages[first]})")
    if not strays or uses[False] < _MOSTLY * uses.total():
        return []
    return [
        f"The classes are numbers, but these are not, and each is read as a class of its own: "
        f"{listed(strays, 12)}. Mend any that is a slip, and write ? for what is unknown."
    ]
