"""The shipped models. Each is a NumPyro function of the data and the calibrations."""

from ppl_lang.models.dollo import dollo
from ppl_lang.models.homoplasy import homoplasy
from ppl_lang.models.joint import joint
from ppl_lang.models.markov import covarion, ctmc, pseudo_dollo

__all__ = ["covarion", "ctmc", "dollo", "homoplasy", "joint", "pseudo_dollo"]
