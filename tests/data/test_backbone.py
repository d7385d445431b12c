"""Constraints from a tree that is given beforehand."""

import jax
import numpy as np
import pytest

from ppl_lang.data import Calibration, Dataset, InputError, Traits
from ppl_lang.trees import Constraints, Topology
from ppl_lang.trees.construction import checked_constraints, random_children

LANGUAGES = ("Ax", "Bx", "Cx", "Dx", "Ex", "Latin")
DATA = Dataset(Traits(LANGUAGES, np.ones((6, 1), np.int8), ("x",)))


def clades(children):
    sets = [{name} for name in LANGUAGES]
    for first, second in children:
        sets.append(sets[first] | sets[second])
    return sets


def test_open_nodes_extra_tips_and_labels(saved):
    data = DATA.with_backbone(saved("((Ax:1,Bx:1,(Cx,Other)95)west,(Dx,Ex)0.9,Latin);"))
    assert data.calibrations == (
        Calibration("west", LANGUAGES[:3]),
        Calibration("backbone 2", LANGUAGES[3:5]),
    )
    assert "are pruned: Other" in data.notes[-1]


def test_languages_outside_the_backbone_fall_anywhere(saved):
    backbone = DATA.with_backbone(saved("(((Ax,Bx),Cx),Dx);")).calibrations
    place, rng, verdicts = (
        jax.jit(Constraints(LANGUAGES, backbone).place),
        np.random.default_rng(0),
        [],
    )
    for _ in range(300):
        children = random_children(Constraints(LANGUAGES), np.inf, rng)
        pruned = [each - {"Ex", "Latin"} for each in clades(children)]
        verdicts.append({"Ax", "Bx"} in pruned and {"Ax", "Bx", "Cx"} in pruned)
        assert place(Topology.from_children(children)).holds == verdicts[-1]
    assert 5 < sum(verdicts) < 295

    both = checked_constraints(LANGUAGES, [*backbone, Calibration("x", ("Ax", "Ex"))], np.inf)
    assert both.place(Topology.from_children(random_children(both, np.inf, rng))).holds


def test_a_fixed_topology_is_the_only_start_and_names_its_conflicts(saved):
    fixed = DATA.with_backbone(saved("(((Ax,Bx),Cx),((Dx,Ex),Latin));"), whole=True).calibrations
    children = random_children(Constraints(LANGUAGES, fixed), np.inf, np.random.default_rng(0))
    assert all(set(each.taxa) in clades(children) for each in fixed)
    with pytest.raises(InputError, match=r"hold: topology 1 \(2 languages\); bc \(2 languages\)\."):
        checked_constraints(LANGUAGES, [*fixed, Calibration("bc", ("Bx", "Cx"))], np.inf)


@pytest.mark.parametrize(
    ("tree", "whole", "message"),
    [
        ("((Ax,Bx),(Cx,Latn));", False, "has 'Latn', which is not in the data, and lacks 'Latin'"),
        ("(((Ax,Bx),Cx),(Dx,Ex));", True, "the tree lacks Latin"),
        ("((Ax,Bx,Cx),((Dx,Ex),Latin));", True, "the ancestor of Ax, Bx, Cx has 3 children"),
    ],
)
def test_faults_are_named(saved, tree, whole, message):
    with pytest.raises(InputError, match=message):
        DATA.with_backbone(saved(tree), whole)
