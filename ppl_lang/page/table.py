"""A table of text, and how numbers are written in one."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ppl_lang.figures.sheet import number, span


class Marked(str):
    """A cell that deserves attention."""


class Table(NamedTuple):
    """A heading that starts with `#` is that of a column of numbers."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]

    @classmethod
    def of(cls, records: Iterable[dict[str, str]]) -> "Table":
        """Columns with nothing in them are left out."""
        records = list(records)
        headings = [key for key in (records or [{}])[0] if any(each[key] for each in records)]
        return cls(headings, [[each[key] for key in headings] for each in records])

    def __bool__(self) -> bool:
        return bool(self.rows)


def marked(text: str, notable: bool) -> str:
    return Marked(text) if notable else text


def counted(count: int, noun: str) -> str:
    return f"{f'{count:,}' if count else 'no'} {noun}{'s' * (count != 1)}"


def percent(chance: float) -> str:
    return f"{chance:.0%}"


def estimate(middle: float, low: float, high: float) -> str:
    return number(middle) + f" ({span(low, high)})" * bool(low < high)
