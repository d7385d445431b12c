"""What a table's headings and cells mean."""

import re
import unicodedata
from functools import lru_cache

from ppl_lang.data.errors import InputError
from ppl_lang.data.names import checked_name

# Where a table has several columns of one kind, the earliest in these lists is used.
LANGUAGE = (
    "doculect", "language", "language_name", "variety", "taxon", "taxa", "lang", "languages",
    "language_id", "lang_id", "doculect_id", "iso", "iso_code", "glottocode", "glotto",
)  # fmt: skip
MEANING = (
    "feature", "character", "meaning", "concept", "concepts", "gloss", "parameter", "feature_id",
    "parameter_id", "concept_id", "meaning_id",
)  # fmt: skip
UNKNOWN = ("", "?", "-", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL")

# A minus sign, and the full-width forms that East Asian keyboards give for ASCII.
_PLAIN = {ord("−"): "-"} | {code + 0xFEE0: chr(code) for code in range(0x21, 0x7F)}
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"(?i)\d+[-. ]{_MONTH}(?:[-. ]\d+)?|{_MONTH}[-. ]\d+|\d{{4}}-\d\d-\d\d.*"
    r"|\d\d?[/.]\d\d?[/.]\d{4}"
)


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
    states = tuple(map(_state, cell.split("/")))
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
