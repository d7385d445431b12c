"""Catastrophes and contacts as a user writes them, turned into the values of sites."""

from typing import Any

import jax.numpy as jnp
import numpy as np

from ppl_lang.data import InputError, match_languages
from ppl_lang.data.newick import NewickTree, names_below
from ppl_lang.distributions.contacts import STRENGTHS
from ppl_lang.inference import Target
from ppl_lang.options.commands import MOST_CONTACTS, Contact
from ppl_lang.trees import Tree
from ppl_lang.trees.contacts import Anchors


def catastrophe_counts(annotations: list[dict[str, str]]) -> np.ndarray:
    texts = [each.get("catastrophes", "0").removesuffix(".0") for each in annotations]
    for text in texts:
        if not text.isdecimal():
            raise InputError(f"catastrophes={text} is not a whole number of 0 or more")
    return np.array(texts, float)


def contact_values(contacts: Any, newick: NewickTree, tree: Tree, target: Target) -> dict[str, Any]:
    """A contact names the nodes below its two edges, by their labels in `newick`."""
    if not isinstance(contacts, list) or not all(isinstance(each, Contact) for each in contacts):
        raise InputError("contacts is a list of objects with a, b, age, a_to_b and b_to_a.")
    if len(contacts) > MOST_CONTACTS:
        raise InputError(f"There can be at most {MOST_CONTACTS} contacts.")
    languages = target.tree_space.calibrations.languages
    leaves = names_below(newick.parents[:-1], newick.labels)

    packed = np.zeros(target.shapes[target.contacts])
    strengths = np.tile([1.0, 0.0, 0.0], (len(packed), 1))
    sizes = tree.topology.clade_sizes()
    for index, contact in enumerate(contacts):
        where = f"The contact of {contact.a} and {contact.b}"
        for label in contact.a, contact.b:
            if newick.labels[:-1].count(label) != 1:
                raise InputError(f"{where} needs just one node below the root called {label!r}.")
        if contact.a_to_b + contact.b_to_a > 1:
            raise InputError(f"{where} has strengths that add up to more than 1.")
        clades = [leaves[newick.labels.index(label)] for label in (contact.a, contact.b)]
        anchors = [languages.index(match_languages(clade[:1], languages)[0]) for clade in clades]
        packed[index] = 1, *anchors, contact.age
        strengths[index] = 1 - contact.a_to_b - contact.b_to_a, contact.a_to_b, contact.b_to_a
        edges = Anchors.unpack(jnp.asarray(packed)).edges(tree)[index]
        alive = (tree.ages[edges] < contact.age) & (
            contact.age < tree.ages[tree.topology.parents[edges]]
        )
        younger = tree.ages[np.array(anchors)] < contact.age
        if (
            contact.a == contact.b
            or not (alive & younger).all()
            or sizes[edges].tolist() != [*map(len, clades)]
        ):
            raise InputError(f"{where} needs two lineages that are both alive at {contact.age:g}.")
    return {target.contacts: packed, STRENGTHS: strengths}
