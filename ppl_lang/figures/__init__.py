"""The figures of the report.

Each takes the folder of a run, or the `Run` that `fit` returns, and gives a Matplotlib `Figure`
that pyplot knows nothing of. One that the run cannot have raises `InputError`.
"""

from ppl_lang.figures.calibrated_ages import calibrations
from ppl_lang.figures.chains import agreement, traces
from ppl_lang.figures.checks import cross_validation, predictive
from ppl_lang.figures.cloud import tree_cloud
from ppl_lang.figures.densities import parameters, root_age
from ppl_lang.figures.effects import sensitivity
from ppl_lang.figures.summary_tree import tree

__all__ = [
    "agreement",
    "calibrations",
    "cross_validation",
    "parameters",
    "predictive",
    "root_age",
    "sensitivity",
    "traces",
    "tree",
    "tree_cloud",
]
