"""The shipped models. Each is a NumPyro function of the data and the calibrations."""

from ppl_lang.models.dollo import dollo
from ppl_lang.models.homoplasy import homoplasy

__all__ = ["dollo", "homoplasy"]
