"""One tree to stand for the posterior."""

from collections import defaultdict

import numpy as np
import xarray as xr
from jaxtyping import Int

from ppl_lang.analysis.clades import Clades
from ppl_lang.analysis.summaries import hpd95
from ppl_lang.analysis.unrooted import heights
from ppl_lang.trees.newick import to_newick
from ppl_lang.trees.topology import children_of


def likeliest_splits(clades: Clades) -> dict[int, tuple[int, int]]:
    """The tree with the greatest product of clade probabilities, as each clade's split.

    Each split was drawn, though perhaps not the whole tree. Parents come before their children.
    """
    count = len(clades.languages)
    children = children_of(clades.parents).reshape(clades.parents.shape)
    pairs = np.sort(np.take_along_axis(clades.of, children, axis=1).reshape(-1, 2), axis=1)
    # The two halves of a split determine the clade that it divides.
    _, first = np.unique(pairs @ [len(clades.probabilities), 1], return_index=True)
    wholes = clades.of[:, count:].ravel()[first]
    logs = np.log(clades.probabilities[wholes])

    sizes = np.zeros(len(clades.probabilities), int)
    sizes[clades.of[0, :count]] = 1
    for node in range(count - 1):
        halves = pairs[node :: count - 1]
        sizes[clades.of[:, count + node]] = sizes[halves].sum(axis=1)

    score: dict[int, float] = defaultdict(float)
    best: dict[int, tuple[int, int]] = {}
    order = np.argsort(sizes[wholes], kind="stable")
    for whole, (a, b), log in zip(
        *(x[order].tolist() for x in (wholes, pairs[first], logs)), strict=True
    ):
        total = log + score[a] + score[b]
        if whole not in best or total > score[whole]:
            score[whole], best[whole] = total, (a, b)

    chosen = [int(clades.of[0, -1])]
    for clade in chosen:
        chosen.extend(half for half in best[clade] if half in best)
    return {clade: best[clade] for clade in chosen}


def summary_newick(posterior: xr.Dataset, clades: Clades, with_support: bool = True) -> str:
    """The likeliest tree, annotated.

    A node's age is the mean, over all trees, of the age of its languages' common ancestor, so no
    edge is negative. Catastrophes, and lengths with no clock, are from the trees with the clade.
    """
    splits, count = likeliest_splits(clades), len(clades.languages)
    nodes = [*clades.of[0, :count].tolist(), *reversed(splits)]
    number = {clade: node for node, clade in enumerate(nodes)}
    parents = np.zeros(len(nodes) - 1, int)
    for clade, halves in splits.items():
        parents[[number[half] for half in halves]] = number[clade]
    annotations = [
        {"posterior": f"{clades.probabilities[clade]:.4g}"} if with_support else {}
        for clade in nodes
    ]
    if not clades.rooted:
        lengths = np.array([[clades.lengths[clades.places(clade)].mean() for clade in nodes[:-1]]])
        return to_newick(parents, heights(parents[None], lengths)[0], clades.languages, annotations)

    trees = np.arange(len(clades.of))
    ancestors = [np.full(len(trees), leaf) for leaf in range(count)]
    for clade in nodes[count:]:
        first, second = (ancestors[number[half]] for half in splits[clade])
        ancestors.append(_meeting_nodes(clades.parents, first, second))
    ages = [clades.ages[trees, ancestor] for ancestor in ancestors]
    for age, annotation in zip(ages, annotations, strict=True):
        annotation["height"] = f"{age.mean():.6g}"
        annotation["height_95%_HPD"] = "{{{:.6g},{:.6g}}}".format(*hpd95(age))
    if "catastrophes" in posterior:
        catastrophes = posterior["catastrophes"].values.reshape(len(trees), -1)
        for clade, annotation in zip(nodes[:-1], annotations, strict=False):
            counts = catastrophes[clades.places(clade)]
            annotation["catastrophes"] = f"{np.quantile(counts, 0.5, method='lower'):.0f}"
            annotation["catastrophe_mean"] = f"{counts.mean():.3g}"
            annotation["catastrophe_probability"] = f"{np.mean(counts > 0):.3g}"
    return to_newick(parents, np.mean(ages, axis=1), clades.languages, annotations)


def _meeting_nodes(
    parents: Int[np.ndarray, "trees edges"], first: np.ndarray, second: np.ndarray
) -> Int[np.ndarray, " trees"]:
    """A parent's number exceeds its child's, so the lower of two nodes is never the ancestor."""
    first, second = first.copy(), second.copy()
    while (apart := np.flatnonzero(first != second)).size:
        lower = np.minimum(first[apart], second[apart])
        first[apart], second[apart] = parents[apart, lower], np.maximum(first[apart], second[apart])
    return first
