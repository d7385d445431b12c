"""The one type that every reader gives."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from ppl_lang.data.calibration_table import read_calibrations
from ppl_lang.data.calibrations import Calibration, restrict
from ppl_lang.data.characters import Characters
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.names import match_languages
from ppl_lang.data.recode import to_characters, to_traits
from ppl_lang.data.traits import Traits


@dataclass(frozen=True, eq=False)
class Dataset:
    """Data in the coding of their file, which a model takes as `traits()` or `characters()`.

    `notes` are sentences on what was recoded or dropped. `excluded` are the languages left out.
    """

    coded: Traits | Characters
    calibrations: tuple[Calibration, ...] = ()
    notes: tuple[str, ...] = ()
    source: str = "the data"
    excluded: tuple[str, ...] = ()

    @property
    def languages(self) -> tuple[str, ...]:
        return self.coded.languages

    def traits(self) -> Traits:
        with located(self.source):
            return self.coded if isinstance(self.coded, Traits) else to_traits(self.coded)

    def characters(self) -> Characters:
        return self.coded if isinstance(self.coded, Characters) else to_characters(self.coded)

    def without(self, names: Iterable[str]) -> Self:
        """Leave languages out, and with them every bound that may no longer be true."""
        with located(self.source):
            gone = match_languages([names] if isinstance(names, str) else names, self.languages)
            rows = [row for row, name in enumerate(self.languages) if name not in gone]
            if not rows:
                raise InputError("every language is excluded")
        if not gone:
            return self
        rest = replace(self, coded=self.coded.select(rows), excluded=self.excluded + gone)
        return rest._restricted(self.calibrations, gone)

    def with_calibrations(self, path: str | Path) -> Self:
        """A table's calibrations in place of the file's own. It may name excluded languages."""
        calibrations = read_calibrations(path, self.languages + self.excluded)
        replaced = (f"{path} replaces the data's own calibrations.",) if self.calibrations else ()
        return replace(self, notes=self.notes + replaced)._restricted(calibrations, self.excluded)

    def _restricted(self, calibrations: Iterable[Calibration], gone: Iterable[str]) -> Self:
        kept, notes = restrict(calibrations, self.languages, gone)
        return replace(self, calibrations=kept, notes=self.notes + notes)

    def duplicates(self) -> tuple[tuple[str, ...], ...]:
        """The groups of languages that agree in every cell, missing cells included."""
        rows: Iterable[Hashable]
        if isinstance(self.coded, Traits):
            rows = (row.tobytes() for row in self.coded.cells)
        else:
            rows = zip(*self.coded.cells, strict=True)
        groups = defaultdict(list)
        for language, row in zip(self.languages, rows, strict=True):
            groups[row].append(language)
        return tuple(tuple(group) for group in groups.values() if len(group) > 1)
