"""Trees from characters with two states: Algorithm 1, and screened sound changes (3.2.2)."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from ppl_lang.data import Characters
from ppl_lang.reconstruction.compatible_splits import best_supported
from ppl_lang.reconstruction.evidence import Evidence, counted, gather, undeclared
from ppl_lang.reconstruction.result import Reconstruction
from ppl_lang.reconstruction.splits import as_split, is_inner


def bipartitions(characters: Characters) -> Reconstruction:
    """The tree of the characters that show two states, neither homoplastic, and nothing else.

    Each is an edge of the true tree. Where they conflict, the splits of the most characters win.
    """
    return tree_of_bipartitions(gather(characters))


def phonological_splits(characters: Characters) -> Reconstruction:
    """`bipartitions` on the phonological characters, taken as screened for parallel changes."""
    return tree_of_bipartitions(gather(characters, ["phonological"]))


def tree_of_bipartitions(evidence: Evidence) -> Reconstruction:
    observed, notes = observed_splits(evidence)
    kept, exact = best_supported({split: len(found) for split, found in observed.items()})
    if not exact:
        notes += ("Too many splits conflict for an exact search; the heaviest were taken first.",)
    return Reconstruction(
        evidence.characters.languages,
        {split: len(observed[split]) for split in kept},
        labels_of(evidence, observed, observed.keys() - kept),
        notes,
    )


def observed_splits(evidence: Evidence) -> tuple[dict[int, list[int]], tuple[str, ...]]:
    """The characters behind each inner split, and the notes on reading them."""
    count = len(evidence.characters.languages)
    observed = defaultdict(list)
    for index, groups in evidence.groups.items():
        if len(groups) == 2 and sum(map(len, groups.values())) == count:
            side = sum(1 << language for language in groups[min(groups)])
            if is_inner(side, count):
                observed[as_split(side, count)].append(index)
    unused = counted(
        len(evidence.groups) - sum(map(len, observed.values())),
        "Characters left out for not parting all the languages into two groups of two or more, "
        "by states that arise once",
    )
    return dict(observed), evidence.notes + undeclared(evidence) + unused


def labels_of(
    evidence: Evidence, observed: Mapping[int, list[int]], splits: Iterable[int]
) -> tuple[str, ...]:
    """The characters behind these splits, in the order of the data."""
    indices = sorted(index for split in splits for index in observed[split])
    return tuple(evidence.characters.labels[index] for index in indices)
