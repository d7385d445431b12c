"""Which characters cannot have evolved on a tree, and which one state would explain each.

A state that arose once holds every edge between the languages that show it: its *span*.
A character is incompatible when two spans share an edge. Spans that only meet at an
unresolved node do not count, since some resolution of that node parts them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from operator import and_, or_
from typing import Any, NamedTuple

from ppl_lang.data import Characters, InputError
from ppl_lang.data.names import listed, spelling
from ppl_lang.data.newick import NewickTree, leaves
from ppl_lang.reconstruction.evidence import Evidence, counted, gather, undeclared


class Incompatibility(NamedTuple):
    """`states` cannot all have arisen once. Any one of `explained_by` would do if homoplastic."""

    character: str
    states: tuple[str, ...]
    explained_by: tuple[str, ...]


@dataclass(frozen=True)
class Screening:
    """`characters` is how many were screened."""

    characters: int
    incompatible: tuple[Incompatibility, ...]
    notes: tuple[str, ...]

    @property
    def conflicts(self) -> tuple[str, ...]:
        return tuple(each.character for each in self.incompatible)

    def as_dict(self) -> dict[str, Any]:
        return {
            "characters": self.characters,
            "incompatible": [
                {"character": label, "states": list(states), "explained_by": list(explained_by)}
                for label, states, explained_by in self.incompatible
            ],
            "notes": list(self.notes),
        }


def screen(characters: Characters, tree: NewickTree) -> Screening:
    """The characters that need more homoplasy on `tree` than they declare. Roots do not matter."""
    evidence = gather(characters)
    found = incompatibilities(evidence, tree)
    tips = len(leaves(tree))
    extra = counted(tips - len(characters.languages), "Leaves of the tree that have no data")
    return Screening(len(characters.labels), found, evidence.notes + undeclared(evidence) + extra)


def incompatibilities(evidence: Evidence, tree: NewickTree) -> tuple[Incompatibility, ...]:
    characters = evidence.characters
    paths = root_paths(tree, characters.languages)
    found = []
    for index in evidence.groups:
        spans = {state: span(group, paths) for state, group in evidence.shared(index).items()}
        once = twice = thrice = 0
        for edges in spans.values():
            once, twice, thrice = once | edges, twice | once & edges, thrice | twice & edges
        if twice:
            states = characters.states[index]
            clashing = {states[state]: edges for state, edges in spans.items() if edges & twice}
            cures = [state for state, edges in clashing.items() if not thrice | twice & ~edges]
            found.append(Incompatibility(characters.labels[index], tuple(clashing), tuple(cures)))
    return tuple(found)


def root_paths(tree: NewickTree, languages: Sequence[str]) -> list[int]:
    """For each language, the edges between it and the root: a bit for the node below each."""
    paths = [0] * len(tree.parents)
    for node in reversed(range(len(paths) - 1)):
        paths[node] = paths[tree.parents[node]] | 1 << node
    tips = {spelling(tree.labels[leaf]): leaf for leaf in leaves(tree)}
    if absent := [name for name in languages if spelling(name) not in tips]:
        raise InputError(f"the tree lacks {listed(absent)}; add or exclude each such language")
    return [paths[tips[spelling(name)]] for name in languages]


def span(group: Iterable[int], paths: Sequence[int]) -> int:
    """The edges that are above some of the languages but not above all."""
    theirs = [paths[language] for language in group]
    return reduce(or_, theirs) ^ reduce(and_, theirs)
