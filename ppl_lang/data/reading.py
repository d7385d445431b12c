"""Choosing the reader for a file, by its content."""

from dataclasses import fields, replace
from pathlib import Path

from ppl_lang.data.cells import LANGUAGE, MEANING
from ppl_lang.data.character_table import LABELS, by_character, by_language
from ppl_lang.data.cldf import read_cldf
from ppl_lang.data.cldf_tables import find_metadata
from ppl_lang.data.coding import Coding
from ppl_lang.data.dataset import Dataset
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.files import read_text
from ppl_lang.data.nexus import parse_nexus
from ppl_lang.data.nexus_syntax import is_nexus
from ppl_lang.data.table import parse_table, read_table
from ppl_lang.data.wordlist import parse_wordlist
from ppl_lang.data.workbook import is_workbook

_EXPECTED = (
    "NEXUS, CLDF, or a table with a column 'meaning' and one for each language, a column "
    "'language' and one for each meaning, or the columns language, meaning and cognate_class"
)


def read(path: str | Path, coding: Coding | None = None, sheet: str | None = None) -> Dataset:
    """The data in a NEXUS file, a CLDF folder or its metadata, a wordlist or a table."""
    with located(path):
        data = _read(Path(path), coding or Coding(), sheet)
    return replace(data, source=str(path))


def _read(path: Path, coding: Coding, sheet: str | None) -> Dataset:
    if path.is_dir():
        bare = (path / name for name in ("forms.csv", "values.csv"))
        found = find_metadata(path) or next(filter(Path.exists, bare), None)
        if found is None or (found.suffix == ".csv" and (path / "cognates.csv").exists()):
            raise InputError("this folder has no CLDF metadata file")
        if found.suffix == ".csv":
            with located(found.name):
                return _read(found, coding, sheet)
        path = found
    if sheet is not None and not is_workbook(path):
        raise InputError("--sheet is for xlsx workbooks")
    if path.suffix.lower() == ".json":
        return read_cldf(path, coding)
    if is_workbook(path):
        table = read_table(path, _is_header, _EXPECTED, sheet)
    elif is_nexus(text := read_text(path)):
        _refuse(coding, "a NEXUS matrix")
        return parse_nexus(text)
    else:
        table = parse_table(text, _is_header, _EXPECTED)
    has_languages = not set(LANGUAGE).isdisjoint(table.keys)
    if has_languages and not set(MEANING).isdisjoint(table.keys):
        return parse_wordlist(table, coding)
    _refuse(replace(coding, synonyms=Coding.synonyms), "a table of characters")
    return by_language(table, coding) if has_languages else by_character(table, coding)


def _is_header(keys: list[str]) -> bool:
    if {"name", "kind", "taxa"} <= set(keys):  # The calibrations, on a sheet beside the data.
        return False
    return len(set(keys) - {""}) > 2 and not {*LABELS, *LANGUAGE}.isdisjoint(keys)


def _refuse(coding: Coding, what: str) -> None:
    for field in fields(coding):
        if getattr(coding, field.name) != field.default:
            raise InputError(f"--{field.name} is for wordlists, and this is {what}")
