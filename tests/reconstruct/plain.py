"""Slow, plainly right routines. Languages are numbers; a tree is the set of its inner splits."""

from functools import cache
from itertools import combinations, product

from ppl_lang.data import Character, Characters
from ppl_lang.data.newick import parse_newick


def table(rows, kind="lexical", homoplastic=()):
    """Characters from rows such as "001?", in which a cell may be "0/1" if the row is a list."""
    return Characters.build(
        [str(language) for language in range(len(rows[0]))],
        (
            Character(f"c{index}", kind, [cell_states(cell) for cell in row], homoplastic)
            for index, row in enumerate(rows)
        ),
    )


def cell_states(cell):
    return () if cell == "?" else tuple(str(cell).split("/"))


def row_of(split, count):
    return [int(language in split) for language in range(count)]


def splits_of(clades, count):
    family = frozenset(range(count))
    sides = {family - clade if 0 in clade else frozenset(clade) for clade in clades}
    return frozenset(side for side in sides if 1 < len(side) < count - 1)


def named_clades(tree):
    below = [set() for _ in tree.parents]
    for node, parent in enumerate(tree.parents):
        below[node] = below[node] or {tree.labels[node]}
        below[parent] |= below[node]
    return [frozenset(clade) for clade in below]


def found(result, tree=None):
    """The splits in a result's Newick, or those of another tree of its languages."""
    clades = named_clades(tree or parse_newick(result.newick))
    numbered = [frozenset(map(result.languages.index, clade)) for clade in clades]
    return splits_of(numbered, len(result.languages))


def newick_of(splits, count):
    def write(clade):
        inside = [split for split in splits if split < clade]
        largest = [split for split in inside if not any(split < other for other in inside)]
        return f"({','.join([*map(write, largest), *map(str, clade.difference(*largest))])})"

    return write(frozenset(range(count))) + ";"


def grafted(clades, moved, target):
    """The clades of a rooted tree once `moved` has been put on the edge above `target`."""
    rest = {clade - moved for clade in clades if not clade <= moved}
    widened = {clade | moved if target <= clade else clade for clade in rest}
    return widened | {clade for clade in clades if clade <= moved} | {target, moved}


def random_clades(rng, count):
    first, *others = (frozenset([language]) for language in rng.sample(range(count), count))
    clades = {first}
    for leaf in others:
        clades = grafted(clades, leaf, rng.choice(sorted(clades, key=sorted)))
    return clades


@cache
def all_trees(count):
    trees = [{frozenset([1])}]
    for language in range(2, count):
        trees = [grafted(tree, frozenset([language]), clade) for tree in trees for clade in tree]
    return [splits_of(tree, count) for tree in trees]


def evolve(rng, clades, change, homoplasy=0.0, missing=0.0):
    """One character, whose homoplastic state is "h"."""
    ordered = sorted(clades, key=lambda clade: (-len(clade), sorted(clade)))
    row = [0] * len(ordered[0])
    for state, clade in enumerate(ordered, 1):
        if rng.random() < change:
            new = "h" if rng.random() < homoplasy else state
            for language in clade:
                row[language] = new
    return ["?" if rng.random() < missing else state for state in row]


def quartets_of(row, homoplastic="h"):
    pairs = [
        frozenset([x, y])
        for x, y in combinations(range(len(row)), 2)
        if row[x] == row[y] and row[x] not in ("?", "h", homoplastic)
    ]
    return {(p, q) for p, q in combinations(pairs, 2) if row[min(p)] != row[min(q)]}


def displays(tree, quartets):
    return all(
        any((p <= side and not q & side) or (q <= side and not p & side) for side in tree)
        for p, q in quartets
    )


def changes(neighbours, row):
    """The fewest changes over every assignment of states to the inner nodes."""
    edges = [(a, b) for a, around in enumerate(neighbours) for b in around if a < b]
    return min(
        sum(states[a] != states[b] for a, b in edges if states[a] != "?")
        for inner in product(set(row) - {"?"} or {0}, repeat=len(row) - 2)
        for states in [(*row, *inner)]
    )
