"""Slow and plainly right trees. A *shape* is a language's number, or a frozenset of two shapes."""

from functools import cache
from itertools import combinations
from math import inf

import numpy as np

from ppl_lang.data import Calibration


def names(count):
    return [f"L{number}" for number in range(count)]


@cache
def all_shapes(leaves):
    """Every rooted binary tree on this tuple of languages."""
    first, *rest = leaves
    if not rest:
        return [first]
    return [
        frozenset([a, b])
        for size in range(len(rest))
        for joined in combinations(rest, size)
        for a in all_shapes((first, *joined))
        for b in all_shapes(tuple(leaf for leaf in rest if leaf not in joined))
    ]


@cache
def leaves_of(shape):
    if isinstance(shape, int):
        return frozenset([shape])
    return frozenset().union(*map(leaves_of, shape))


def subtrees(shape):
    """Children before parents."""
    for child in () if isinstance(shape, int) else sorted(shape, key=lambda x: min(leaves_of(x))):
        yield from subtrees(child)
    yield shape


def children_of(shape):
    inner = [each for each in subtrees(shape) if not isinstance(each, int)]
    numbers = {each: number for number, each in enumerate([*range(len(inner) + 1), *inner])}
    return np.array([sorted(numbers[child] for child in each) for each in inner], np.int32)


def node_shapes(children):
    """The shape below each node. It fails unless children come before their parents."""
    shapes = list(range(len(children) + 1))
    for first, second in np.asarray(children).tolist():
        shapes.append(frozenset([shapes[first], shapes[second]]))
    return shapes


def parents_of(children):
    parents = np.zeros(2 * len(children), np.int32)
    for node, pair in enumerate(children, len(children) + 1):
        parents[pair] = node
    return parents


def random_joins(count, rng):
    """`Topology.children` of a tree made by joining random pairs."""
    roots, children = list(range(count)), []
    while len(roots) > 1:
        children.append([roots.pop(rng.integers(len(roots))) for _ in range(2)])
        roots.append(count + len(children) - 1)
    return np.array(children, np.int32)


def random_ages(children, rng):
    ages = [0.0] * (len(children) + 1)
    for first, second in children:
        ages.append(max(ages[first], ages[second]) + rng.uniform(100, 1000))
    return np.array(ages)


def numbers_of(calibration):
    return frozenset(int(name[1:]) for name in calibration.taxa)


def bounds_on(shape, calibrations):
    """Each subtree's least possible age and its own maximum, or None if a clade is absent."""
    nodes = {leaves_of(each): each for each in subtrees(shape)}
    if any(numbers_of(each) not in nodes for each in calibrations):
        return None
    bounds = {}
    for node in nodes.values():
        below = () if isinstance(node, int) else node
        ranges = []
        for each in calibrations:
            if nodes[numbers_of(each)] == node and (each.min, each.max) != (0, inf):
                ranges.append((each.min, each.max))
            if nodes[numbers_of(each)] in below:
                ranges.append((each.originate_min, each.originate_max))
        if not below and not ranges:
            ranges = [(0, 0)]
        ranges += [(bounds[child][0], inf) for child in below]
        bounds[node] = max(low for low, _ in ranges), min(high for _, high in ranges)
    return bounds


def can_be_dated(shape, calibrations, max_root_age):
    """Exact as long as no minimum equals another calibration's maximum."""
    bounds = bounds_on(shape, calibrations)
    if bounds is None or bounds[shape][0] > max_root_age:
        return False
    on_root = [each for each in calibrations if numbers_of(each) == leaves_of(shape)]
    if any((each.originate_min, each.originate_max) != (0, inf) for each in on_root):
        return False
    return all(low <= high for low, high in bounds.values())


def random_calibrations(count, rng):
    """Mostly clades of one tree, so that ages decide. No minimum equals another's maximum."""

    def age_range(oldest, chance):
        low, high = np.sort(rng.integers(1, oldest, 2)) * 200.0 + [0, 100]
        fixed = low + rng.uniform(1, 99)
        kinds = [(low, high), (low, inf), (0.0, high), (fixed, fixed)]
        return kinds[rng.integers(4)] if rng.random() < chance else (0.0, inf)

    clades = [leaves_of(each) for each in node_shapes(random_joins(count, rng))]
    calibrations = []
    for index in range(rng.integers(2, 7)):
        members = clades[rng.integers(len(clades))]
        if rng.random() < 0.05:
            members = rng.choice(count, 2, replace=False)
        size = len(members)
        bounds = (
            *age_range(3 + 2 * size, 0.6),
            *age_range(7 + 2 * size, 0.6 if size < count else 0.05),
        )
        calibrations.append(Calibration(f"c{index}", tuple(f"L{k}" for k in members), *bounds))
    return calibrations
