"""Clades from a tree that is given beforehand."""

import difflib
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ppl_lang.data.calibrations import Calibration
from ppl_lang.data.errors import InputError, located
from ppl_lang.data.names import listed, spelling
from ppl_lang.data.newick import leaves, read_tree


def read_backbone(
    path: str | Path, languages: Sequence[str], excluded: Sequence[str], whole: bool
) -> tuple[list[Calibration], list[str]]:
    """The tree's clades, and notes. A `whole` tree must fix the topology of the languages.

    `FILE#3` is the third tree of a NEXUS file. Lengths are not used.
    """
    numbered = None if Path(path).exists() else re.fullmatch(r"(.+)#(\d+)", str(path))
    tree = read_tree(numbered[1], int(numbered[2])) if numbered else read_tree(path)
    known = {spelling(name): name for name in languages}
    tips = {spelling(tree.labels[leaf]): leaf for leaf in leaves(tree)}
    free = tuple(name for key, name in known.items() if key not in tips)
    expected = {*known, *map(spelling, excluded)}
    strangers = [tree.labels[leaf] for key, leaf in tips.items() if key not in expected]

    parts: dict[int, list[tuple[str, ...]]] = defaultdict(list)
    for key in known.keys() & tips.keys():
        parts[tips[key]].append((known[key],))
    clades: list[Calibration] = []
    what = "topology" if whole else "backbone"
    with located(path):
        _check_names(strangers, free, whole)
        for node, parent in enumerate(tree.parents):
            below = parts.pop(node, [])
            taxa = sum(below, ())
            if whole and len(below) > 2:
                raise InputError(
                    f"the ancestor of {listed(taxa)} has {len(below)} children, but a topology "
                    "must be rooted and binary; give it as --backbone to leave such nodes open"
                )
            if len(below) > 1 and len(taxa) < len(languages) - len(free):
                label = tree.labels[node] if re.search(r"[^\W\d]", tree.labels[node]) else ""
                clades.append(Calibration(label or f"{what} {len(clades) + 1}", taxa, free=free))
            if taxa:
                parts[parent].append(taxa)
        if len(languages) - len(free) < 3:
            raise InputError("the tree holds fewer than three of the data's languages")
    notes = [f"The {what} in {path} fixes {len(clades)} clade(s); its lengths are not used."]
    if strangers:
        notes.append(f"These of its tips are not in the data, and are pruned: {listed(strangers)}.")
    if free:
        notes.append(f"These languages are not in it, so they may fall anywhere: {listed(free)}.")
    return clades, notes


def _check_names(strangers: Sequence[str], absent: Sequence[str], whole: bool) -> None:
    """A tip that is not in the data may be a language of the data, misspelt."""
    folded = {spelling(name).casefold(): name for name in strangers}
    for name in absent:
        if near := difflib.get_close_matches(spelling(name).casefold(), folded, 1, 0.8):
            raise InputError(
                f"the tree has {folded[near[0]]!r}, which is not in the data, and lacks {name!r}; "
                "spell them alike or, if they differ, take that tip out"
            )
    if whole and absent:
        raise InputError(
            f"the tree lacks {listed(absent)}; give it as --backbone to let them fall anywhere"
        )
