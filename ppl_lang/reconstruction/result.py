"""What every method returns."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import networkx as nx

from ppl_lang.data.newick import NewickTree, format_newick
from ppl_lang.reconstruction.graphs import Contact, to_digraph
from ppl_lang.reconstruction.splits import names, tree_from_splits


@dataclass(frozen=True)
class Reconstruction:
    """An unrooted tree, the characters that conflict, and notes on how the data were read.

    `support` maps each inner split, as bits, to the number of characters that single it out;
    the distance methods have None there, and `lengths`. `contacts` holds a network's contact
    if the data place it, and `possible_contacts` the equally good places if they do not;
    `borrowed` are the characters that need it.
    """

    languages: tuple[str, ...]
    support: Mapping[int, int | None]
    conflicts: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    lengths: Mapping[int, float] = field(default_factory=dict)
    contacts: tuple[Contact, ...] = ()
    possible_contacts: tuple[Contact, ...] = ()
    borrowed: tuple[str, ...] = ()

    @property
    def splits(self) -> tuple[tuple[str, ...], ...]:
        """Each inner split, by its side without the first language."""
        return tuple(names(split, self.languages) for split in sorted(self.support))

    @property
    def resolved(self) -> bool:
        return len(self.support) == len(self.languages) - 3

    @property
    def tree(self) -> NewickTree:
        """The root means nothing. It is put outside the lineages of a contact."""
        touched = {name for contact in self.contacts for name in contact.a + contact.b}
        outgroup = next(i for i, name in enumerate(self.languages) if name not in touched)
        return tree_from_splits(self.languages, self.support, self.lengths, outgroup)

    @property
    def newick(self) -> str:
        return format_newick(self.tree)

    def _repr_svg_(self) -> str:
        from ppl_lang.display import reconstruction_svg

        return reconstruction_svg(self)

    def graph(self) -> nx.DiGraph:
        return to_digraph(self.tree, self.contacts)

    def as_dict(self) -> dict[str, Any]:
        def plain(contacts: tuple[Contact, ...]) -> list[dict[str, list[str]]]:
            return [{"a": list(a), "b": list(b)} for a, b in contacts]

        return {
            "newick": self.newick,
            "resolved": self.resolved,
            "splits": [
                {
                    "taxa": list(names(split, self.languages)),
                    "support": self.support[split],
                    "length": self.lengths.get(split),
                }
                for split in sorted(self.support)
            ],
            "conflicts": list(self.conflicts),
            "contacts": plain(self.contacts),
            "possible_contacts": plain(self.possible_contacts),
            "borrowed": list(self.borrowed),
            "notes": list(self.notes),
        }
