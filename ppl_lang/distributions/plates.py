"""Plates whose entries have names."""

from collections.abc import Sequence
from typing import Any

import numpyro

CHARACTER_PLATE, CONTACT_PLATE = "character", "contact"


class LabelledPlate(numpyro.plate):
    """Its sites are reported, and can be fixed, by these labels: `change_rate[lexical]`."""

    def __init__(self, name: str, labels: Sequence[str]) -> None:
        self.labels = tuple(labels)
        super().__init__(name, len(labels))

    def process_message(self, msg: dict[str, Any]) -> None:
        msg.setdefault("labels", {})[self.name] = self.labels
        super().process_message(msg)
