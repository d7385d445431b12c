"""Plates whose entries have names."""

from collections.abc import Sequence
from typing import Any

import numpyro

from ppl_lang.data import Characters, InputError, Traits

CHARACTER_PLATE, CONTACT_PLATE, MEANING_PLATE = "character", "contact", "meaning"


class LabelledPlate(numpyro.plate):
    """Its sites are reported, and can be fixed, by these labels: `change_rate[lexical]`."""

    def __init__(self, name: str, labels: Sequence[str]) -> None:
        self.labels = tuple(labels)
        super().__init__(name, len(labels))

    def process_message(self, msg: dict[str, Any]) -> None:
        msg.setdefault("labels", {})[self.name] = self.labels
        super().process_message(msg)


def meaning_plate(data: Traits) -> LabelledPlate:
    """One value for each meaning. `data.meaning_numbers` gives each trait's."""
    if data.meanings is None:
        raise InputError("This model needs meanings, and no labels or charsets say what they are.")
    return LabelledPlate(MEANING_PLATE, list(data.by_meaning()))


def character_plate(data: Traits | Characters) -> LabelledPlate:
    """One value for each trait or multistate character."""
    return LabelledPlate(CHARACTER_PLATE, data.labels)
