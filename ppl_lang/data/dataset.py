"""The one type that every reader gives."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from ppl_lang.data.backbone import read_backbone
from ppl_lang.data.calibration_table import read_calibrations
from ppl_lang.data.calibrations import Calibration, restrict, uniquely_named
from ppl_lang.data.characters import Characters
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.names import listed
from ppl_lang.data.recode import to_characters, to_traits
from ppl_lang.data.selection import Groups, pick
from ppl_lang.data.traits import Traits


@dataclass(frozen=True, eq=False)
class Dataset:
    """Data in the coding of their file, which a model takes as `traits()` or `characters()`.

    `notes` are sentences on what was recoded or dropped. `excluded` are the languages left out.
    With `keeps_dates` the calibrations date single languages, and stay beside a table's.
    `groups` are the branches that the file names, by which languages can be selected.
    """

    coded: Traits | Characters
    calibrations: tuple[Calibration, ...] = ()
    notes: tuple[str, ...] = ()
    source: str = "the data"
    excluded: tuple[str, ...] = ()
    keeps_dates: bool = False
    groups: Groups = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"<Dataset of {self.coded!r}, calibrations: {len(self.calibrations)}>"

    def _repr_html_(self) -> str:
        from ppl_lang.display import data_html

        return data_html(self)

    @property
    def languages(self) -> tuple[str, ...]:
        return self.coded.languages

    def traits(self) -> Traits:
        with located(self.source):
            return self.coded if isinstance(self.coded, Traits) else to_traits(self.coded)

    def characters(self) -> Characters:
        return self.coded if isinstance(self.coded, Characters) else to_characters(self.coded)

    @property
    def meanings(self) -> tuple[str, ...]:
        """The meaning of each column of `coded`, which is its label where the file names none."""
        return (isinstance(self.coded, Traits) and self.coded.meanings) or self.coded.labels

    def noting(self, *notes: str) -> Self:
        return replace(self, notes=self.notes + notes)

    def without(self, names: Iterable[str], only: Iterable[str] = ()) -> Self:
        """Leave these languages out and, if `only` names any, all that it does not name."""
        with located(self.source):
            keep = _kept(self.languages, "language", only, names, self.groups)
        gone = tuple(compress(self.languages, ~keep))
        if not gone:
            return self
        coded = self.coded.select(np.flatnonzero(keep).tolist())
        rest = replace(self, coded=coded, excluded=self.excluded + gone)
        note = f"The selection keeps {keep.sum()} of {len(keep)} languages."
        note += " Counts before this are of them all." * bool(self.notes)
        return rest.noting(note)._restricted(self.calibrations, gone)

    def without_characters(
        self, labels: Iterable[str] = (), meanings: Iterable[str] = (), only: Iterable[str] = ()
    ) -> Self:
        """Leave out columns by label, whole meanings, and all meanings but those in `only`."""
        with located(self.source):
            keep = _kept(self.coded.labels, "character", (), labels)
            names = list(dict.fromkeys(self.meanings))
            stay = set(compress(names, _kept(names, "meaning", only, meanings)))
            keep &= [meaning in stay for meaning in self.meanings]
            if not keep.any():
                raise InputError("every character is excluded")
        if keep.all():
            return self
        note = f"The selection leaves out {np.sum(~keep)} of {len(keep)} characters."
        return replace(self, coded=self.coded.columns(keep)).noting(note)

    def with_wordless_missing(self) -> Self:
        """Take a meaning that a language has coded all 0 as unknown there."""
        if not isinstance(self.coded, Traits):
            return self
        if self.coded.meanings is None:
            raise InputError(f"{self.source}: no labels or charsets say what the meanings are")
        count = sum(languages.sum() for languages in self.coded.wordless().values())
        note = f"Meanings coded all 0 in a language: {count}; they are read as missing."
        return replace(self, coded=self.coded.wordless_as_missing()).noting(note)

    def with_calibrations(self, path: str | Path) -> Self:
        """A table's calibrations in place of the file's own. It may name excluded languages."""
        given = read_calibrations(path, self.languages + self.excluded)
        redated = {c.taxa for c in given if any(not each.on_parent for each in c.datings)}
        staying = [c for c in self.calibrations if self.keeps_dates and c.taxa not in redated]
        notes = [f"{path} replaces the data's own calibrations."] if self.calibrations else []
        if staying:
            notes = [f"{len(staying)} languages that {path} does not date keep their own dates."]
        notes += [] if given else [f"{path} holds no calibration."]
        return self.noting(*notes)._restricted(uniquely_named([*given, *staying]), self.excluded)

    def without_calibrations(self, names: Iterable[str] = (), ages: Iterable[str] = ()) -> Self:
        """Drop the calibrations in `names`, and keep only the clades of those in `ages`."""
        known = [each.name for each in self.calibrations]
        dropped, undated = pick(names, known, "calibration"), pick(ages, known, "calibration")
        kept, notes = [], []
        for position, each in enumerate(self.calibrations):
            if position in undated - dropped:
                # An ancient language stays ancient, at an unknown age.
                ancient = not each.taxa[1:] and not all(x.on_parent for x in each.testable)
                each = replace(each.undated(), min=float(ancient))
            kept += [] if position in dropped else [each]
        for what, positions in ("are dropped", dropped), ("lose their ages", undated - dropped):
            if positions:
                chosen = listed((known[position] for position in sorted(positions)), 12)
                notes.append(f"These calibrations {what}: {chosen}.")
        return replace(self, calibrations=tuple(kept)).noting(*notes)

    def with_backbone(self, path: str | Path, whole: bool = False) -> Self:
        """With the clades of this tree too. A `whole` tree fixes the topology."""
        clades, notes = read_backbone(path, self.languages, self.excluded, whole)
        calibrations = uniquely_named([*self.calibrations, *clades])
        return replace(self, calibrations=calibrations).noting(*notes)

    def _restricted(self, calibrations: Iterable[Calibration], gone: Iterable[str]) -> Self:
        kept, notes = restrict(calibrations, self.languages, gone)
        return replace(self, calibrations=kept).noting(*notes)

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


def _kept(
    names: Sequence[str],
    what: str,
    only: Iterable[str],
    unwanted: Iterable[str],
    groups: Groups | None = None,
) -> NDArray[np.bool_]:
    only = [only] if isinstance(only, str) else list(only)
    wanted = pick(only, names, what, groups) if only else set(range(len(names)))
    positions = wanted - pick(unwanted, names, what, groups)
    if not positions:
        raise InputError(f"every {what} is excluded")
    return np.isin(np.arange(len(names)), list(positions))
