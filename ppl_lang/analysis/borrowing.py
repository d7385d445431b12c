"""The contacts in a run of the homoplasy model, and what it says of each character."""

from typing import Any

import numpy as np
import xarray as xr

from ppl_lang.analysis.clades import LEAST_LISTED, Clades
from ppl_lang.data import Characters
from ppl_lang.data.names import listed


class ContactDraws:
    """Numbers the distinct contacts, each a pair of rooted clades, from the likeliest down.

    `of[tree, k]` is the number of that draw's contact k, or -1.
    """

    def __init__(self, posterior: xr.Dataset) -> None:
        self._posterior, self._clades = posterior, Clades(posterior, rooted=True)
        trees = len(self._clades.of)
        edges = [posterior[f"contact_edge_{end}"].values.reshape(trees, -1) for end in "ab"]
        a, b = (np.take_along_axis(self._clades.of, each, axis=1) for each in edges)
        active, self._swapped = edges[0] >= 0, a > b
        ends = np.stack([np.minimum(a, b)[active], np.maximum(a, b)[active]], axis=1)
        pairs, numbers = np.unique(ends, axis=0, return_inverse=True)
        # One draw may have two contacts between the same lineages.
        seen = np.unique(np.stack([np.nonzero(active)[0], numbers]), axis=1)
        counts = np.bincount(seen[1], minlength=len(pairs))
        order = np.argsort(-counts, kind="stable")
        self.pairs, self.probabilities = pairs[order], counts[order] / trees
        self.of = np.full(active.shape, -1)
        self.of[active] = np.argsort(order)[numbers]
        self.listed = int(np.sum(self.probabilities > LEAST_LISTED))

    def presence(self) -> np.ndarray:
        """By chain, draw and listed contact."""
        present = (self.of[..., None] == np.arange(self.listed)).any(axis=1)
        return present.reshape(self._clades.chains, self._clades.draws, -1)

    def name(self, contact: int) -> str:
        return " with ".join(listed(self._clades.members(clade)) for clade in self.pairs[contact])

    def loans(self) -> np.ndarray:
        """By listed contact and character, the chance of a loan over that contact."""
        borrowed = self._posterior["borrowed"].values.reshape(*self.of.shape, -1) > 0
        lent = [
            (borrowed & (self.of == k)[..., None]).any(axis=1).mean(axis=0)
            for k in range(self.listed)
        ]
        return np.reshape(lent, (self.listed, borrowed.shape[2]))

    def summaries(self) -> list[dict[str, Any]]:
        strengths = self._posterior["contact_strengths"].values.reshape(*self.of.shape, 3)[..., 1:]
        strengths = np.where(self._swapped[..., None], strengths[..., ::-1], strengths)
        return [
            {
                "a": sorted(self._clades.members(self.pairs[contact, 0])),
                "b": sorted(self._clades.members(self.pairs[contact, 1])),
                "probability": float(self.probabilities[contact]),
                "a_to_b": float(strengths[self.of == contact, 0].mean()),
                "b_to_a": float(strengths[self.of == contact, 1].mean()),
                "loans": float(loans.sum() / self.probabilities[contact]),
            }
            for contact, loans in enumerate(self.loans())
        ]


def character_answers(posterior: xr.Dataset, data: Characters) -> dict[str, Any]:
    """`contacts`, and for each of the `characters` its chances of homoplasy, loan and outlier."""
    count = len(data.labels)
    states = posterior["homoplastic_state"].values.reshape(-1, count)
    outliers = posterior["outlier"].values.mean(axis=(0, 1))
    borrowed = (posterior["borrowed"].values > 0).any(axis=2).mean(axis=(0, 1))
    contacts = ContactDraws(posterior) if "contact_count" in posterior else None
    loans = contacts.loans() if contacts else np.zeros((0, count))

    def answer(index: int) -> dict[str, Any]:
        labels, known = data.states[index], data.homoplastic[index]
        chances = np.bincount(states[:, index] + 1, minlength=len(labels) + 1)[1:] / len(states)
        homoplastic = chances.sum()
        chances[list(known or ())] = homoplastic
        return {
            "name": data.labels[index],
            "type": data.types[index],
            "homoplastic": float(homoplastic),
            "homoplastic_states": {labels[k]: float(chances[k]) for k in _likeliest(chances)},
            "borrowed": float(borrowed[index]),
            "borrowed_over": [
                {"contact": k, "probability": float(loans[k, index])}
                for k in _likeliest(loans[:, index])
            ],
            "outlier": float(outliers[index]),
        }

    return {
        "contacts": contacts.summaries() if contacts else [],
        "characters": [answer(index) for index in range(count)],
    }


def _likeliest(chances: np.ndarray) -> list[int]:
    return [int(k) for k in np.argsort(-chances, kind="stable") if chances[k] > LEAST_LISTED]
