"""What is known of the tree beforehand: clades, and bounds and densities on ages."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any, NamedTuple, Self

from ppl_lang.data.ages import parse_density
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.names import listed, numbered

_OWN: dict[str, Any] = {"min": 0.0, "max": inf, "density": ""}
_UNSTATED = _OWN | {f"originate_{field}": value for field, value in _OWN.items()}
# An age of fewer years than this is more likely to be in millennia, or a logarithm.
_FEW_YEARS = 15


class Dating(NamedTuple):
    """What a calibration states of one node's age."""

    on_parent: bool
    min: float
    max: float
    density: str

    def __str__(self) -> str:
        if self.min == self.max:
            bounds = f"{self.min:g}"
        elif self.max < inf:
            bounds = f"{self.min:g} to {self.max:g}"
        else:
            bounds = f"{self.min:g} or more" if self.min else ""
        return ", ".join(filter(None, [self.density, bounds]))


@dataclass(frozen=True)
class Calibration:
    """`taxa` form a clade. Ages are years before the present, and `min == max` fixes one.

    `min`, `max` and `density` date the common ancestor, which for one taxon is the language
    itself, and the `originate` fields date that node's parent. The defaults state nothing. A
    density is text, such as `normal(3450, 125)`. A clade of a backbone has no ages, and the
    languages in `free` may fall inside it or outside. One of the taxa may be the `ancestor` itself.
    """

    name: str
    taxa: tuple[str, ...]
    min: float = 0.0
    max: float = inf
    originate_min: float = 0.0
    originate_max: float = inf
    density: str = ""
    originate_density: str = ""
    free: tuple[str, ...] = ()
    ancestor: str = ""

    def __post_init__(self) -> None:
        if not self.taxa:
            raise InputError(f"calibration {self.name!r} names no language")
        for _, low, high, density in self.datings:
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
            with located(f"calibration {self.name!r}"):
                if density and parse_density(density).bounds:
                    raise InputError(f"give {density} as min and max")
                if self.free:
                    raise InputError("a clade with free languages cannot be dated")

    @property
    def datings(self) -> list[Dating]:
        """Those of the node and of its parent that state something."""
        both = [
            Dating(False, self.min, self.max, self.density),
            Dating(True, self.originate_min, self.originate_max, self.originate_density),
        ]
        return [each for each in both if each[1:] != tuple(_OWN.values())]

    @property
    def testable(self) -> list[Dating]:
        """The datings, but for one that says only that a language is alive."""
        return [each for each in self.datings if each.max > 0]

    def undated(self) -> Self:
        return replace(self, **_UNSTATED)

    def dated(self, on_parent: bool, low: float = 0, high: float = inf, density: str = "") -> Self:
        """With these bounds and this density too. `uniform` and `fixed` become bounds."""
        stated: list[dict[str, Any]] = [{"min": low, "max": high}]
        if density:
            parsed = parse_density(density)
            bounds = dict(zip(("min", "max"), parsed.bounds or (), strict=False))
            stated.append(bounds or {"density": str(parsed)})
        changes: dict[str, Any] = {}
        for field, value in (item for each in stated for item in each.items()):
            field = f"originate_{field}" if on_parent else field
            if value != _UNSTATED[field]:
                if changes.get(field, getattr(self, field)) not in (_UNSTATED[field], value):
                    raise InputError(f"calibration {self.name!r} is given its {field} twice")
                changes[field] = value
        return replace(self, **changes)


def uniquely_named(calibrations: Sequence[Calibration]) -> tuple[Calibration, ...]:
    names = numbered(calibration.name for calibration in calibrations)
    return tuple(replace(c, name=name) for c, name in zip(calibrations, names, strict=True))


def doubtful_units(calibrations: Iterable[Calibration]) -> tuple[str, ...]:
    """A note on ages that are too small to have been meant as years."""

    def is_tiny(dating: Dating) -> bool:
        mean = parse_density(dating.density).parameters.get("mean", inf) if dating.density else inf
        return 0 < min(dating.max, mean) < _FEW_YEARS

    if tiny := [each.name for each in calibrations if any(map(is_tiny, each.datings))]:
        return (
            f"These calibrations have a maximum or a mean under {_FEW_YEARS} years: "
            f"{listed(tiny)}. Ages are read as years, never as millennia or logarithms.",
        )
    return ()


def restrict(
    calibrations: Iterable[Calibration], languages: Iterable[str], excluded: Iterable[str] = ()
) -> tuple[tuple[Calibration, ...], tuple[str, ...]]:
    """The calibrations of the tree of `languages` alone, and notes on what changes or may be false.

    Pass every language that was left out as `excluded`: even one that no calibration names may
    have been a clade's sister.
    """
    calibrations, kept = tuple(calibrations), set(languages)
    gone = set(excluded).union(*(each.taxa for each in calibrations)) - kept
    if not gone:
        return calibrations, ()
    # Only a clade that holds languages of both kinds ties an excluded one to a place.
    ties = [set(each.taxa) for each in calibrations if not each.free]
    ties = [clade for clade in ties if clade & kept and clade & gone]
    restricted, notes, bereft, dropped = [], [], [], []
    for old in calibrations:
        members = set(old.taxa)
        taxa = tuple(name for name in old.taxa if name in kept)
        loose = gone.difference(*(clade for clade in ties if not members <= clade))
        lost = {
            field: _UNSTATED[field]
            for field in _doubtful_bounds(members, kept, loose)
            if getattr(old, field) != _UNSTATED[field]
        }
        changes = []
        if members & gone:
            changes.append(f"loses {listed(name for name in old.taxa if name in gone)}")
        if lost:
            bounds = " and ".join(f"{x} = {getattr(old, x)}".removesuffix(".0") for x in lost)
            changes.append(f"drops {bounds}, which may not hold without the excluded languages")
        free = tuple(name for name in old.free if name in kept)
        new = replace(old, taxa=taxa, free=free, **lost) if taxa else None
        if new is None or (changes and len(taxa) == 1 and not new.datings):
            dropped.append(repr(old.name))
            continue
        restricted.append(new)
        if changes:
            notes.append(f"Calibration {old.name!r} {' and '.join(changes)}.")
        sisters = (loose - members).intersection(*(clade for clade in ties if members < clade))
        if sisters and (new.originate_max < inf or new.originate_density):
            bereft.append((new.name, sisters))
    if dropped:
        notes.append(
            f"These calibrations are dropped, as the exclusions leave nothing of them: "
            f"{listed(dropped)}."
        )
    if bereft:
        names, suspects = zip(*bereft, strict=True)
        notes.append(
            f"The dates on the parents of {listed(map(repr, names), 20)} stand as stated. If an "
            f"excluded language ({listed(sorted(set().union(*suspects)))}) was such a clade's "
            "sister, its parent is now an older node, and the date may be too young."
        )
    return tuple(restricted), tuple(notes)


def _doubtful_bounds(members: set[str], kept: set[str], loose: set[str]) -> list[str]:
    """The fields of a clade's calibration to drop when only `kept` languages stay.

    A node vanishes when one of its two sides is pruned whole, and the clade's ancestor is then a
    younger node. Only `loose` languages can form such a side: the excluded ones that share no
    smaller or separate clade with one that stays. The clade's parent can vanish in the same way,
    but its date stands, as in TraitLab, for as long as the clade has a parent at all.
    """
    fields = []
    if len(members & kept) == 1 and not members <= kept:
        fields += list(_OWN)
    elif members & loose:
        fields += ["min", "density"]
    if kept <= members:
        fields += [f"originate_{field}" for field in _OWN]
    return fields
