"""What a simulation was drawn from, as JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ppl_lang.data.newick import names_below
from ppl_lang.distributions.plates import CONTACT_PLATE
from ppl_lang.trees import Tree
from ppl_lang.trees.newick import to_newick
from ppl_lang.trees.tree import EDGE_PLATE, LANGUAGE_PLATE


def describe(
    tree: Tree,
    values: dict[str, np.ndarray],
    axes: Mapping[str, Mapping[str, int]],
    labels: Mapping[str, Sequence[str]],
) -> dict[str, Any]:
    """Values for each edge annotate the tree, and those in a labelled plate go by their labels."""
    languages, parents = labels[LANGUAGE_PLATE], np.asarray(tree.topology.parents)
    annotations: list[dict[str, str]] = [{} for _ in tree.ages]
    parameters: dict[str, Any] = {"root_age": float(tree.root_age)}
    parameters["tree_length"] = float(tree.lengths.sum())
    for name, value in values.items():
        if name[0] == "_" or name in axes[CONTACT_PLATE]:
            continue
        names = [labels[plate] for plate in labels if name in axes[plate]]
        if name in axes[EDGE_PLATE] and value.ndim == 1:
            for edge in np.flatnonzero(value):
                annotations[edge][name] = f"{value[edge]:.10g}"
        elif len(names) == 1 and value.shape[:1] == (len(names[0]),):
            parameters[name] = dict(zip(names[0], value.tolist(), strict=True))
        else:
            parameters[name] = value.tolist()
    newick = to_newick(parents, np.asarray(tree.ages), languages, annotations)
    truth: dict[str, Any] = {"newick": newick, "parameters": parameters}
    if "contact_count" in values:
        truth["contacts"] = [
            _contact(tree, values, languages, which)
            for which in np.flatnonzero(values["contact_edge_a"] >= 0).tolist()
        ]
    return truth


def _contact(
    tree: Tree, values: dict[str, np.ndarray], languages: Sequence[str], which: int
) -> dict[str, Any]:
    below = names_below(np.asarray(tree.topology.parents), languages)
    ends = (below[values[f"contact_edge_{end}"][which]] for end in "ab")
    a, b = (sorted(each, key=languages.index) for each in ends)
    _, a_to_b, b_to_a = values["contact_strengths"][which].tolist()
    age = float(values["contact_ages"][which])
    return {"a": a, "b": b, "age": age, "a_to_b": a_to_b, "b_to_a": b_to_a}
