"""The choices that turn words into characters."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

Synonyms = Literal["all", "first", "missing"]
Treatment = Literal["keep", "unique", "missing"]
Unjudged = Literal["missing", "unique", "cognacy"]

EFFECTS = {
    "all": "every class counts as present",
    "first": "only the first word counts",
    "keep": "they keep their class",
    "unique": "each gets a class of its own",
    "missing": "they are left out",
    "cognacy": "each takes the cognate set that its Cognacy names, or else a class of its own",
}


@dataclass(frozen=True)
class Coding:
    """A word that is `missing` is left out, and a meaning that is left with no word is unknown.

    `cognates` names the column of cognate classes, where it is not the usual one.
    """

    synonyms: Synonyms = "all"
    loans: Treatment = "unique"
    uncertain: Treatment = "keep"
    unjudged: Unjudged = "missing"
    cognates: str | None = None

    def among[Word](self, synonyms: Sequence[Word]) -> Sequence[Word]:
        """Which of a language's words for one meaning count."""
        if self.synonyms == "all" or len(synonyms) < 2:
            return synonyms
        return synonyms[:1] if self.synonyms == "first" else synonyms[:0]

    def note(self, choice: str, what: str, count: int) -> list[str]:
        """A sentence on what one choice did, if it did anything or was asked for."""
        value = getattr(self, choice)
        if not count:
            return [f"There are no {what}, so --{choice} {value} changes nothing."] * (
                value != getattr(Coding, choice)
            )
        return [f"{what.capitalize()}: {count}; {EFFECTS[value]} (--{choice} {value})."]
