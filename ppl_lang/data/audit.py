"""What in the data may be a mistake, or may bias a result."""

import numpy as np

from ppl_lang.data.dataset import Dataset
from ppl_lang.data.names import listed
from ppl_lang.data.recode import is_presence_absence
from ppl_lang.data.traits import MISSING, Traits

# In full wordlists about half of the cognate classes belong to one language.
_FEW_SINGLETONS = 0.15
_SPARSE = 0.5
_FEW_WORDS = 0.8


def coverage(data: Dataset) -> dict[str, float]:
    """The share of the meanings, or else of the characters, that is known in each language."""
    if not isinstance(data.coded, Traits):
        known = np.array([list(map(bool, row)) for row in data.coded.cells]).T
    else:
        known = data.coded.cells != MISSING
        if groups := data.coded.by_meaning().values():
            known = np.column_stack([known[:, columns].any(axis=1) for columns in groups])
    return dict(zip(data.languages, known.mean(axis=1).tolist(), strict=True))


def findings(data: Dataset) -> list[str]:
    """A sentence for each doubt."""
    found = [
        f"These languages agree in every cell, and may be duplicates: {listed(group)}."
        for group in data.duplicates()
    ]
    shares = sorted(coverage(data).items(), key=lambda item: item[1])
    if sparse := [f"{name} ({share:.0%})" for name, share in shares if share < _SPARSE]:
        found.append(f"These languages have under half of the data: {listed(sparse, 8)}.")
    if isinstance(data.coded, Traits):
        found += _empty_columns(data.coded) + _zeros_for_missing(data.coded)
    if isinstance(data.coded, Traits) or not is_presence_absence(data.coded):
        found += _lost_singletons(data.traits())
    return found


def _empty_columns(traits: Traits) -> list[str]:
    empty = [traits.labels[at] for at in np.flatnonzero(~(traits.cells == 1).any(axis=0))]
    sentence = (
        f"{len(empty)} column(s) have no 1, as do BEAST's columns for ascertainment: "
        f"{listed(empty)}. The likelihood makes its own correction, and drops them."
    )
    return [sentence] if empty else []


def _zeros_for_missing(traits: Traits) -> list[str]:
    if traits.meanings is not None:
        counts = np.sum([np.zeros(len(traits.languages), int), *traits.wordless().values()], axis=0)
        worst = [f"{traits.languages[i]} ({counts[i]})" for i in np.argsort(-counts) if counts[i]]
        sentence = (
            f"In {counts.sum()} case(s) a language is coded 0 for every class of a meaning: "
            f"{listed(worst)}. If its word is unknown, give --all-zero missing; zeros are right "
            "if it has a loan or a unique word that was left out."
        )
    else:
        known = np.maximum((traits.cells != MISSING).sum(axis=1), 1)
        words = (traits.cells == 1).sum(axis=1) / known
        words /= np.median(words) or 1
        few = [i for i in np.argsort(words) if words[i] < _FEW_WORDS]
        worst = [f"{traits.languages[i]} ({words[i]:.0%})" for i in few]
        sentence = (
            f"These languages have far fewer 1s in their known cells than the median language: "
            f"{listed(worst)}. Meanings that are missing may have been coded all 0, which makes "
            "a language look older or more changed than it is."
        )
    return [sentence] if worst else []


def _lost_singletons(traits: Traits) -> list[str]:
    counts = (traits.cells == 1).sum(axis=0)
    single, attested = np.sum(counts == 1), np.sum(counts > 0)
    sentence = (
        f"Only {single} of {attested} traits are present in a single language, where about half "
        "is usual, so such traits seem to have been left out. Keep min_present at 2 or more, "
        "or the dates will be biased."
    )
    return [sentence] if single < _FEW_SINGLETONS * attested else []
