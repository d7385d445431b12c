"""The vocabulary of models: tree priors and likelihoods, as NumPyro distributions."""

from ppl_lang.distributions.catastrophes import Catastrophes
from ppl_lang.distributions.contacts import sample_contacts
from ppl_lang.distributions.dollo import StochasticDollo
from ppl_lang.distributions.homoplasy import Homoplasy, InheritedStates
from ppl_lang.distributions.outliers import Outliers
from ppl_lang.distributions.plates import LabelledPlate
from ppl_lang.distributions.quintets import Changes, Quintets
from ppl_lang.distributions.tree_priors import TreePrior, UniformRootAge, Yule, sample_tree

__all__ = [
    "Catastrophes",
    "Changes",
    "Homoplasy",
    "InheritedStates",
    "LabelledPlate",
    "Outliers",
    "Quintets",
    "StochasticDollo",
    "TreePrior",
    "UniformRootAge",
    "Yule",
    "sample_contacts",
    "sample_tree",
]
