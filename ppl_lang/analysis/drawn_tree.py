"""The summary tree, laid out in rows."""

from collections.abc import Collection, Iterable
from itertools import groupby

import numpy as np
from jaxtyping import Float

from ppl_lang.data.newick import parse_newick


class DrawnTree:
    """Each language has a row, and each node covers the rows from `first` to `last`.

    Children come before their parents, and the root is last. An inner node's `y` is the gap between
    the rows of its two children, so no other node and no branch lies to its right. `x` is the age
    or, with no clock, the length from the root.
    """

    def __init__(self, newick: str) -> None:
        tree = parse_newick(newick)
        self.parents, self._annotations = np.array(tree.parents), tree.annotations
        self.root = len(self.parents) - 1
        self.dated = "height" in tree.annotations[-1]
        self.sizes = np.zeros(self.root + 1, int)
        self.children: list[list[int]] = [[] for _ in tree.parents]
        for node, parent in enumerate(tree.parents[:-1]):
            self.sizes[node] = self.sizes[node] or 1
            self.sizes[parent] += self.sizes[node]
            self.children[parent].append(node)

        self.first, self.y = np.zeros(self.root + 1, int), np.zeros(self.root + 1)
        depths = np.zeros(self.root + 1)
        for node in reversed(range(self.root + 1)):
            self.y[node] = self.first[node]
            if self.children[node]:
                upper, lower = sorted(self.children[node], key=lambda child: self.sizes[child])
                self.first[[upper, lower]] = self.first[node] + np.array([0, self.sizes[upper]])
                self.y[node] = self.first[lower] - 0.5
                depths[[upper, lower]] = [
                    depths[node] + (tree.lengths[k] or 0) for k in (upper, lower)
                ]
        self.last = self.first + self.sizes - 1
        self.x = self.annotation("height") if self.dated else depths
        self.support = self.annotation("posterior")
        self.leaves = sorted(np.flatnonzero(self.sizes == 1).tolist(), key=lambda k: self.first[k])
        self.languages = [tree.labels[leaf] for leaf in self.leaves]
        self.row = {name: row for row, name in enumerate(self.languages)}

    def annotation(self, name: str) -> Float[np.ndarray, " nodes"]:
        """0 where a node has none."""
        return np.array([float(each.get(name, 0)) for each in self._annotations])

    def intervals(self) -> Float[np.ndarray, "nodes 2"]:
        """The 95% HPD interval of each age."""
        texts = (each["height_95%_HPD"].strip("{}").split(",") for each in self._annotations)
        return np.array(list(texts), float)

    def members(self, node: int) -> list[str]:
        return self.languages[self.first[node] : self.last[node] + 1]

    def ancestor(self, taxa: Iterable[str]) -> int:
        rows = [self.row[name] for name in taxa]
        return int(np.argmax((self.first <= min(rows)) & (max(rows) <= self.last)))

    def node_of(self, taxa: Collection[str]) -> int | None:
        """The node with just these languages below it or, with no clock, just the others."""
        others = [] if self.dated else self.row.keys() - set(taxa)
        for side in filter(None, [taxa, others]):
            if self.sizes[node := self.ancestor(side)] == len(side):
                return node
        return None

    def runs(self, taxa: Iterable[str]) -> list[range]:
        """The rows of these languages, as unbroken stretches."""
        numbered = enumerate(sorted(self.row[name] for name in taxa))
        groups = ([row for _, row in x] for _, x in groupby(numbered, lambda x: x[1] - x[0]))
        return [range(rows[0], rows[-1] + 1) for rows in groups]

    def describe(self, taxa: Iterable[str]) -> str:
        """Their names, with a long stretch of rows as `first … last (count)`."""
        stretches = (self.languages[rows.start : rows.stop] for rows in self.runs(taxa))
        return ", ".join(
            f"{names[0]} … {names[-1]} ({len(names)})" if len(names) > 4 else ", ".join(names)
            for names in stretches
        )
