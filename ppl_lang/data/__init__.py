"""Character data and calibrations, and the files that hold them."""

from ppl_lang.data.calibration_table import read_calibrations
from ppl_lang.data.calibrations import Calibration, restrict
from ppl_lang.data.characters import Character, Characters
from ppl_lang.data.coding import Coding
from ppl_lang.data.dataset import Dataset
from ppl_lang.data.errors import InputError
from ppl_lang.data.joint import Joint
from ppl_lang.data.names import match_languages, nearest_name
from ppl_lang.data.reading import read
from ppl_lang.data.traits import MISSING, Traits

__all__ = [
    "MISSING",
    "Calibration",
    "Character",
    "Characters",
    "Coding",
    "Dataset",
    "InputError",
    "Joint",
    "Traits",
    "match_languages",
    "nearest_name",
    "read",
    "read_calibrations",
    "restrict",
]
