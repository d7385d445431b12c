"""CLDF wordlists with cognates, CLDF structure data, and IE-CoR's dates and loans."""

import re
from collections import Counter, defaultdict
from pathlib import Path

from ppl_lang.data.calibrations import Calibration
from ppl_lang.data.cells import UNKNOWN, parse_states
from ppl_lang.data.cldf_tables import Cldf, CldfTable
from ppl_lang.data.coding import Coding
from ppl_lang.data.dataset import Dataset
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.names import checked_name, listed, spelling
from ppl_lang.data.selection import Groups
from ppl_lang.data.wordlist import WordMarks, class_column, class_note, judged_word
from ppl_lang.data.words import Word, code_words

_GROUP_COLUMNS = ("Family", "SubFamily", "Branch", "Group", "SubGroup", "Clade")
_DATE_COLUMNS = {
    "normal": ("normalMean", "normalStDev"),
    "lognormal": ("logNormalMean", "logNormalStDev"),
    "offsetlognormal": ("logNormalOffset", "logNormalMean", "logNormalStDev"),
    "uniform": ("uniformLower", "uniformUpper"),
}


def read_cldf(metadata: Path, coding: Coding) -> Dataset:
    cldf = Cldf(metadata)
    forms = cldf.table("FormTable")
    if not (main := forms or cldf.table("ValueTable")):
        raise InputError("the CLDF data set has neither a FormTable nor a ValueTable")
    language_table = cldf.table("LanguageTable")
    languages, meanings = _names(language_table), _names(cldf.table("ParameterTable"))
    references = map(main.lists, ["languageReference", "parameterReference"])
    # A form may stand for several meanings, so each row gives a list of words.
    rows = []
    for position, (speakers, senses) in enumerate(zip(*references, strict=True)):
        with located(main.place(position)):
            speakers = [_named(key, languages, "language") for key in speakers or [""]]
            senses = [_named(key, meanings, "parameter") for key in senses or [""]]
        rows.append([Word(language, sense, ()) for language in speakers for sense in senses])
    judgements, notes = _judgements(cldf, main, coding) if forms else (_values(main), [])
    words = [
        judged._replace(language=word.language, meaning=word.meaning)
        for row, judged in zip(rows, judgements, strict=True)
        for word in row
        if forms or judged.classes
    ]
    coded, coding_notes = code_words(words, coding, languages.values(), meanings.values())
    dates: tuple[Calibration, ...] = ()
    if language_table and language_table.has("distribution"):
        dates = _dates(language_table, list(languages.values()), set(coded.languages), notes)
    groups = _groups(language_table, list(languages.values())) if language_table else {}
    return Dataset(coded, dates, (*notes, *coding_notes), keeps_dates=True, groups=groups)


def _groups(table: CldfTable, names: list[str]) -> Groups:
    """A cell may give a whole line of descent, as IE-CoR's `Celtic;Goidelic` does."""
    members = defaultdict(list)
    for column in _GROUP_COLUMNS:
        for name, cell in zip(names, table.column(column), strict=True):
            for group in filter(None, map(str.strip, cell.split(";"))):
                members[group].append(name)
    return {group: tuple(languages) for group, languages in members.items()}


def _names(table: CldfTable | None) -> dict[str, str]:
    """Each ID's name. Rows that share a name are told apart by their IDs."""
    if table is None:
        return {}
    names = {
        key: " ".join(name.split()) or key
        for key, name in zip(table.ids(), table.column("name"), strict=True)
    }
    uses = Counter(map(spelling, names.values()))
    for position, (key, name) in enumerate(names.items()):
        with located(table.place(position)):
            names[key] = checked_name(name if uses[spelling(name)] == 1 else f"{name} ({key})")
    return names


def _named(key: str, names: dict[str, str], what: str) -> str:
    if names and key not in names:
        raise InputError(f"no {what} has the ID {key!r}")
    return names[key] if names else checked_name(key)


def _values(table: CldfTable) -> list[Word]:
    """A value's state is the value itself or, if there is none, its code."""
    words = []
    for position, (value, code) in enumerate(
        zip(table.column("value"), table.column("codeReference"), strict=True)
    ):
        state = " ".join((value or code).split())
        with located(table.place(position)):
            states = parse_states(state) if re.fullmatch(r"\d+(\.0+)?", state) else (state,)
            words.append(Word("", "", () if state in UNKNOWN else (checked_name(states[0]),)))
    return words


def _judgements(cldf: Cldf, forms: CldfTable, coding: Coding) -> tuple[list[Word], list[str]]:
    """For each form, its classes and marks."""
    words, notes = [Word("", "", ())] * len(forms.table.rows), []
    positions = forms.ids()
    cognates = None if coding.cognates else cldf.table("CognateTable")
    if cognates and cognates.table.rows:
        _add_cognates(words, cognates, positions)
        notes += _add_cognacy(words, forms, coding) + _add_loan_sets(words, cldf)
    elif forms.has("cognatesetReference") and not coding.cognates:
        words = [Word("", "", tuple(sets)) for sets in forms.lists("cognatesetReference")]
    else:
        with located(forms.name):
            column = class_column(forms.table, coding.cognates)
        notes.append(class_note(forms.table, column))
        key = forms.table.keys[column]
        for position, (_, cells) in enumerate(forms.table.rows):
            with located(forms.place(position)):
                words[position] = judged_word(words[position], cells[column], key)
    marks = WordMarks(forms.table)
    for position, (_, cells) in enumerate(forms.table.rows):
        with located(forms.place(position)):
            words[position] = marks.applied(words[position], cells)
    if borrowings := cldf.table("BorrowingTable"):
        for row, key in enumerate(borrowings.column("targetFormReference", required=True)):
            position = _form(key, positions, borrowings, row)
            words[position] = words[position]._replace(loan=True)
    return words, notes


def _form(key: str, positions: dict[str, int], table: CldfTable, row: int) -> int:
    if key not in positions:
        raise InputError(f"{table.place(row)}: no form has the ID {key!r}")
    return positions[key]


def _add_cognates(words: list[Word], cognates: CldfTable, positions: dict[str, int]) -> None:
    marks = WordMarks(cognates.table)
    keys = cognates.column("formReference", required=True)
    for row, (key, sets) in enumerate(
        zip(keys, cognates.lists("cognatesetReference"), strict=True)
    ):
        position = _form(key, positions, cognates, row)
        with located(cognates.place(row)):
            # A state 0 would mean absence.
            classes = tuple("zero" if each == "0" else checked_name(each) for each in sets)
            new = marks.applied(Word("", "", classes), cognates.table.rows[row][1])
        old = words[position]
        words[position] = Word(
            "", "", old.classes + new.classes, old.doubtful + new.doubtful, old.loan or new.loan
        )


def _add_cognacy(words: list[Word], forms: CldfTable, coding: Coding) -> list[str]:
    """Lexibank keeps the source's own codes in `Cognacy`, even for forms with no judgement."""
    sets = {state for word in words for state in word.classes}
    codes = forms.column("Cognacy")
    unjudged = [position for position, word in enumerate(words) if not word.classes]
    known = [position for position in unjudged if codes[position] in sets]
    if coding.unjudged == "cognacy":
        for position in known:
            words[position] = Word("", "", (codes[position],))
        return coding.note("unjudged", "words with no row among the cognates", len(unjudged))
    note = (
        f"The column Cognacy names a cognate set for {len(known)} forms that have no row among "
        "the cognates; --unjudged cognacy would use it."
    )
    return [note] if known else []


def _add_loan_sets(words: list[Word], cldf: Cldf) -> list[str]:
    """IE-CoR lists loans by cognate set. A set that was borrowed once is then inherited."""
    loans = cldf.table("loans.csv")
    if not (loans and loans.has("Cognateset_ID") and loans.has("Parallel_loan_event")):
        return []
    pairs = list(
        zip(loans.column("Cognateset_ID"), loans.column("Parallel_loan_event"), strict=True)
    )
    parallel = {key for key, mark in pairs if mark.lower() in ("true", "1")}
    for position, word in enumerate(words):
        if not parallel.isdisjoint(word.classes):
            words[position] = word._replace(loan=True)
    return [
        f"loans.csv: the words of {len(parallel)} sets of parallel loans are marked as loans; "
        f"{len(pairs) - len(parallel)} sets that were borrowed once count as inherited."
    ]


def _dates(
    table: CldfTable, names: list[str], attested: set[str], notes: list[str]
) -> tuple[Calibration, ...]:
    """IE-CoR's dates of ancient languages."""
    columns = {name: table.column(name) for each in _DATE_COLUMNS.values() for name in each}
    dates, undated = [], []
    for position, (name, kind, historical) in enumerate(
        zip(names, table.column("distribution"), table.column("historical"), strict=True)
    ):
        family = kind.lower().replace(" ", "")
        if name in attested and family in _DATE_COLUMNS:
            numbers = ", ".join(columns[column][position] for column in _DATE_COLUMNS[family])
            with located(table.place(position)):
                dates.append(
                    Calibration(name, (name,)).dated(False, density=f"{family}({numbers})")
                )
        elif name in attested and historical.lower() == "true":
            undated.append(name)
    if dates:
        notes.append(f"{len(dates)} languages take their dates from {table.name}.")
    if undated:
        notes.append(
            f"These historical languages have no date that can be read, so their age is 0 unless "
            f"a calibration gives one: {listed(undated)}."
        )
    return tuple(dates)
