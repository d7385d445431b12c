"""Tables with a row for each word: LingPy's, EDICTOR's, BEASTling's long form and the like."""

import re
import unicodedata
from collections.abc import Sequence

from ppl_lang.data.cells import LANGUAGE, MEANING, UNKNOWN, parse_states
from ppl_lang.data.coding import Coding
from ppl_lang.data.dataset import Dataset
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.names import checked_name, listed, nearest_name, spelling
from ppl_lang.data.table import Table, heading_key
from ppl_lang.data.words import Word, code_words

CLASSES = (
    "cogid", "cognate_class", "cognate_set", "cognateset", "cognateset_id", "cognate_set_id",
    "cognate_id", "cognate", "cognates", "cognacy", "cognate_sets", "cogids", "class",
)  # fmt: skip
_VALUES = ("value", "state", "code_id")
_FORMS = (
    "form",
    "ipa",
    "word",
    "counterpart",
    "orthography",
    "tokens",
    "segments",
    "transcription",
)
_LOANS = ("loan", "loans", "loanword", "is_loan", "borrowing", "borrowed")
_DOUBTS = ("doubt", "doubtful", "uncertain")
_YES = ("1", "1.0", "true", "t", "yes", "y", "x", "l", "+")
_NO = ("0", "0.0", "false", "f", "no", "n", *(mark.lower() for mark in UNKNOWN if mark != "?"))


def parse_wordlist(table: Table, coding: Coding) -> Dataset:
    keys = table.keys
    with located(f"line {table.header_line}"):
        language, meaning = (_columns(table, names)[0] for names in (LANGUAGE, MEANING))
        judged = class_column(table, coding.cognates)
        marks = WordMarks(table)
    forms = [column for column, key in enumerate(keys) if key in _FORMS]
    words, blanks = [], []
    languages, meanings = _Spellings("language"), _Spellings("meaning")
    for line, cells in table.rows:
        if keys[0] == "id" and cells[0].startswith("#"):
            continue
        with located(f"line {line}"):
            word = Word(languages(cells[language], line), meanings(cells[meaning], line), ())
            word = marks.applied(judged_word(word, cells[judged], keys[judged]), cells)
        if word.classes or word.loan or any(cells[column] not in UNKNOWN for column in forms):
            words.append(word)
        else:
            blanks.append(word)
    meanings.check_case(words + blanks)
    languages.check_case([])
    coded, notes = code_words(words, coding, languages.names(), meanings.names())
    return Dataset(coded, notes=(class_note(table, judged), *notes))


def class_column(table: Table, chosen: str | None) -> int:
    """Where the cognate classes or the values are."""
    keys = table.keys
    if chosen is not None:
        if heading_key(chosen) not in keys:
            nearest = nearest_name(chosen, table.header)
            raise InputError(f"no column is called {chosen!r}; did you mean {nearest!r}?")
        return _columns(table, [heading_key(chosen)])[0]
    # In LingPy and in CLDF wordlists, the value is the word as its source gives it.
    holds_words = "form" in keys or "doculect" in keys
    if found := _columns(table, CLASSES if holds_words else CLASSES + _VALUES):
        return next((c for c in found if any(cells[c] for _, cells in table.rows)), found[0])
    raise InputError(
        f"none of the columns {listed(map(repr, table.header), 12)} is known to hold cognate "
        "classes; name it with --cognates"
    )


def class_note(table: Table, column: int) -> str:
    note = f"The classes come from the column {table.header[column]} (--cognates)."
    partial = " Each part of a word counts as a class." * (table.keys[column] == "cogids")
    return note + partial


def judged_word(word: Word, cell: str, key: str) -> Word:
    """The word with the classes in this cell of the column `key`.

    A `?` after a class makes it uncertain. Among cognate classes a minus sign marks a loan, and in
    LingPy's and EDICTOR's columns of IDs, 0 is no judgement.
    """
    if cell in UNKNOWN:
        return word
    thousands = r"[,.]" if key.endswith("s") else r"[,.\s]"
    if re.fullmatch(rf"-?[1-9]\d?{thousands}\d{{3}}|-?\d+,0+|\d+-", cell):
        raise InputError(
            f"the class {cell!r} is ambiguous; write one number plainly, or several as 1/2"
        )
    if re.fullmatch(r"[-\d?\s]+", cell):
        cell = ",".join(cell.replace(" ?", "?").split())
    classes, doubtful, loan = [], [], False
    for part in map(str.strip, re.split("[,;]", cell)):
        for state in parse_states(re.sub(r"\s+", "_", part.removesuffix("?").strip())):
            if key not in _VALUES:
                if re.fullmatch(r"-\d+", state):
                    state, loan = state[1:], True
                if state == "0":
                    if re.fullmatch("[a-z]+ids?", key):
                        continue
                    # Elsewhere a state 0 means absence.
                    state = "zero"
            classes.append(state)
            doubtful += [state] * part.endswith("?")
    return word._replace(classes=tuple(classes), doubtful=tuple(doubtful), loan=loan)


class WordMarks:
    """The columns of a table that mark a row's word as a loan, or its judgement as uncertain."""

    def __init__(self, table: Table) -> None:
        self._header = table.header
        self._loans, self._doubts = _columns(table, _LOANS), _columns(table, _DOUBTS)

    def applied(self, word: Word, cells: Sequence[str]) -> Word:
        for column in self._loans:
            word = word._replace(loan=True) if self._is_set(column, cells) else word
        for column in self._doubts:
            word = word._replace(doubtful=word.classes) if self._is_set(column, cells) else word
        return word

    def _is_set(self, column: int, cells: Sequence[str]) -> bool:
        """EDICTOR numbers its borrowings, and a `?` is a doubt but no loan."""
        mark = cells[column].lower()
        if mark == "?":
            return column in self._doubts
        if mark in _NO:
            return False
        if mark in _YES or mark in _LOANS + _DOUBTS or mark.isdecimal():
            return True
        raise InputError(
            f"column {self._header[column]!r}: {cells[column]!r} is neither yes nor no; write 1 or "
            "true, and 0, false or nothing"
        )


def _columns(table: Table, names: Sequence[str]) -> list[int]:
    """The columns with these keys, in the order of the keys."""
    keys = table.keys
    for name in names:
        if keys.count(name) > 1:
            raise InputError(f"the column {table.header[keys.index(name)]!r} appears twice")
    return [keys.index(name) for name in names if name in keys]


class _Spellings:
    """Gives every row's name as it was first spelt."""

    def __init__(self, what: str) -> None:
        self._what = what
        self._first: dict[str, tuple[str, int]] = {}

    def __call__(self, name: str, line: int) -> str:
        if (key := spelling(name)) not in self._first:
            if not name:
                raise InputError(f"the row has no {self._what}")
            self._first[key] = checked_name(name), line
        return self._first[key][0]

    def names(self) -> list[str]:
        return [name for name, _ in self._first.values()]

    def check_case(self, words: Sequence[Word]) -> None:
        """Two meanings that differ only in case are two if some language has a row for each."""
        folded: dict[str, tuple[str, int]] = {}
        for key, (name, line) in self._first.items():
            plain = " ".join(unicodedata.normalize("NFKC", key).casefold().rstrip(".").split())
            other, above = folded.setdefault(plain, (name, line))
            if other != name and {w.language for w in words if w.meaning == name}.isdisjoint(
                w.language for w in words if w.meaning == other
            ):
                raise InputError(
                    f"line {line}: the {self._what} {name!r} differs only in letter case or "
                    f"punctuation from {other!r} on line {above}; spell them alike, or tell them "
                    "apart"
                )
