"""The vocabulary of models: tree priors and likelihoods, as NumPyro distributions."""

from ppl_lang.distributions.catastrophes import Catastrophes
from ppl_lang.distributions.dollo import StochasticDollo
from ppl_lang.distributions.tree_priors import TreePrior, UniformRootAge, Yule, sample_tree

__all__ = ["Catastrophes", "StochasticDollo", "TreePrior", "UniformRootAge", "Yule", "sample_tree"]
