"""The chance of every pattern of a multistate character, by following all histories forward.

It is plain NumPy, written from the definition of the process, and shares no code with the product.
A pattern has one entry for each language: a string for a homoplastic state, None for a missing
cell, and otherwise a number, counted in order of appearance. A law maps patterns to chances.
"""

from collections import defaultdict
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

# The last two rows and columns of a transition matrix. Those before are homoplastic states.
SAME, NEW = -2, -1


class Contact(NamedTuple):
    a: int
    b: int
    age: float
    a_to_b: float
    b_to_a: float


def canonical(states, named=True):
    """Unless they are `named`, homoplastic states look like any other."""
    numbers = {}
    return tuple(
        x if x is None or (named and isinstance(x, str)) else numbers.setdefault(x, len(numbers))
        for x in states
    )


@cache
def _changed(states, changes):
    """Remembered, since every law on so many languages passes through the same few patterns."""
    return canonical((dict(enumerate(states)) | dict(changes)).values())


class Process:
    """Events come at rate 1. They may lead to any of several homoplastic `states` alike."""

    def __init__(self, to_homoplastic, from_homoplastic, states=1):
        rates = np.zeros((states + 2, states + 2))
        rates[:states, NEW] = from_homoplastic
        rates[states:, :states] = to_homoplastic / states
        rates[SAME, NEW] = 1 - to_homoplastic
        self._values, self._vectors = np.linalg.eig(rates - np.diag(rates.sum(axis=1)))

    def log_decays(self, mean, shape=None):
        """log E exp(λt) for each eigenvalue λ, where t is `mean`, or else gamma about it."""
        exponents = np.multiply.outer(self._values.real, mean)
        return exponents if shape is None else -shape * np.log1p(-exponents / shape)

    def transitions(self, log_decays):
        parts = np.einsum("ik,kj->ijk", self._vectors, np.linalg.inv(self._vectors)).real
        return np.tensordot(parts, np.exp(log_decays), 1)


def pattern_law(parents, ages, transitions, root, contacts=()):
    """`transitions(edge, share)` is the matrix of that share of an edge, and may hold arrays.

    `root` has the chance of each homoplastic state, and then of any other.
    """
    names = [f"h{k}" for k in range(len(root) - 1)]
    top, languages = len(parents), len(parents) // 2 + 1

    def rewritten(law, successors):
        new = defaultdict(float)
        for states, chance in law.items():
            for changes, factor in successors(states):
                new[_changed(states, tuple(changes.items()))] += chance * factor
        return new

    def descend(law, edge, start):
        """To the next contact on this edge, or else to its foot."""
        stops = [x.age for x in contacts if edge in (x.a, x.b) and x.age < start]
        share = (start - max(stops, default=ages[edge])) / (ages[parents[edge]] - ages[edge])
        matrix = transitions(edge, share)

        def successors(states):
            row = matrix[names.index(states[edge]) if states[edge] in names else SAME]
            yield from (({edge: name}, row[k]) for k, name in enumerate(names))
            yield {edge: -1}, row[NEW]
            if states[edge] not in names:
                yield {}, row[SAME]

        return rewritten(law, successors)

    def split(law, node):
        a, b = np.flatnonzero(parents == node)
        law = rewritten(law, lambda s: [({a: s[node], b: s[node], node: None}, 1.0)])
        return descend(descend(law, a, ages[node]), b, ages[node])

    def meet(law, contact):
        a, b, age, a_to_b, b_to_a = contact
        law = rewritten(
            law, lambda s: [({b: s[a]}, a_to_b), ({a: s[b]}, b_to_a), ({}, 1 - a_to_b - b_to_a)]
        )
        return descend(descend(law, a, age), b, age)

    law = {(None,) * top + (x,): chance for x, chance in zip([*names, 0], root, strict=True)}
    events = [(ages[node], split, node) for node in range(languages, top + 1)]
    events += [(each.age, meet, each) for each in contacts]
    for _, happen, event in sorted(events, key=lambda event: -event[0]):
        law = happen(law, event)
    return {states[:languages]: chance for states, chance in law.items()}


def as_recorded(law, missing=(), named=True):
    """The law once these languages are `missing`, and if the homoplastic states are not `named`."""
    seen = defaultdict(float)
    for states, chance in law.items():
        seen[canonical([None if v in missing else x for v, x in enumerate(states)], named)] += (
            chance
        )
    return dict(seen)


def given_change(law):
    kept = {states: chance for states, chance in law.items() if "h0" in states}
    total = sum(kept.values())
    return {states: chance / total for states, chance in kept.items()}


def outlier_law(languages, missing, concentration, names=(), changed=False):
    """The Chinese restaurant, and then each way of giving `names` to some states is as likely."""
    law = {(): 1.0}
    for language in range(languages):
        grown = defaultdict(float)
        for states, chance in law.items():
            seated = [x for x in states if x is not None]
            if language in missing:
                grown[*states, None] = chance
                continue
            for state, weight in [*((x, 1) for x in seated), (len(set(seated)), concentration)]:
                grown[*states, state] += chance * weight / (len(seated) + concentration)
        law = grown

    labelled = {}
    for states, chance in law.items():
        ways = []
        for bearers in product({*states, None}, repeat=len(names)):
            given = {x: name for x, name in zip(bearers, names, strict=True) if x is not None}
            if len(given) + bearers.count(None) == len(names) and (given or not changed):
                ways.append(canonical([given.get(x, x) for x in states]))
        labelled |= dict.fromkeys(ways, chance / len(ways))
    return labelled


def mixed(law, outliers, weight):
    return {x: (1 - weight) * law.get(x, 0) + weight * outliers.get(x, 0) for x in outliers | law}
