"""The event-by-event simulator against the expected number of traits with each pattern."""

from itertools import permutations

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import expm

from ppl_lang.simulation.departures import Departures, History, evolve

DEATH, STRENGTH, RATE, VOCABULARY = 2e-4, 0.3, 1e-4, 3000
# ((A, B), C), with a catastrophe on B's edge.
HISTORY = History(
    np.array([3, 3, 4, 4]), np.array([0, 0, 0, 1500, 4000.0]), DEATH, [(700.0, 1)], STRENGTH, RATE
)


def expected_counts(departures):
    """Patterns are bit masks of the lineages that have a trait. Entry 0 is the source of births."""

    def advance(counts, years, lineages, partners):
        flow = np.zeros((8, 8))
        for lineage in lineages:
            flow[0, 1 << lineage] = DEATH * VOCABULARY
        for mask in range(1, 8):
            for lineage in (each for each in lineages if mask >> each & 1):
                flow[mask, mask] -= DEATH
                flow[mask, mask ^ 1 << lineage] += DEATH * (mask != 1 << lineage)
                others = [b for a, b in partners if a == lineage]
                for other in others:
                    flow[mask, mask] -= departures.borrowing * DEATH / len(others)
                    flow[mask, mask | 1 << other] += departures.borrowing * DEATH / len(others)
        return counts @ expm(flow * years)

    burst, depth = departures.catastrophe_births * STRENGTH * VOCABULARY, departures.borrowing_depth
    counts = np.zeros(8)
    counts[[0, 0b101]] = 1, (DEATH * VOCABULARY + RATE * burst) / (DEATH + RATE * STRENGTH)
    for age in range(4000, 0, -100):
        if age == 1500:
            counts[[0b011, 0b111]], counts[[0b001, 0b101]] = counts[[0b001, 0b101]], 0
        if age == 700:
            for mask in 0b010, 0b011, 0b110, 0b111:
                counts[mask ^ 0b010] += STRENGTH * counts[mask] * (mask != 0b010)
                counts[mask] *= 1 - STRENGTH
            counts[0b010] += burst
        lineages = [0, 2] if age > 1500 else [0, 1, 2]
        pairs = permutations(lineages, 2)
        partners = [pair for pair in pairs if (4000 if 2 in pair else 1500) - age < depth]
        counts = advance(counts, 100, lineages, partners)
    return counts[1:]


@pytest.mark.parametrize(
    "departures",
    [Departures(), Departures(0.5), Departures(2.0, 1000), Departures(catastrophe_births=2)],
    ids=["none", "global", "local", "births"],
)
def test_pattern_counts(departures):
    rng = np.random.default_rng(0)
    masks = np.concatenate(
        [[1, 2, 4] @ evolve(HISTORY, departures, VOCABULARY, rng) for _ in range(4)]
    )

    def p_value(departures):
        expected = 4 * expected_counts(departures)
        return stats.chi2.sf(np.sum((np.bincount(masks)[1:] - expected) ** 2 / expected), 7)

    assert p_value(departures) > 1e-4
    assert p_value(Departures(0.2) if departures == Departures() else Departures()) < 1e-8
