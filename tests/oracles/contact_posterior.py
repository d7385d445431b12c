"""Independent, weighted draws from the posterior of a small family with contacts.

Trees and rates come from a `Family`, and contacts from their prior. The weight is the likelihood,
which follows the languages back in time to find the tree that each choice of outcomes displays.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import stats

from .exact_posterior import Family, States
from .pattern_laws import (
    Process,
    as_recorded,
    canonical,
    mixed,
    outlier_law,
    pattern_law,
)


def clade_masks(parents):
    """For each row and node, the languages below it as bits."""
    count, rows = parents.shape[1] // 2 + 1, np.arange(len(parents))
    masks = np.zeros((len(parents), 2 * count - 1), int)
    masks[:, :count] = 1 << np.arange(count)
    for node in range(2 * count - 2):
        masks[rows, parents[:, node]] += masks[:, node]
    return masks


def _choose(weights, rng):
    """An index on the last axis."""
    running = np.cumsum(weights, axis=-1)
    return np.sum(running < rng.random((*weights.shape[:-1], 1)) * running[..., -1:], axis=-1)


@dataclass
class ContactFamily:
    """`family` has priors for `change_rate`, `borrowability` and each edge's `pace`.

    A character is its kind and its cells, such as "h0 a/b ? a". The kind says whether the
    homoplastic state, h0, is "known" or "unknown".
    """

    family: Family
    characters: tuple
    room: int
    expected: float
    strengths: tuple  # a Dirichlet's, for no loan, a to b and b to a
    to_homoplastic: float
    from_homoplastic: float
    root_homoplastic: float
    shape: float
    outliers: tuple  # weight and concentration

    @property
    def cells(self):
        return [
            [() if cell == "?" else tuple(cell.split("/")) for cell in text.split()]
            for _, text in self.characters
        ]

    @property
    def number_chances(self):
        poisson = stats.poisson.pmf(np.arange(self.room + 1), self.expected)
        return poisson / poisson.sum()

    def prior(self, points, rng):
        """For each topology, so many states and their weights."""
        for states, weights in self.family.weigh_at_random(self.family.topologies(), points, rng):
            yield states._replace(values=states.values | self._contacts(states, rng)), weights

    def posterior(self, points, rng):
        """As `prior`, and with the inherited states and the outcomes of the contacts."""
        sizes = [len(cell) for row in self.cells for cell in row if len(cell) > 1]
        choices = np.array(list(product(range(3), repeat=self.room)))
        for states, weights in self.prior(points, rng):
            states.values["inherited"] = rng.integers(sizes, size=(points, len(sizes)))
            terms = np.stack([self._joint(states, outcomes) for outcomes in choices], axis=-1)
            states.values["outcomes"] = choices[_choose(terms, rng)].swapaxes(1, 2)
            yield states, weights * terms.sum(axis=-1).prod(axis=-1)

    def _contacts(self, states, rng):
        parents, ages, _ = states
        points, edges = parents.shape
        number = rng.choice(self.room + 1, (points, 1), p=self.number_chances)
        active = rng.permuted(np.arange(self.room) < number, axis=1)
        feet, tops = ages[:, :-1], np.take_along_axis(ages, parents, 1)
        low = np.maximum(feet[:, None], feet[:, :, None]).reshape(points, -1)
        high = np.minimum(tops[:, None], tops[:, :, None]).reshape(points, -1)
        shared = np.maximum(high - low, 0) * (1 - np.eye(edges)).ravel()
        pairs = _choose(np.stack([shared] * self.room, axis=1), rng)
        ends = np.stack(np.divmod(pairs, edges), axis=-1)
        below = clade_masks(parents)[np.arange(points)[:, None, None], ends]
        return {
            "active": active,
            "ends": ends,
            "anchors": _choose(below[..., None] >> np.arange(edges // 2 + 1) & 1, rng),
            "contact_ages": rng.uniform(*(np.take_along_axis(x, pairs, 1) for x in (low, high))),
            "strengths": rng.dirichlet(self.strengths, (points, self.room)),
        }

    def _joint(self, states, outcomes):
        """By state and character, the chance of these outcomes and the cells."""
        values = states.values
        joint = np.zeros((len(states.ages), len(self.characters)))
        rows = np.flatnonzero(self._chance(values, outcomes) > 0)
        some = States(states.parents[rows], states.ages[rows], {n: values[n][rows] for n in values})
        joint[rows] = self._chance(some.values, outcomes)[:, None] * self._given(some, outcomes)
        return joint

    def _chance(self, values, outcomes):
        lent = (values["active"] * values["borrowability"][:, None])[..., None]
        chances = lent * values["strengths"]
        chances[..., 0] = 1 - chances[..., 1:].sum(axis=-1)
        return chances[:, np.arange(self.room), outcomes].prod(axis=1)

    def _given(self, states, outcomes):
        """By state and character, the chance of the cells given the outcomes."""
        count, (weight, concentration) = len(self.family.languages), self.outliers
        complete = self._law(states, _displayed(states, outcomes))
        found, picks = [], iter(states.values["inherited"].T)
        for (kind, _), row in zip(self.characters, self.cells, strict=True):
            missing = [v for v, cell in enumerate(row) if not cell]
            names = () if kind == "unknown" else ("h0",)
            law = as_recorded(complete, missing, bool(names))
            law = mixed(law, outlier_law(count, missing, concentration, names), weight)
            chosen = [next(picks) if len(cell) > 1 else 0 for cell in row]
            chance = np.zeros(len(states.ages))
            for options in product(*(enumerate(cell or [None]) for cell in row)):
                pattern = canonical([x if x in (None, "h0") else ord(x) for _, x in options])
                matches = True
                for (k, _), pick in zip(options, chosen, strict=True):
                    matches &= k == pick
                chance += matches * law[pattern]
            found.append(chance)
        return np.stack(found, axis=1)

    def _law(self, states, shares):
        """The states are enumerated in groups, by the clades of the tree that they display."""
        values, count, root = states.values, len(self.family.languages), self.root_homoplastic
        process = Process(self.to_homoplastic, self.from_homoplastic)
        shapes = shares[:, 1:-1].any(axis=2) @ (1 << np.arange(1, (1 << count) - 1))
        lengths = np.take_along_axis(states.ages, states.parents, 1) - states.ages[:, :-1]
        means = values["change_rate"][:, None] * values["pace"] * lengths
        decays = np.einsum("kne,nme->mkn", process.log_decays(means, self.shape), shares)
        law = {}
        for shape in np.unique(shapes):
            rows = np.flatnonzero(shapes == shape)
            clades = sorted((x for x in range(1 << count) if shape >> x & 1), key=int.bit_count)
            clades.append((1 << count) - 1)
            parents = [
                next(k for k, above in enumerate(clades) if above != x and above & x == x)
                for x in clades[:-1]
            ]
            matrices = [process.transitions(decays[clade][:, rows]) for clade in clades]
            # Loans can make all the languages meet below the root, which leaves a stem.
            stem = root * matrices[-1][0, 0] + (1 - root) * matrices[-1][1, 0]
            order = np.maximum(np.arange(len(clades)) - count + 1.0, 0)
            for pattern, chance in pattern_law(
                np.array(parents), order, lambda edge, _, m=matrices: m[edge], [stem, 1 - stem]
            ).items():
                law.setdefault(pattern, np.zeros(len(shapes)))[rows] = chance
        return law


def _displayed(states, outcomes):
    """By state, set of languages and edge: the share of the edge that leads to just those."""
    parents, ages, values = states
    (points, edges), rows = parents.shape, np.arange(len(parents))
    count = edges // 2 + 1
    feet, tops = ages[:, :-1], np.take_along_axis(ages, parents, 1)
    carried, shares = np.zeros((points, edges), int), np.zeros((points, 1 << count, edges))
    carried[:, :count] = 1 << np.arange(count)
    times, last = np.column_stack([ages[:, count:], values["contact_ages"]]), np.zeros((points, 1))
    for event in np.argsort(times, axis=1).T:
        now = times[rows, event][:, None]
        passed = np.clip(now, feet, tops) - np.clip(last, feet, tops)
        shares[rows[:, None], carried, np.arange(edges)] += passed / (tops - feet)
        for node in range(count, edges):
            here = event == node - count
            carried[here, node] = (carried * (parents == node)).sum(axis=1)[here]
        for contact in np.flatnonzero(outcomes):
            here = np.flatnonzero(event == count - 1 + contact)
            lender, borrower = values["ends"][here, contact].T[
                :: 1 if outcomes[contact] == 1 else -1
            ]
            carried[here, lender] |= carried[here, borrower]
            carried[here, borrower] = 0
        last = now
    return shares
