"""From words with cognate judgements to one character for each meaning."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import count
from typing import NamedTuple

from ppl_lang.data.cells import stray_labels
from ppl_lang.data.characters import Character, Characters, types_from_labels
from ppl_lang.data.coding import Coding
from ppl_lang.data.errors import InputError
from ppl_lang.data.files import check_size
from ppl_lang.data.names import listed


class Word(NamedTuple):
    """A word that nobody has judged has no class. A class counts only within its meaning."""

    language: str
    meaning: str
    classes: tuple[str, ...]
    doubtful: tuple[str, ...] = ()  # those of its classes that are uncertain
    loan: bool = False


def code_words(
    words: Sequence[Word],
    coding: Coding,
    languages: Iterable[str] = (),
    meanings: Iterable[str] = (),
) -> tuple[Characters, list[str]]:
    """The characters, and notes on each choice. `languages` and `meanings` give the order."""
    if not any(word.classes for word in words):
        raise InputError("no word has a cognate class or a value")
    notes: list[str] = []
    rows = _attested("languages", languages, (word.language for word in words), notes)
    columns = _attested("meanings", meanings, (word.meaning for word in words), notes)
    check_size(len(rows), len({(w.meaning, state) for w in words for state in w.classes or [""]}))
    taken = {state for word in words for state in word.classes}
    unused = (label for number in count(1) if (label := f"u{number}") not in taken)

    def classes_of(word: Word) -> tuple[str, ...]:
        classes, treatment = word.classes, "keep"
        if word.doubtful and coding.uncertain != "keep":
            classes = tuple(state for state in classes if state not in word.doubtful)
        if word.loan and coding.loans != "keep":
            treatment = coding.loans
        elif not classes:
            treatment = coding.uncertain if word.doubtful else coding.unjudged
        return classes if treatment == "keep" else () if treatment == "missing" else (next(unused),)

    synonyms: dict[tuple[str, str], dict[tuple[str, ...], None]] = defaultdict(dict)
    for word in words:
        if classes := classes_of(word):
            synonyms[word.meaning, word.language][classes] = None
    cells: dict[str, list[tuple[str, ...]]] = {meaning: [()] * len(rows) for meaning in columns}
    for (meaning, language), found in synonyms.items():
        cells[meaning][rows[language]] = sum(coding.among(list(found)), ())

    tally = Counter(len(found) > 1 for found in synonyms.values())
    notes += coding.note("synonyms", "cells with synonyms in different classes", tally[True])
    notes += coding.note("loans", "marked loans", sum(word.loan for word in words))
    notes += coding.note("uncertain", "uncertain cognates", sum(bool(w.doubtful) for w in words))
    unjudged = sum(not (word.classes or word.loan) for word in words)
    if coding.unjudged != "cognacy":
        notes += coding.note("unjudged", "words with no cognate class", unjudged)
    if blank := sum(row.count(()) for row in cells.values()):
        notes.append(
            f"Cells with no word: {blank} of {len(rows) * len(columns)}; all the classes of such "
            "a meaning are unknown in that language, and not absent."
        )
    types, type_notes = types_from_labels(list(columns))
    characters = Characters.build(tuple(rows), map(Character, cells, types, cells.values()))
    return characters, notes + type_notes + stray_labels(characters)


def _attested(
    what: str, declared: Iterable[str], used: Iterable[str], notes: list[str]
) -> dict[str, int]:
    """The position of each name that some word has."""
    used, declared = dict.fromkeys(used), list(declared)
    if empty := [name for name in declared if name not in used]:
        notes.append(f"These {what} have no data, and are left out: {listed(empty)}.")
    return {name: at for at, name in enumerate(name for name in declared or used if name in used)}
