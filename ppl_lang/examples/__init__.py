"""Simulated data on invented languages, which `simulate.py` writes."""

from pathlib import Path

_FOLDER = Path(__file__).parent

# Twelve languages by 600 cognate classes, with calibrations; and the tree that they evolved on.
COGNATES = _FOLDER / "simulated.nex"
COGNATES_TREE = _FOLDER / "simulated-tree.nex"
# Eight languages by 80 multistate characters, with one contact; and their tree.
CHARACTERS = _FOLDER / "contact.csv"
CHARACTERS_TREE = _FOLDER / "contact-tree.nex"
