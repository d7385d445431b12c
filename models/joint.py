"""Cognates under the Dollo model, and structure under the homoplasy model, on one tree."""

from ppl_lang.data import Joint
from ppl_lang.models.clocks import Clock
from ppl_lang.models.dollo import dollo
from ppl_lang.models.family_tree import FLAT, TreeOptions
from ppl_lang.models.homoplasy import Polymorphic, homoplastic_characters
from ppl_lang.models.missing_cells import Missing
from ppl_lang.trees import Constraints


def joint(
    data: Joint,
    calibrations: Constraints,
    *,
    tree_options: TreeOptions = FLAT,
    clock: Clock = "strict",
    catastrophes: bool = True,
    missing: Missing = "model",
    free_root: bool = False,
    changes_seen: bool = True,
    polymorphic: Polymorphic = "inherit-one",
) -> None:
    """Both kinds follow one clock. Catastrophes strike only the cognates, and nothing is lent."""
    tree, lengths = dollo(
        data.traits,
        calibrations,
        tree_options=tree_options,
        clock=clock,
        catastrophes=catastrophes,
        missing=missing,
    )
    homoplastic_characters(
        tree,
        lengths,
        data.characters,
        free_root=free_root,
        changes_seen=changes_seen,
        polymorphic=polymorphic,
    )
