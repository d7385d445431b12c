"""Sets of languages as the bits of an integer, and the tree that a set of splits makes.

A split is written as its side without the first language.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from ppl_lang.data.newick import NewickTree


def members(group: int) -> Iterator[int]:
    """The positions of the set bits, in ascending order."""
    while group:
        lowest = group & -group
        yield lowest.bit_length() - 1
        group ^= lowest


def names(group: int, languages: Sequence[str]) -> tuple[str, ...]:
    return tuple(languages[member] for member in members(group))


def as_split(side: int, count: int) -> int:
    """The split between `side` and the rest of `count` languages."""
    return side ^ ((1 << count) - 1) if side & 1 else side


def is_inner(split: int, count: int) -> bool:
    """Whether each side has two languages or more. Every tree has all the other splits."""
    return 1 < split.bit_count() < count - 1


def compatible(one: int, other: int) -> bool:
    """Whether one tree can have both splits."""
    return one & other in (0, one, other)


def tree_from_splits(
    languages: Sequence[str],
    splits: Iterable[int],
    lengths: Mapping[int, float],
    outgroup: int = 0,
) -> NewickTree:
    """The least resolved tree with these inner splits, hung from the node next to `outgroup`."""
    count = len(languages)
    family = (1 << count) - 1
    sides = [family ^ split if split >> outgroup & 1 else split for split in splits]
    clades = [1 << leaf for leaf in range(count)]
    clades += [*sorted(sides, key=lambda side: (side.bit_count(), side)), family]
    parents = [-1] * len(clades)
    # The largest clade so far that begins with each language.
    largest = list(range(count))
    for node in range(count, len(clades)):
        rest = clades[node]
        while rest:
            child = largest[next(members(rest))]
            parents[child] = node
            rest &= ~clades[child]
        largest[next(members(clades[node]))] = node
    return NewickTree(
        parents,
        [*languages, *[""] * (len(clades) - count)],
        [lengths.get(as_split(clade, count)) for clade in clades],
        [{} for _ in clades],
    )
