"""Trees without sampling: the algorithms of Warnow, Evans, Ringe and Nakhleh. No JAX is needed.

Section numbers in this package refer to their "A stochastic model of language evolution that
incorporates homoplasy and borrowing".
"""

from collections.abc import Callable

from ppl_lang.data import Characters
from ppl_lang.reconstruction.distances import lexical_distance, phonological_distance
from ppl_lang.reconstruction.graphs import Contact, from_digraph, to_digraph
from ppl_lang.reconstruction.network import one_contact
from ppl_lang.reconstruction.quartet_tree import quartets
from ppl_lang.reconstruction.result import Reconstruction
from ppl_lang.reconstruction.screening import Incompatibility, Screening, screen
from ppl_lang.reconstruction.two_states import bipartitions, phonological_splits

METHODS: dict[str, Callable[[Characters], Reconstruction]] = {
    "quartets": quartets,
    "bipartitions": bipartitions,
    "phonological-splits": phonological_splits,
    "one-contact": one_contact,
    "lexical-distance": lexical_distance,
    "phonological-distance": phonological_distance,
}

__all__ = [
    "METHODS",
    "Contact",
    "Incompatibility",
    "Reconstruction",
    "Screening",
    "bipartitions",
    "from_digraph",
    "lexical_distance",
    "one_contact",
    "phonological_distance",
    "phonological_splits",
    "quartets",
    "screen",
    "to_digraph",
]
