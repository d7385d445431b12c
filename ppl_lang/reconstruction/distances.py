"""Neighbour joining on the two distances that are additive under the model (9.3.2 and 9.3.3).

A pair of languages is compared on the characters that are known in both.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from jaxtyping import Bool

from ppl_lang.data import Characters, InputError
from ppl_lang.reconstruction.evidence import UNKNOWN, Evidence, counted, gather, undeclared
from ppl_lang.reconstruction.neighbour_joining import Pairs, neighbour_joining
from ppl_lang.reconstruction.result import Reconstruction
from ppl_lang.reconstruction.screening import incompatibilities
from ppl_lang.reconstruction.splits import is_inner

# Stands in for a count of 0, whose logarithm is infinite.
_HALF = 0.5


def lexical_distance(characters: Characters) -> Reconstruction:
    """The tree of −log Pr[two languages agree], over lexical and morphological characters."""
    evidence = gather(characters, ["lexical", "morphological"])
    return _joined(evidence, *lexical_distances(evidence))


def phonological_distance(characters: Characters) -> Reconstruction:
    """The tree of sound changes that may recur but are never undone. They need no screening."""
    evidence = gather(characters, ["phonological"])
    return _joined(evidence, *phonological_distances(evidence))


def lexical_distances(evidence: Evidence) -> tuple[Pairs, tuple[str, ...]]:
    """The distance holds only without homoplasy, so characters that declare some are left out."""
    used = [index for index in evidence.groups if not evidence.characters.homoplastic[index]]
    if not used:
        raise InputError(
            "the lexical distance needs characters with no homoplastic state, and every one here "
            "has one; the method 'quartets' can use them"
        )
    cells = evidence.cells[used]
    known = cells != UNKNOWN
    compared = _compared(known, evidence.characters.languages)
    agree = np.array([np.sum((row == cells.T) & (row != UNKNOWN), 1) for row in cells.T])
    notes = (
        *undeclared(evidence),
        *counted(len(evidence.groups) - len(used), "Characters left out for a homoplastic state"),
        *_saturated(agree, "agree in no character"),
    )
    return np.log(compared / np.maximum(agree, _HALF)), notes


def phonological_distances(evidence: Evidence) -> tuple[Pairs, tuple[str, ...]]:
    """log Pr[i unchanged] + log Pr[j unchanged] − 2 log Pr[both unchanged].

    Every state but the ancestral one counts as changed. The ancestral state is `0` if the table
    uses that label, and otherwise the commonest that is not declared homoplastic.
    """
    characters, used = evidence.characters, list(evidence.groups)
    labelled = any(
        characters.states[index][state] == "0" for index in used for state in evidence.groups[index]
    )
    unchanged = np.zeros((len(used), len(characters.languages)), bool)
    guessed = 0
    for row, (index, groups) in zip(unchanged, evidence.groups.items(), strict=True):
        named = {characters.states[index][state]: group for state, group in groups.items()}
        declared = bool(characters.homoplastic[index])
        if "0" in named or (labelled and not declared):
            row[named.get("0", [])] = True
        else:
            row[max(named.values(), key=len, default=[])] = True
            guessed += len(named) > declared
    known = evidence.cells[used] != UNKNOWN
    _compared(known, characters.languages)
    both = _together(unchanged, unchanged)
    one = np.log(np.maximum(_together(unchanged, known), _HALF))
    notes = (
        *counted(
            guessed, "Characters with no state 0, whose commonest state is taken as ancestral"
        ),
        *_saturated(both, "are never both unchanged"),
    )
    return one + one.T - 2 * np.log(np.maximum(both, _HALF)), notes


def _together(
    first: Bool[np.ndarray, "characters languages"],
    second: Bool[np.ndarray, "characters languages"],
) -> Pairs:
    return first.T.astype(float) @ second.astype(float)


def _compared(known: Bool[np.ndarray, "characters languages"], languages: Sequence[str]) -> Pairs:
    compared = _together(known, known)
    if not compared.all():
        gaps = compared == 0
        worst = int(gaps.sum(1).argmax())
        partner = "" if gaps[worst, worst] else f" and {languages[gaps[worst].argmax()]!r}"
        raise InputError(
            f"no character that this distance uses is known in {languages[worst]!r}{partner}; "
            f"exclude {languages[worst]!r}"
        )
    return compared


def _saturated(counts: Pairs, what: str) -> tuple[str, ...]:
    return counted(
        int(np.triu(counts == 0, 1).sum()),
        f"Pairs of languages that {what}, and are given half a character to keep them finite",
    )


def _joined(evidence: Evidence, distances: Pairs, notes: tuple[str, ...]) -> Reconstruction:
    languages = evidence.characters.languages
    # One change in k characters makes an edge at least 1/k long, under either distance.
    lengths = neighbour_joining(distances, least_margin=0.5 / len(evidence.groups))
    inner = dict.fromkeys(split for split in lengths if is_inner(split, len(languages)))
    result = Reconstruction(languages, inner, notes=evidence.notes + notes, lengths=lengths)
    found = incompatibilities(evidence, result.tree)
    return replace(result, conflicts=tuple(each.character for each in found))
