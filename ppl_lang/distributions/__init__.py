"""The vocabulary of models: tree priors, plates and likelihoods, as NumPyro's own kinds."""

from ppl_lang.distributions.binary import BinaryLikelihood
from ppl_lang.distributions.birth_death import BirthDeath, Yule
from ppl_lang.distributions.catastrophes import Catastrophes
from ppl_lang.distributions.contacts import sample_contacts
from ppl_lang.distributions.dollo import StochasticDollo
from ppl_lang.distributions.gamma_family import Beta, Dirichlet, Gamma
from ppl_lang.distributions.homoplasy import Homoplasy
from ppl_lang.distributions.inherited import InheritedStates
from ppl_lang.distributions.likelihood import Likelihood
from ppl_lang.distributions.outliers import Outliers
from ppl_lang.distributions.plates import LabelledPlate, character_plate, meaning_plate
from ppl_lang.distributions.processes import Process, gamma_paces
from ppl_lang.distributions.pruning import MarkovTraits
from ppl_lang.distributions.quintets import Changes, Quintets
from ppl_lang.distributions.tree_priors import TreePrior, UniformRootAge, sample_tree

__all__ = [
    "Beta",
    "BinaryLikelihood",
    "BirthDeath",
    "Catastrophes",
    "Changes",
    "Dirichlet",
    "Gamma",
    "Homoplasy",
    "InheritedStates",
    "LabelledPlate",
    "Likelihood",
    "MarkovTraits",
    "Outliers",
    "Process",
    "Quintets",
    "StochasticDollo",
    "TreePrior",
    "UniformRootAge",
    "Yule",
    "character_plate",
    "gamma_paces",
    "meaning_plate",
    "sample_contacts",
    "sample_tree",
]
