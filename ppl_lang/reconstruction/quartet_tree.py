"""Algorithm 2: the tree of the quartets AB|CD that pairs of states give (3.2.1)."""

from collections import Counter
from collections.abc import Sequence

from ppl_lang.data import Characters
from ppl_lang.reconstruction.cherries import join_cherries
from ppl_lang.reconstruction.evidence import counted, gather, undeclared
from ppl_lang.reconstruction.parsimony import rearrange
from ppl_lang.reconstruction.proof import proved_splits
from ppl_lang.reconstruction.result import Reconstruction
from ppl_lang.reconstruction.screening import root_paths, span
from ppl_lang.reconstruction.splits import is_inner, tree_from_splits
from ppl_lang.reconstruction.unrooted import edge_splits


def quartets(characters: Characters) -> Reconstruction:
    """Search for the tree with the fewest extra changes, and keep the splits that are proved.

    The proof uses only quartets of the data. So where they evolved on a tree and their
    homoplastic states are declared, no split is false, however few the characters are and
    whatever the search finds. Where they conflict, the proof uses the states that fit, and
    splits that an equally good neighbouring tree lacks are dropped too.
    """
    evidence, languages = gather(characters), characters.languages
    count = len(languages)
    shared = {index: list(evidence.shared(index).values()) for index in evidence.groups}
    used = [index for index in shared if len(shared[index]) > 1]
    groups = [shared[index] for index in used]
    neighbours = join_cherries(groups, count)
    ties = rearrange(neighbours, groups, count)
    splits = {split for split in edge_splits(neighbours) if is_inner(split, count)}
    paths = root_paths(tree_from_splits(languages, splits, {}), languages)
    fitting = [_fitting(its_groups, paths) for its_groups in groups]
    proved = proved_splits(neighbours, fitting, count)
    conflicts = tuple(
        characters.labels[index]
        for position, index in enumerate(used)
        if len(fitting[position]) < len(groups[position]) or position in ties.characters
    )
    unused = counted(
        len(shared) - len(used),
        "Characters that give no quartet, for want of two shared states that arise once",
    )
    notes = evidence.notes + undeclared(evidence) + unused
    support = {split: proved[split] for split in proved if split not in ties.splits}
    if used and len(support) < len(splits):
        uses = Counter(language for each in groups for group in each for language in group)
        sparsest = min(range(count), key=uses.__getitem__)
        notes += (
            "One language of uncertain place leaves every edge that it might cross unresolved. "
            f"The least attested is {languages[sparsest]}, in the quartets of {uses[sparsest]} "
            f"of {len(used)} characters.",
        )
    return Reconstruction(languages, support, conflicts, notes)


def _fitting(groups: Sequence[list[int]], paths: Sequence[int]) -> list[list[int]]:
    """The groups, largest first, whose spans keep clear of those already taken."""
    kept, taken = [], 0
    for group in sorted(groups, key=len, reverse=True):
        if not (edges := span(group, paths)) & taken:
            kept.append(group)
            taken |= edges
    return kept
