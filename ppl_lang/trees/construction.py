"""Random topologies that can meet the constraints, and the reason where none can.

Each constrained clade is built from its *parts*, the largest groups inside it. A part must meet
its first relative inside a window: after `opens`, its own least age or its originate minimum,
and before `closes`, its originate maximum. Parts can be joined exactly when the second window to
open does so before any closes, since all others can then join that first pair one by one.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np
from jaxtyping import Int

from ppl_lang.data import Calibration, InputError
from ppl_lang.trees.constraints import Constraints

type _Parts = Int[np.ndarray, " parts"]

_RANDOM_SPLITS = 20


def random_children(
    constraints: Constraints, max_root_age: float, rng: np.random.Generator
) -> Int[np.ndarray, "inner 2"]:
    """`Topology.children` of a random tree whose nodes all have room between their bounds."""
    constraints = constraints.without_freedom()
    count = len(constraints.languages)
    members = defaultdict(list)
    for group in range(constraints.family):
        members[int(constraints.enclosing[group])].append(group)
    least = constraints.min.copy()
    for group in range(count, constraints.family + 1):
        inside = members[group]
        least[group] = max(least[group], *least[inside], *constraints.originate_min[inside])
    opens, closes = np.maximum(least, constraints.originate_min), constraints.originate_max
    cramped = np.where(constraints.sizes == 1, least > constraints.max, least >= constraints.max)
    if np.any(cramped | (opens >= closes)) or least[constraints.family] >= max_root_age:
        raise InputError("they leave no room for an age that they bound")

    def can_hang(parts: _Parts, age: float) -> bool:
        first_meeting = age if len(parts) == 1 else np.partition(opens[parts], 1)[1]
        return bool(first_meeting < closes[parts].min())

    children = np.zeros((count - 1, 2), np.int32)
    pending = [(np.array([constraints.family]), np.zeros(1, np.int32))]
    node = 2 * count - 1
    while pending:
        parts, slot = pending.pop()
        age = opens[parts].max()
        if len(parts) == 1:
            if parts[0] < count:
                slot[0] = parts[0]
                continue
            parts, age = np.array(members[parts[0]]), least[parts[0]]
        for sides in _splits(rng.permutation(parts), rng):
            if all(can_hang(side, age) for side in sides):
                break
        else:
            raise InputError("a clade's parent is bounded to ages at which it can have no relative")
        slot[0] = node = node - 1
        pending += [(side, children[node - count, k:]) for k, side in enumerate(sides)]
    return children


def _splits(parts: _Parts, rng: np.random.Generator) -> Iterator[tuple[_Parts, _Parts]]:
    """Random splits in two, then all that take off one or two parts.

    If any split works, one of the latter does: keep the first pair of the side that starts later,
    and move the rest of that side across.
    """
    for _ in range(_RANDOM_SPLITS):
        shuffled, cut = rng.permutation(parts), rng.integers(1, len(parts))
        yield shuffled[:cut], shuffled[cut:]
    for size in range(1, min(3, len(parts))):
        for taken in map(list, combinations(range(len(parts)), size)):
            yield parts[taken], np.delete(parts, taken)


def checked_constraints(
    languages: Sequence[str], calibrations: Sequence[Calibration], max_root_age: float
) -> Constraints:
    """The constraints if a tree can meet them, or else an error that names a smallest conflict."""

    def fault(some: Sequence[Calibration], bound: float) -> str | None:
        try:
            random_children(Constraints(languages, some), bound, np.random.default_rng(0))
        except InputError as error:
            return str(error)
        return None

    if not fault(calibrations, max_root_age):
        return Constraints(languages, calibrations)
    bound = np.inf if fault(calibrations, np.inf) else max_root_age
    conflict = list(calibrations)
    # Dropping long runs first makes this quick even for the many clades of a fixed topology.
    for run in (2**power for power in reversed(range(len(conflict).bit_length()))):
        for index in reversed(range(0, len(conflict), run)):
            if fault(rest := conflict[:index] + conflict[index + run :], bound):
                conflict = rest
    names = [_described(each) for each in conflict]
    names += [f"max_root_age ({bound:g})"] if np.isfinite(bound) else []
    raise InputError(
        f"These constraints cannot all hold: {'; '.join(names)}. "
        f"The cause: {fault(conflict, bound)}."
    )


def _described(each: Calibration) -> str:
    facts = [each.taxa[0] if len(each.taxa) == 1 else f"{len(each.taxa)} languages"]
    facts += [f"{"parent's age" if x.on_parent else 'age'} {x}" for x in each.datings]
    return f"{each.name} ({', '.join(facts)})"
