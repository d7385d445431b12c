"""What is known of the tree beforehand: clades, and bounds on ages."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf

from ppl_lang.data.errors import InputError
from ppl_lang.data.names import listed, numbered

_UNBOUNDED = {"min": 0.0, "max": inf, "originate_min": 0.0, "originate_max": inf}


@dataclass(frozen=True)
class Calibration:
    """`taxa` form a clade. Ages are years before the present, and `min == max` fixes one.

    `min` and `max` bound the common ancestor, which for one taxon is the language itself, and
    `originate_min` and `originate_max` bound that node's parent. The defaults state nothing.
    """

    name: str
    taxa: tuple[str, ...]
    min: float = 0.0
    max: float = inf
    originate_min: float = 0.0
    originate_max: float = inf

    def __post_init__(self) -> None:
        if not self.taxa:
            raise InputError(f"calibration {self.name!r} names no language")
        for low, high in (self.min, self.max), (self.originate_min, self.originate_max):
            if not (0 <= low < inf and high >= 0):
                raise InputError(
                    f"calibration {self.name!r} has the range {low:g} to {high:g}; ages are years "
                    "before the present, never negative, and a minimum is finite"
                )
            if low > high:
                raise InputError(
                    f"calibration {self.name!r} has its minimum age {low:g} above its maximum "
                    f"{high:g}; ages are years before the present"
                )


def parse_age(text: str, default: float) -> float:
    """A number of years, with a decimal point or comma. No text gives the default."""
    if not text:
        return default
    if re.fullmatch(r"[1-9]\d?[.,]\d{3}", text):
        whole = re.sub("[.,]", "", text)
        raise InputError(
            f"the age {text!r} is ambiguous; write {whole} or {text.replace(',', '.')}0"
        )
    grouped = re.fullmatch(r"[1-9]\d?([\s.,'])\d{3}(?!\1)([.,]\d+)?", text)
    try:
        return float((text.replace(grouped[1], "") if grouped else text).replace(",", "."))
    except ValueError:
        raise InputError(f"the age {text!r} is not a plain number of years") from None


def uniquely_named(calibrations: Sequence[Calibration]) -> tuple[Calibration, ...]:
    names = numbered(calibration.name for calibration in calibrations)
    return tuple(replace(c, name=name) for c, name in zip(calibrations, names, strict=True))


def restrict(
    calibrations: Iterable[Calibration], languages: Iterable[str], excluded: Iterable[str] = ()
) -> tuple[tuple[Calibration, ...], tuple[str, ...]]:
    """What is still certain on the tree of `languages` alone, and notes on what is not.

    Pass every language that was left out as `excluded`: even one that no calibration names may
    have been a clade's sister.
    """
    calibrations, kept = tuple(calibrations), set(languages)
    clades = [set(calibration.taxa) for calibration in calibrations]
    gone = set(excluded).union(*clades) - kept
    if not gone:
        return calibrations, ()
    restricted, notes = [], []
    for old, members in zip(calibrations, clades, strict=True):
        taxa = tuple(name for name in old.taxa if name in kept)
        lost = {
            bound: _UNBOUNDED[bound]
            for bound in _doubtful_bounds(members, clades, kept, gone)
            if getattr(old, bound) != _UNBOUNDED[bound]
        }
        changes = []
        if members & gone:
            changes.append(f"loses {listed(name for name in old.taxa if name in gone)}")
        if lost:
            bounds = " and ".join(f"{bound} = {getattr(old, bound):g}" for bound in lost)
            changes.append(f"drops {bounds}, which may not hold without the excluded languages")
        new = replace(old, taxa=taxa, **lost) if taxa else None  # type: ignore[arg-type]
        if new is None or (changes and len(taxa) == 1 and new == Calibration(old.name, taxa)):
            notes.append(
                f"Calibration {old.name!r} is dropped: the exclusions leave nothing of it."
            )
            continue
        restricted.append(new)
        if changes:
            notes.append(f"Calibration {old.name!r} {' and '.join(changes)}.")
    return tuple(restricted), tuple(notes)


def _doubtful_bounds(
    members: set[str], clades: Sequence[set[str]], kept: set[str], gone: set[str]
) -> list[str]:
    """The bounds on a clade that pruning `gone` from the tree could falsify.

    A node vanishes when one of its two sides is pruned whole. The clade's ancestor is then a
    younger node, or its parent an older one. No such side holds a language that shares a
    smaller or separate clade with one that stays.
    """
    loose = gone.difference(*(other for other in clades if other & kept and not members <= other))
    bounds = []
    if len(members & kept) == 1 and members & gone:
        bounds += ["min", "max"]
    elif members & loose:
        bounds += ["min"]
    if kept <= members:
        bounds += ["originate_min", "originate_max"]
    return bounds
