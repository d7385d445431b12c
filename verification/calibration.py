"""Simulation-based calibration: the truth's rank among the posterior's draws must be uniform.

python verification/calibration.py REPLICATES [STUDY…]

Each replicate draws a tree and parameters from the prior, and data from those. A chain then starts
from a random tree, and warms up and samples as in a fit.
"""

import sys
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from arviz_stats.base import array_stats
from replicates import BinaryData, MultistateData, guide_of, guide_tables
from scipy import stats

from ppl_lang import models
from ppl_lang.data import Calibration
from ppl_lang.distributions import UniformRootAge
from ppl_lang.inference import Point, Target
from ppl_lang.inference.chain import Chain
from ppl_lang.inference.devices import COMPILER_OPTIONS, find_device
from ppl_lang.inference.iteration import iterate
from ppl_lang.inference.start import start_points
from ppl_lang.inference.target import OUTCOMES
from ppl_lang.models.family_tree import TreeOptions
from ppl_lang.trees import Constraints

# Of these ranks, 5 at each end lie outside the 95% interval.
RANKS, OUTSIDE, BINS = 200, 5, 10
# The chance that a right sampler fails a study, shared out among its tests.
LEVEL = 0.01
MAX_ROOT_AGE = 8000.0
_FIRST_DRAWS, _MOST_DRAWS, _POOL = 600, 9600, 100_000


class Study(NamedTuple):
    model: object
    data: BinaryData | MultistateData
    calibrations: list[Calibration]
    priors: dict[str, float]


def between(name, low, high):
    return {f"{name}.low": low, f"{name}.high": high}


EIGHT, SIX = tuple("ABCDEFGH"), tuple("ABCDEF")
DATED = [
    Calibration("clade", EIGHT[:3], 1000.0, 3000.0),
    Calibration("ancient", EIGHT[3:4], 500.0, 1500.0),
    Calibration("root", EIGHT, 4000.0),
]
BINARY = between("death_rate", 1e-4, 4e-4) | between("observed_fraction", 0.8, 1.0)
STUDIES = {
    "dollo": Study(
        models.dollo,
        BinaryData(EIGHT, 150),
        DATED,
        BINARY
        | between("catastrophe_strength", 0.15, 0.5)
        | {"catastrophe_rate.concentration": 4.0, "catastrophe_rate.rate": 30_000.0},
    ),
    "relaxed": Study(
        partial(models.dollo, clock="relaxed", catastrophes=False),
        BinaryData(EIGHT, 150),
        DATED,
        BINARY,
    ),
    "homoplasy": Study(
        partial(models.homoplasy, max_contacts=3),
        MultistateData(SIX, 40),
        [Calibration("root", SIX, 4000.0)],
        between("change_rate", 5e-5, 2e-4)
        | between("edge_spread", 0.2, 0.8)
        | between("to_homoplastic", 0.0, 0.3)
        | between("borrowability", 0.5, 1.0)
        | {"rate_spread.scale": 0.5, "contact_strengths.concentration": [6.0, 1.0, 1.0]},
    ),
}


def target_of(study, data):
    table = Constraints(data.languages, study.calibrations)
    options = TreeOptions(max_root_age=MAX_ROOT_AGE)
    return Target(partial(study.model, data, table, tree_options=options), study.priors)


def prior_trees(prior, count, rng):
    """By rejection from trees without constraints, whose ancient languages get uniform ages."""
    table = prior.calibrations
    free = UniformRootAge(Constraints(table.languages), prior.max_root_age)
    leaves = table.undated_leaves

    def candidate(key):
        key, other = jax.random.split(key)
        tree, (low, high) = free.draw(key), (table.min[leaves], table.max[leaves])
        ages = jax.random.uniform(other, leaves.shape, float, low, high)
        dated = tree._replace(ages=tree.ages.at[leaves].set(ages))
        return dated, prior.log_prob(dated.pack()) - free.log_prob(tree.pack())

    candidates, found, bound = jax.jit(jax.vmap(candidate)), [], None
    while len(found) < count:
        keys = jax.random.split(jax.random.key(rng.integers(1 << 63)), _POOL)
        trees, logs = jax.device_get(candidates(keys))
        bound = logs.max() + 0.5 if bound is None else bound
        assert logs.max() < bound
        for index in np.flatnonzero(np.log(rng.random(_POOL)) < logs - bound):
            found.append(jax.tree.map(lambda x, index=index: x[index], trees))
    return found[:count]


def quantities(draws):
    """Numbers that mean the same in every draw, from a dictionary with a first axis of draws."""
    parents, ages = draws["parents"], draws["ages"]
    rows, below = np.arange(len(ages)), np.tile(1 << np.arange(ages.shape[1]), (len(ages), 1))
    leaves = (ages.shape[1] + 1) // 2
    below[:, leaves:] = 0
    for node in range(parents.shape[1]):
        below[rows, parents[:, node]] += below[:, node]
    skipped = ("parents", "ages", "diverging", "n_steps", "homoplastic_state")
    found = {}
    for name, values in draws.items():
        if name in ("catastrophes", "borrowed", "outlier"):
            found[name] = (values * (1.0 if name == "catastrophes" else values > 0)).sum(
                axis=tuple(range(1, values.ndim))
            )
        elif (
            name[0] != "_" and name not in skipped and (values.ndim == 1 or name[:8] != "contact_")
        ):
            found[name] = values.reshape(len(values), -1)[:, 0]
    for a, b in [(0, 1), (2, 3), (4, 5)]:
        has_a, has_b = below >> a & 1, below >> b & 1
        names = "ABCDEF"[a] + "ABCDEF"[b]
        found[f"age of {names}"] = ages[rows, np.argmax(has_a & has_b, axis=1)]
        found[f"edges between {names}"] = (has_a ^ has_b).sum(axis=1)
    return found | {"age of D": ages[:, 3]}


def replicates(study, count, seed):
    """For each replicate, its quantities at the truth and in the draws."""
    rng, plain = np.random.default_rng(seed), target_of(study, study.data.like)
    ((observed, like),) = plain.observed.items()

    @jax.jit
    def simulate(key, tree):
        keys = iter(jax.random.split(key, len(plain.shapes) + 1))
        sites = plain.trace(tree, lambda site: site["fn"].sample(next(keys)))
        values = {name: sites[name]["value"] for name in plain.shapes}
        return values, sites[observed]["fn"].simulate(next(keys), like)

    def report(target, key, point):
        return target.report(key, point, target.memo(point))[1]

    @jax.jit
    def draw_at(tables, key, point):
        with study.data.given(tables) as data:
            return report(target_of(study, data), key, point)

    @partial(jax.jit, compiler_options=COMPILER_OPTIONS)
    def step(tables, guide, key, point, tuning):
        with study.data.given(tables) as data:
            return iterate(target_of(study, data), guide_of(guide), key, point, tuning)

    prior = UniformRootAge(plain.tree_space.calibrations, MAX_ROOT_AGE)
    trees, starts = prior_trees(prior, count, rng), start_points(plain, rng.spawn(count))
    for number, (tree, start, own) in enumerate(zip(trees, starts, rng.spawn(count), strict=True)):
        keys = jax.random.split(jax.random.key(own.integers(1 << 63)))
        values, cells = simulate(keys[0], tree)
        values = {name: jnp.asarray(values[name], float) for name in values}
        point = Point(tree, values | {x: y for x, y in start.values.items() if x == OUTCOMES})
        data = study.data.read(np.asarray(cells))
        tables, guide = jax.device_put((study.data.tables(data), guide_tables(data)))
        truth = draw_at(tables, keys[1], point)
        if not number:
            as_read = jax.jit(partial(report, target_of(study, data)))(keys[1], point)
            np.testing.assert_allclose(truth["log_posterior"], as_read["log_posterior"], 1e-12)
        chain = Chain(partial(step, tables, guide), start, own)
        yield quantities({x: np.asarray(y)[None] for x, y in truth.items()}), sampled(chain)


def sampled(chain):
    """Draws that are nearly independent. A slow chain runs longer, up to a limit."""
    chain.warm_up(lambda: False)
    count = _FIRST_DRAWS
    while True:
        chain.sample(count, 1, lambda: False)
        draws = quantities({x: np.array([y[x] for y in chain.draws]) for x in chain.draws[0]})
        least = min(array_stats.ess(x[None]) for x in draws.values() if np.ptp(x))
        if least > RANKS / 2 or count == _MOST_DRAWS:
            return {name: x[:: count // RANKS][: RANKS - 1] for name, x in draws.items()}
        count *= 2


def ranks_of(pairs, rng):
    """By quantity, the truth's rank in each replicate. Ties are broken at random."""
    return {
        name: np.array([
            np.sum(draws[name] < truth[name]) + rng.integers(1 + np.sum(draws[name] == truth[name]))
            for truth, draws in pairs
        ])
        for name in pairs[0][0]
    }  # fmt: skip


def p_values(ranks):
    """That the ranks are uniform, by Kolmogorov and by bins; and that the intervals cover."""
    covered = np.sum((ranks >= OUTSIDE) & (ranks < RANKS - OUTSIDE))
    return (
        stats.kstest((ranks + 0.5) / RANKS, "uniform").pvalue,
        stats.chisquare(np.bincount(ranks * BINS // RANKS, minlength=BINS)).pvalue,
        stats.binomtest(covered, len(ranks), 1 - 2 * OUTSIDE / RANKS).pvalue,
    ), covered / len(ranks)


def failures(ranks):
    return [name for name, x in ranks.items() if min(p_values(x)[0]) < LEVEL / 3 / len(ranks)]


def main(count, *names):
    find_device("cpu")
    failed = []
    for name in names or STUDIES:
        pairs = []
        for pair in replicates(STUDIES[name], int(count), seed=0):
            pairs.append(pair)
            print(f"{name}: {len(pairs)} of {count}", end="\r", file=sys.stderr, flush=True)
        ranks = ranks_of(pairs, np.random.default_rng(0))
        print(f"\n{name} | covered | p: Kolmogorov | p: bins | p: coverage | narrowing")
        for quantity, each in ranks.items():
            tests, covered = p_values(each)
            spreads = np.array([[x[quantity].item(), y[quantity].var()] for x, y in pairs])
            narrowing = np.sqrt(spreads[:, 1].mean() / max(spreads[:, 0].var(), 1e-300))
            print(quantity, *(f"{x:.3f}" for x in (covered, *tests, narrowing)), sep=" | ")
        failed += [f"{name}: {quantity}" for quantity in failures(ranks)]
    sys.exit(f"Not calibrated: {', '.join(failed)}" if failed else None)


if __name__ == "__main__":
    main(*sys.argv[1:])
