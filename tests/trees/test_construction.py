"""Start trees and the verdict on feasibility, against a search of all topologies."""

import re
from collections import Counter
from math import inf

import numpy as np
import pytest
from trees.plain import all_shapes, can_be_dated, names, node_shapes, random_calibrations

from ppl_lang.data import Calibration, InputError
from ppl_lang.trees import Constraints
from ppl_lang.trees.construction import checked_constraints, random_children


def is_feasible(count, calibrations, max_root_age):
    shapes = all_shapes(tuple(range(count)))
    return any(can_be_dated(shape, calibrations, max_root_age) for shape in shapes)


def assert_right_verdict(count, calibrations, bound, rng):
    """Gives the number of constraints in conflict."""
    if is_feasible(count, calibrations, bound):
        constraints = checked_constraints(names(count), calibrations, bound)
        for _ in range(5):
            shape = node_shapes(random_children(constraints, bound, rng))[-1]
            assert shape in all_shapes(tuple(range(count)))
            assert can_be_dated(shape, calibrations, bound), calibrations
        return 0
    with pytest.raises(InputError, match="cannot all hold") as caught:
        checked_constraints(names(count), calibrations, bound)
    named = [each for each in calibrations if re.search(rf"\b{each.name} \(", str(caught.value))]
    bound = bound if "max_root_age" in str(caught.value) else inf
    assert not is_feasible(count, named, bound)
    for spared in named:
        assert is_feasible(count, [each for each in named if each != spared], bound)
    assert bound == inf or is_feasible(count, named, inf)
    return len(named) + (bound < inf)


@pytest.mark.parametrize(("count", "cases"), [(4, 400), (5, 200), (6, 40)])
def test_random_calibrations_give_a_valid_start_or_a_minimal_conflict(count, cases):
    rng = np.random.default_rng(count)
    conflicts = Counter(
        assert_right_verdict(count, random_calibrations(count, rng), rng.choice([1950, 9950]), rng)
        for _ in range(cases)
    )
    assert min(conflicts[0], conflicts[2]) > cases / 10


def test_bounds_on_the_parent_of_every_language():
    """Here no single clade is at fault: it is a matter of who can meet whom."""
    rng, conflicts = np.random.default_rng(0), Counter()
    for _ in range(150):
        opens = rng.integers(0, 6, 5) * 200.0
        closes = opens + rng.integers(0, 4, 5) * 200 + 100
        calibrations = [
            Calibration(f"c{k}", (f"L{k}",), originate_min=opens[k], originate_max=closes[k])
            for k in range(5)
        ]
        conflicts[assert_right_verdict(5, calibrations, inf, rng)] += 1
    assert conflicts[0] > 15 < conflicts[5]


@pytest.mark.parametrize(
    "calibrations",
    [
        [],
        [Calibration("pair", ("L0", "L3"), 500, 900), Calibration("old", ("L1",), 2000, 2000)],
        [
            Calibration("young", ("L0",), originate_max=500),
            Calibration("old", ("L1",), 2000, 2000),
            Calibration("late", ("L2",), originate_min=1000),
        ],
    ],
)
def test_starts_reach_every_legal_topology(calibrations):
    constraints, rng = Constraints(names(5), calibrations), np.random.default_rng(0)
    legal = {x for x in all_shapes(tuple(range(5))) if can_be_dated(x, calibrations, inf)}
    starts = [random_children(constraints, inf, rng) for _ in range(30 * len(legal))]
    assert {node_shapes(children)[-1] for children in starts} == legal


def test_a_thousand_nested_clades_need_no_recursion():
    languages = names(1100)
    calibrations = [Calibration(f"c{k}", tuple(languages[:k]), k) for k in range(2, 1100)]
    children = random_children(Constraints(languages, calibrations), inf, np.random.default_rng(0))
    assert np.sort(children, axis=1).tolist() == [[0, 1], *([k, 1098 + k] for k in range(2, 1100))]


@pytest.mark.parametrize(
    "outer",
    [
        Calibration("outer", ("L0", "L1", "L2"), max=1000),
        Calibration("outer", ("L0", "L1"), originate_max=1000),
    ],
)
def test_a_parent_must_be_strictly_older(outer):
    with pytest.raises(InputError, match=r"inner \(.*outer \("):
        checked_constraints(names(4), [Calibration("inner", ("L0", "L1"), 1000), outer], inf)
