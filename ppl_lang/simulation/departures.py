"""The Dollo process event by event, with borrowing and with any births at a catastrophe."""

from itertools import count
from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int


class Departures(NamedTuple):
    """Each copy of each trait is lent at `borrowing` (b) times its death rate.

    The borrower is any other lineage that split from the lender less than `borrowing_depth` years
    before. A catastrophe brings `catastrophe_births` times the reversible number, κλ/μ.
    """

    borrowing: float = 0.0
    borrowing_depth: float = np.inf
    catastrophe_births: float = 1.0


class History(NamedTuple):
    parents: Int[np.ndarray, " edges"]
    ages: Float[np.ndarray, " nodes"]
    death_rate: float
    catastrophes: list[tuple[float, int]]  # the age and the edge of each
    strength: float
    catastrophe_rate: float  # above the root


def evolve(
    history: History, departures: Departures, vocabulary: float, rng: np.random.Generator
) -> Bool[np.ndarray, "languages traits"]:
    """Every trait that reaches a language. `vocabulary` is λ/μ."""
    parents, ages, death, catastrophes, strength, rate = history
    root, burst = len(parents), departures.catastrophe_births * strength * vocabulary
    numbers, splits = count(), _split_ages(parents, ages)

    def new(mean: float) -> list[int]:
        return [next(numbers) for _ in range(rng.poisson(mean))]

    # Above the root, traits are born and die for ever, catastrophes included.
    held = {root: new((vocabulary * death + rate * burst) / (death + rate * strength))}
    ended: dict[int, list[int]] = {}
    events = [(ages[node], True, node) for node in range(root + 1)]
    events += [(age, False, edge) for age, edge in catastrophes]
    now = ages[root]
    for age, is_node, edge in sorted(events, reverse=True):
        living = list(held)
        sizes = np.array([len(held[each]) for each in living], float)
        while living:
            rates = death * (vocabulary + (1 + departures.borrowing) * sizes)
            if (now := now - rng.exponential(1 / rates.sum())) < age:
                break
            which = np.searchsorted(np.cumsum(rates), rng.random() * rates.sum())
            traits, chance = held[living[which]], rng.random() * rates[which] / death
            if chance < sizes[which]:
                traits.pop(int(chance))
            elif chance < sizes[which] + vocabulary:
                traits.append(next(numbers))
            else:
                near = splits[living[which], living] - now < departures.borrowing_depth
                near[which] = False
                if near.any():
                    other, loan = (
                        rng.choice(np.flatnonzero(near)),
                        traits[rng.integers(len(traits))],
                    )
                    held[living[other]] += [loan] * (loan not in held[living[other]])
                    sizes[other] = len(held[living[other]])
            sizes[which] = len(traits)
        now = age
        if not is_node:
            held[edge] = [trait for trait in held[edge] if rng.random() > strength] + new(burst)
        elif len(children := np.flatnonzero(parents == edge).tolist()):
            traits = held.pop(edge)
            held |= {child: traits.copy() for child in children}
        else:
            ended[edge] = held.pop(edge)

    cells = np.zeros((len(ended), next(numbers)), bool)
    for language, traits in ended.items():
        cells[language, traits] = True
    return cells[:, cells.any(axis=0)]


def _split_ages(parents: np.ndarray, ages: np.ndarray) -> Float[np.ndarray, "nodes nodes"]:
    """The age of the common ancestor of each two nodes that can be alive together."""
    splits, below = np.zeros((len(ages),) * 2), [[node] for node in range(len(ages))]
    for node, parent in enumerate(parents):
        splits[np.ix_(below[node], below[parent])] = ages[parent]
        below[parent] += below[node]
    return splits + splits.T
