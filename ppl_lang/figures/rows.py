"""A figure of rows, each with a name, some ranges on a scale of its own, and a note."""

from collections.abc import Sequence
from math import inf
from typing import NamedTuple

from matplotlib.artist import Artist
from matplotlib.figure import Figure

from ppl_lang.figures.sheet import FAINT, GREY, PALE_ORANGE, SMALL, WIDTH, Sheet, fitted, number

ROWS_ON_A_PAGE = 34
_ROW, _TOP = 17.0, 28.0
_NAMES, _SCALE_ENDS, _NOTES = 140.0, 34.0, 104.0


class Range(NamedTuple):
    low: float
    middle: float
    high: float
    colour: str


class AgeRow(NamedTuple):
    name: str
    stated: tuple[float, float] | None
    ranges: list[Range]
    note: str
    note_colour: str


def some[T](everything: list[T], rows: range | None) -> list[T]:
    return everything if rows is None else everything[rows.start : rows.stop]


def age_rows(rows: Sequence[AgeRow], key: Sequence[tuple[Artist, str]], heading: str) -> Figure:
    """Older is to the left, as in the tree."""
    sheet = Sheet(_TOP + _ROW * len(rows) + 2)
    sheet.key(key)
    sheet.text(WIDTH - 2, _TOP - 7, heading, SMALL, color=GREY, ha="right")
    left, right = _NAMES + _SCALE_ENDS, WIDTH - _NOTES - _SCALE_ENDS
    axes = sheet.axes(0, _TOP, WIDTH, _ROW * len(rows))
    axes.set(xlim=(0, WIDTH), ylim=(len(rows) - 0.5, -0.5))
    axes.set_axis_off()
    axes.hlines([place - 0.5 for place in range(len(rows))], 0, WIDTH, FAINT, linewidth=0.5)
    for place, row in enumerate(rows):
        y = _TOP + _ROW * (place + 0.5)
        ends = [x for each in row.ranges for x in (each.low, each.high)]
        ends += [x for x in row.stated or () if 0 < x < inf]
        young, old = min(ends), max(ends)
        young, old = (young - 1, old + 1) if old - young < 1 else (young, old)

        def across(*ages: float, young: float = young, old: float = old) -> list[float]:
            shares = ((old - min(max(age, young), old)) / (old - young) for age in ages)
            return [left + (right - left) * share for share in shares]

        sheet.text(2, y, fitted(row.name, _NAMES - 4))
        sheet.text(left - 4, y, number(old, 1 + (old < 10)), SMALL, color=GREY, ha="right")
        sheet.text(right + 4, y, number(max(young, 0), 1 + (young < 10)), SMALL, color=GREY)
        sheet.text(WIDTH - 2, y, fitted(row.note, _NOTES), ha="right", color=row.note_colour)
        if row.stated:
            high, low = across(*row.stated)
            axes.plot(
                [low - 1, high + 1], [place] * 2, color=PALE_ORANGE, lw=13, solid_capstyle="butt"
            )
        for rank, each in enumerate(row.ranges):
            level = place + 0.34 * (rank - (len(row.ranges) - 1) / 2)
            style = {"color": each.colour, "lw": 1.3, "marker": "o", "ms": 3, "markevery": [1]}
            axes.plot(across(*each[:3]), [level] * 3, **style)  # type: ignore[arg-type]
    return sheet.figure
