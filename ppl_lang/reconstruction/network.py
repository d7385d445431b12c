"""A tree with one contact edge, from its bipartitions (section 4).

Let the contact join the lineages A and B. A character that is borrowed evolves on the genetic
tree with A moved next to B, or B next to A. So a split that parts A from B is one of the genetic
tree. Any other has a side U without A and B, and has three readings: U is a side in the genetic
tree, or U + A is and A borrowed, or U + B is and B borrowed.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, combinations, islice
from typing import NamedTuple

import networkx as nx

from ppl_lang.data import Characters
from ppl_lang.reconstruction.compatible_splits import conflict_graph
from ppl_lang.reconstruction.evidence import gather
from ppl_lang.reconstruction.graphs import Contact
from ppl_lang.reconstruction.result import Reconstruction
from ppl_lang.reconstruction.splits import as_split, compatible, is_inner, names
from ppl_lang.reconstruction.two_states import labels_of, observed_splits, tree_of_bipartitions

MOST_PLACES = 2000


class _Network(NamedTuple):
    """`score` is the number of characters explained, and then the number that are inherited."""

    score: tuple[int, int]
    lineages: tuple[int, int]
    genetic: set[int]
    explained: set[int]
    borrowed: set[int]


def one_contact(characters: Characters) -> Reconstruction:
    """The network that explains the most bipartitions, with the fewest borrowed.

    It has no contact if a tree explains them all.
    """
    evidence, languages = gather(characters), characters.languages
    count = len(languages)
    observed, notes = observed_splits(evidence)
    weights = {split: len(observed[split]) for split in sorted(observed)}
    graph = conflict_graph(weights)
    if not graph.edges:
        tree = tree_of_bipartitions(evidence)
        note = "The bipartitions show no contact. Characters with more states may still do."
        return replace(tree, notes=(*tree.notes, note))
    places = list(islice(_places(graph, weights, count), MOST_PLACES + 1))
    if len(places) > MOST_PLACES:
        notes += (f"Only the {MOST_PLACES} places nearest the heaviest conflicts were tried.",)
    heaviest = sorted(weights, key=lambda split: -weights[split])
    rivals = {split: set(graph[split]) for split in graph}
    best: list[_Network] = []
    for a, b in places[:MOST_PLACES]:
        # Splits that part A from B have one reading, and so settle the readings of the others.
        # One of them may be noise, which the plain order of weight guards against.
        parting_first = sorted(heaviest, key=lambda split: bool(split & a) == bool(split & b))
        best += [_read(each, weights, rivals, (a, b), count) for each in (parting_first, heaviest)]
        most = max(network.score for network in best)
        best = [network for network in best if network.score == most]
    # A contact further down the same lineages would predict more splits, none of them seen.
    best = [each for each in best if not any(_below(each, other) for other in best)]
    genetic = set.intersection(*(network.genetic for network in best))
    contacts = tuple(
        Contact(names(a, languages), names(b, languages))
        for a, b in sorted({network.lineages for network in best})
    )
    explained = set.intersection(*(network.explained for network in best))
    borrowed = set.intersection(*(network.borrowed for network in best))
    placed = len(contacts) == 1
    if not placed:
        notes += (f"The contact fits equally well in {len(contacts)} places.",)
    return Reconstruction(
        languages,
        {split: weights.get(split, 0) for split in genetic if is_inner(split, count)},
        labels_of(evidence, observed, observed.keys() - explained),
        notes,
        borrowed=labels_of(evidence, observed, borrowed),
        contacts=contacts if placed else (),
        possible_contacts=() if placed else contacts,
    )


def _below(one: _Network, other: _Network) -> bool:
    inside = (any(side & wider == side for wider in other.lineages) for side in one.lineages)
    return sum(one.lineages) != sum(other.lineages) and all(inside)


def _places(graph: nx.Graph, weights: Mapping[int, int], count: int) -> Iterator[tuple[int, int]]:
    """Pairs of lineages, each once, beginning with those around the heaviest conflicts.

    Two conflicting splits cut the family into four corners, and a contact between neighbouring
    corners explains both. A contact that explains all joins two sets that no such split cuts.
    """
    family = (1 << count) - 1

    def pairs() -> Iterator[tuple[int, ...]]:
        for edge in sorted(graph.edges, key=lambda edge: -min(weights[split] for split in edge)):
            for one, other in (edge, edge[::-1]):
                yield from ((side & other, side & ~other) for side in (one, family ^ one))
        uncut = [family]
        for split in filter(graph.degree, graph):
            uncut = [part for whole in uncut for part in (whole & split, whole & ~split) if part]
        yield from combinations(uncut, 2)

    seen = set()
    for pair in pairs():
        if (place := (min(pair), max(pair))) not in seen:
            seen.add(place)
            yield place


def _read(
    order: Sequence[int],
    weights: Mapping[int, int],
    rivals: Mapping[int, set[int]],
    lineages: tuple[int, int],
    count: int,
) -> _Network:
    """Give each split in turn its first reading that fits the genetic tree so far."""
    (a, b), family = lineages, (1 << count) - 1
    # The genetic splits that `rivals` may know nothing of.
    inferred = {as_split(a, count), as_split(b, count)}
    genetic, explained, borrowed = set(inferred), set(), set()
    for split in order:
        sides = [split]
        for side in (split, family ^ split):
            if not side & (a | b):
                # A + B is no clade of the genetic tree: a contact of sisters leaves no trace.
                sides = [side | a] if side | a | b == family else [side, side | a, side | b]
        against = rivals[split] & genetic
        for reading in (as_split(side, count) for side in sides):
            others = chain(against, inferred if reading == split else genetic)
            if all(compatible(reading, other) for other in others):
                genetic.add(reading)
                explained.add(split)
                if reading != split:
                    borrowed.add(split)
                    inferred.add(reading)
                break
    most, loans = (sum(weights[split] for split in each) for each in (explained, borrowed))
    return _Network((most, most - loans), lineages, genetic, explained, borrowed)
