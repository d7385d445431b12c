"""The shipped models. Each is a NumPyro function of the data and the calibrations."""

from ppl_lang.models.dollo import dollo

__all__ = ["dollo"]
