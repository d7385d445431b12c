"""Choosing the reader for a file, by its content."""

from dataclasses import replace
from pathlib import Path

from ppl_lang.data.character_table import parse_character_table
from ppl_lang.data.characters import Characters
from ppl_lang.data.dataset import Dataset
from ppl_lang.data.errors import located
from ppl_lang.data.files import read_text
from ppl_lang.data.nexus import parse_nexus
from ppl_lang.data.nexus_syntax import is_nexus
from ppl_lang.data.recode import is_presence_absence


def read(path: str | Path) -> Dataset:
    """The data in a NEXUS file or a table of characters."""
    with located(path):
        text = read_text(path)
        parse = parse_nexus if is_nexus(text) else parse_character_table
        data = parse(text)
    notes = data.notes
    if isinstance(data.coded, Characters) and not is_presence_absence(data.coded):
        notes += ("The characters are multistate; a binary model takes each state as one trait.",)
    return replace(data, notes=notes, source=str(path))
