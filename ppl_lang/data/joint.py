"""Cognates and structural characters of the same languages."""

from dataclasses import dataclass

from ppl_lang.data.characters import Characters
from ppl_lang.data.traits import Traits


@dataclass(frozen=True, eq=False)
class Joint:
    traits: Traits
    characters: Characters

    @property
    def languages(self) -> tuple[str, ...]:
        return self.traits.languages

    @property
    def labels(self) -> tuple[str, ...]:
        return self.traits.labels + self.characters.labels

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.languages), len(self.labels)
