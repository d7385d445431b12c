"""Array trees to and from Newick."""

from collections import defaultdict
from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float, Int

from ppl_lang.data import InputError, match_languages
from ppl_lang.data.names import listed
from ppl_lang.data.newick import NewickTree, format_newick, leaves
from ppl_lang.trees.topology import Topology
from ppl_lang.trees.tree import Tree


def to_newick(
    parents: Int[np.ndarray, " edges"],
    ages: Float[np.ndarray, " nodes"],
    labels: Sequence[str],
    annotations: list[dict[str, str]],
) -> str:
    """`labels` name the leaves, and there is one dictionary of `annotations` for each node."""
    lengths = (ages[parents] - ages[:-1]).tolist()
    padded = [*labels, *[""] * (len(ages) - len(labels))]
    return format_newick(NewickTree([*parents.tolist(), -1], padded, [*lengths, None], annotations))


def from_newick(newick: NewickTree, languages: Sequence[str]) -> tuple[Tree, list[dict[str, str]]]:
    """The tree with its youngest leaf at age 0, and each edge's annotations.

    A node with more than two children is resolved by edges of length 0.
    """
    below = defaultdict(list)
    for node, parent in enumerate(newick.parents):
        below[parent].append(node)
    tips = leaves(newick)
    names = match_languages([newick.labels[leaf] for leaf in tips], languages)
    if absent := [name for name in languages if name not in set(names)]:
        raise InputError(f"the tree lacks {listed(absent)}")
    rows = {name: row for row, name in enumerate(languages)}
    number = {leaf: rows[name] for leaf, name in zip(tips, names, strict=True)}

    children: list[tuple[int, int]] = []
    for node in sorted(below.keys() - {-1}):
        if len(below[node]) == 1:
            raise InputError("a node of the tree has only one child")
        number[node] = number[below[node][0]]
        for child in below[node][1:]:
            children.append((number[node], number[child]))
            number[node] = len(languages) + len(children) - 1

    lengths = np.zeros(2 * len(children))
    annotations: list[dict[str, str]] = [{} for _ in lengths]
    for node, length in enumerate(newick.lengths[:-1]):
        if length is None or length < 0:
            edge = repr(newick.labels[node]) if newick.labels[node] else "an inner node"
            raise InputError(f"the edge above {edge} needs a length of 0 years or more")
        lengths[number[node]], annotations[number[node]] = length, newick.annotations[node]
    depths = np.zeros(len(lengths) + 1)
    for index, pair in reversed(list(enumerate(map(list, children)))):
        depths[pair] = depths[len(languages) + index] + lengths[pair]
    ages = jnp.asarray(depths.max() - depths)
    return Tree(Topology.from_children(np.array(children)), ages), annotations
