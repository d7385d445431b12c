"""Placing constraints, and the age coordinates that they bound."""

from math import inf

import jax
import numpy as np
import pytest
from trees.plain import (
    all_shapes,
    bounds_on,
    can_be_dated,
    children_of,
    leaves_of,
    names,
    node_shapes,
    numbers_of,
    parents_of,
)

from ppl_lang.data import Calibration
from ppl_lang.distributions import UniformRootAge
from ppl_lang.trees import Constraints, Topology
from ppl_lang.trees.constraints import FIXED_WIDTH

LANGUAGES = names(6)
SHAPES = all_shapes(tuple(range(6)))
CASES = {
    "none": [],
    "nested": [
        Calibration("inner", ("L1", "L4"), 500, 900, originate_min=1200),
        Calibration("outer", ("L0", "L1", "L4", "L5"), 1000, 4000, originate_max=7000),
        Calibration("root", tuple(LANGUAGES), 3000, 9000),
    ],
    "leaves": [
        Calibration("uncertain", ("L0",), 800, 1400),
        Calibration("known", ("L3",), 600, 600, 1500, 2500),
        Calibration("open", ("L5",), 300),
        Calibration("parent", ("L2",), originate_max=2000),
    ],
    "repeated and fixed": [
        Calibration("once", ("L0", "L2", "L3"), 1000, 3000),
        Calibration("again", ("L3", "L2", "L0"), 1500, 3500),
        Calibration("fixed", ("L1", "L5"), 700, 700),
    ],
}


@pytest.mark.parametrize("case", CASES)
def test_placement_on_every_topology(case):
    calibrations = CASES[case]
    constraints = Constraints(LANGUAGES, calibrations)
    place = jax.jit(lambda children: constraints.place(Topology.from_children(children)))
    groups = {*map(numbers_of, calibrations), *(frozenset([k]) for k in range(6))}
    groups.add(frozenset(range(6)))
    for shape in SHAPES:
        children = children_of(shape)
        placement, bounds = place(children), bounds_on(shape, calibrations)
        assert bool(placement.holds) == (bounds is not None)
        if bounds is None:
            continue
        nodes = node_shapes(children)
        lower, upper = np.transpose([bounds[node] for node in nodes])
        np.testing.assert_array_equal(placement.lower, lower)
        np.testing.assert_allclose(placement.upper, upper, rtol=0, atol=2 * FIXED_WIDTH)
        clades = [leaves_of(node) for node in nodes]
        own = [len(clade) * (clade in groups) for clade in clades]
        home = [min((len(g) for g in groups if g > clade), default=0) for clade in clades]
        assert constraints.sizes[placement.own].tolist() == own
        assert constraints.sizes[placement.home].tolist() == home


@pytest.mark.parametrize(
    ("calibration", "from_below", "from_above"),
    [
        (Calibration("clade", ("L0", "L1")), False, False),
        (Calibration("modern", ("L0",), 0, 0), False, False),
        (Calibration("least", ("L0", "L1"), 500), True, False),
        (Calibration("most", ("L0",), originate_max=500), False, True),
        (Calibration("ancient", ("L0",), 500, 500), True, True),
    ],
)
def test_which_calibrations_give_years(calibration, from_below, from_above):
    constraints = Constraints(LANGUAGES, [calibration])
    assert constraints.bounds_from_below == from_below
    assert constraints.bounds_from_above == from_above


@pytest.mark.parametrize("case", ["nested", "leaves"])
def test_every_coordinate_is_a_valid_tree_with_the_stated_jacobian(case):
    calibrations, rng = CASES[case], np.random.default_rng(0)
    prior = UniformRootAge(Constraints(LANGUAGES, calibrations), max_root_age=8000)
    size = 5 + len(prior.calibrations.undated_leaves)

    @jax.jit
    def measure(children, coordinates):
        space = prior.coordinates(Topology.from_children(children))
        ages = space.to_ages(coordinates)
        jacobian = jax.jacobian(space.to_ages)(coordinates)[space.movable]
        return ages, space.from_ages(ages), space.log_jacobian(coordinates, ages), jacobian

    legal = [shape for shape in SHAPES if can_be_dated(shape, calibrations, inf)]
    for index in rng.integers(len(legal), size=40):
        children, coordinates = children_of(legal[index]), rng.normal(0, 2, size)
        ages, back, log_jacobian, jacobian = map(np.asarray, measure(children, coordinates))
        bounds = bounds_on(legal[index], calibrations)
        lower, upper = np.transpose([bounds[node] for node in node_shapes(children)])
        assert np.all((lower <= ages) & (ages <= np.minimum(upper, 8000)))
        assert np.all(ages[parents_of(children)] > ages[:-1])
        np.testing.assert_allclose(back, coordinates, atol=1e-7)
        assert log_jacobian == pytest.approx(np.linalg.slogdet(jacobian)[1], abs=1e-7)


def test_a_fixed_age_is_reported_exactly_and_ages_on_a_bound_have_coordinates():
    calibrations = CASES["repeated and fixed"]
    children = children_of(next(x for x in SHAPES if can_be_dated(x, calibrations, inf)))
    fixed = node_shapes(children).index(frozenset([1, 5]))

    @jax.jit
    def measure(children):
        prior = UniformRootAge(Constraints(LANGUAGES, calibrations))
        space = prior.coordinates(Topology.from_children(children))
        ages = space.to_ages(np.zeros(5))
        return ages, space.snapped(ages), space.from_ages(space.snapped(ages))

    ages, snapped, coordinates = map(np.asarray, measure(children))
    assert snapped[fixed] == 700
    assert np.flatnonzero(snapped != ages).tolist() == [fixed]
    assert np.isfinite(coordinates).all()
