"""Statistics of sampled states, and their distance from the oracle's in standard errors.

This folder makes fewer than 2,500 comparisons. Each passes the threshold by chance with
probability 4e-7 at most, so a correct sampler fails any of them less than one time in 1,000.
"""

from collections import defaultdict
from itertools import combinations
from typing import NamedTuple

import jax
import numpy as np
from oracles.exact_posterior import States, leaves
from scipy import stats

_BATCHES, _REPLICATES = 80, 16
THRESHOLD = stats.t.isf(1e-3 / 2500 / 2, _BATCHES - 1)
# A rarer event is seen too seldom for a normal approximation.
_RARE = 0.01


def statistics(family, states):
    """Numbers that do not depend on how the inner nodes are numbered."""
    parents, ages, values = states
    count, rows = len(family.languages), np.arange(len(ages))
    root, lengths = ages[:, -1], np.take_along_axis(ages, parents, 1) - ages[:, :-1]
    found = {"root": root, "root²": root**2}
    found |= {f"root in fifth {k}": root * 5 // family.max_root_age == k for k in range(5)}
    if count > 6:
        # The oracle visits too few of the topologies for any finer comparison.
        return found

    clades = np.zeros(ages.shape, int)
    clades[:, :count] = 1 << np.arange(count)
    for node in range(parents.shape[1]):
        clades[rows, parents[:, node]] += clades[:, node]
    sizes = np.bitwise_count(clades)
    found |= {"length": lengths.sum(1), "log lengths": np.log(lengths).sum(1)}
    found |= {"cherries": (sizes == 2).sum(1), "imbalance": sizes.sum(1)}
    for leaf, name in enumerate(family.languages):
        found |= {f"age {name}": ages[:, leaf], f"parent of {name}": ages[rows, parents[:, leaf]]}
    for name in values.keys() - {"catastrophes"}:
        logs = np.log(values[name]).reshape(len(ages), -1)
        found |= {f"log {name}": logs.sum(1), f"log² {name}": (logs**2).sum(1)}
        found[f"{name} by root"] = logs.sum(1) * np.log(root)
    counts = values["catastrophes"]
    found |= {f"{k} catastrophes": counts.sum(1) == k for k in range(6)}
    found |= {"catastrophes": counts.sum(1), "struck edges": (counts > 0).sum(1)}
    found["catastrophes by length"] = (counts * np.log(lengths / root[:, None])).sum(1)

    digits = 64 ** np.arange(count - 1)
    code = np.sort(clades[:, count:]) @ digits
    found |= {f"topology {t}": code == sorted(_masks(t)) @ digits for t in family.topologies()}
    for group in [*combinations(range(count), 1), *combinations(range(count), 2)]:
        edge = clades[:, :-1] == sum(1 << leaf for leaf in group)
        found[f"catastrophe above {group}"] = (edge & (counts > 0)).any(1)
        if "pace" in values:
            found[f"pace above {group}"] = (edge * np.log(values["pace"])).sum(1)
    return found


def _masks(tree):
    if not isinstance(tree, tuple):
        return []
    return [sum(1 << leaf for leaf in leaves(tree)), *_masks(tree[0]), *_masks(tree[1])]


def expectations(family, points, topologies=None):
    """Each statistic's exact mean, and the quadrature's error from independent repeats.

    Where there are too many topologies to list, give a number of `topologies` to draw.
    """
    rng, totals = np.random.default_rng(0), defaultdict(lambda: np.zeros(_REPLICATES))
    for replicate in range(_REPLICATES):
        if topologies:
            trees = [family.random_topology(rng) for _ in range(topologies)]
            weighed = family.weigh_at_random(trees, points, rng)
        else:
            weighed = family.weigh(family.topologies(), family.sobol(points, rng))
        states, weights = thinned(weighed, 2, rng)
        totals["mass"][replicate] = weights.sum()
        for name, values in statistics(family, states).items():
            totals[name][replicate] = weights @ values
    mass, exact = totals.pop("mass"), {}
    for name, total in totals.items():
        mean = total.sum() / mass.sum()
        exact[name] = mean, stats.sem(total - mean * mass) / mass.mean()
    return exact


def thinned(weighed, effort, rng):
    """Rejection sampling under an envelope of the mean weight over `effort`.

    A point above the envelope keeps its weight, so every weighted mean stays unbiased.
    """
    states, weights = zip(*weighed, strict=True)
    weights = np.concatenate(weights)
    envelope = weights.mean() / effort
    kept = envelope * rng.random(len(weights)) < weights
    states = jax.tree.map(lambda *parts: np.concatenate(parts)[kept], *states)
    return states, np.maximum(weights[kept], envelope)


def chain_scores(family, exact, draws):
    """z-scores by batch means, for draws with the axes chain, draw, …"""
    names = [*family.priors, *["catastrophes"] * ("catastrophe_rate" in family.priors)]
    flat = {n: np.concatenate(np.asarray(draws[n])) for n in ["parents", "ages", *names]}
    sampled = statistics(family, States(flat.pop("parents"), flat.pop("ages"), flat))
    scores, shares = {}, []
    for name, values in sampled.items():
        mean, quadrature = exact[name]
        if values.dtype == bool and not _RARE < mean < 1 - _RARE:
            continue
        batches = values.reshape(_BATCHES, -1).mean(1)
        # The last term lets a fixed age match to within rounding.
        error = np.hypot(stats.sem(batches), quadrature) + 1e-9 * (1 + abs(mean))
        scores[name] = (batches.mean() - mean) / error
        shares += [quadrature / error] if np.ptp(batches) else []
    return Scores(scores, np.median(shares))


def paired_scores(before, after, weights):
    """z-scores of the mean changes in independent, weighted draws."""
    changes = {name: weights * (after[name] * 1.0 - before[name]) for name in before}
    moved = {name: x for name, x in changes.items() if np.abs(x).max() > 1e-6}
    return Scores({name: x.sum() / np.linalg.norm(x) for name, x in moved.items()})


class Scores(NamedTuple):
    by_name: dict
    quadrature_share: float = 0.0  # of the standard error, for the median statistic

    @property
    def worst(self):
        return np.abs(list(self.by_name.values())).max()

    def __repr__(self):
        ranked = sorted(self.by_name.items(), key=lambda item: -abs(item[1]))
        return ", ".join(f"{name}: {score:.1f}" for name, score in ranked[:3])


def assert_agrees(scores):
    assert scores.quadrature_share < 1 / 3, f"too few points: {scores.quadrature_share=}"
    assert scores.worst < THRESHOLD
