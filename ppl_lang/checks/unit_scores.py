"""Each meaning's log probability at each draw, with its own parameter integrated out.

A parameter that belongs to one meaning is fitted to that meaning alone. No weighting of the draws
can undo that, so it is integrated against its prior, for all meanings at once.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int
from numpyro.distributions import biject_to
from scipy.special import logsumexp

from ppl_lang.analysis.cell_scores import cell_scores
from ppl_lang.data import Traits
from ppl_lang.data.names import listed
from ppl_lang.distributions.plates import CHARACTER_PLATE, MEANING_PLATE
from ppl_lang.inference import Point, Target
from ppl_lang.inference.sites import Site, log_prob

type Terms = Callable[[Point, np.ndarray], tuple[Array, Array]]
type Grid = tuple[Float[np.ndarray, "nodes entries"], Float[np.ndarray, " entries"] | float]

# A grid spans so many standard deviations of the draws on each side of their mean.
_REACH = 6.0
# It has the fewest of these nodes that agree with the next, on a few draws, to this tolerance.
_NODES, _PILOTS, _TOLERANCE = (13, 19, 27, 41, 61, 91, 137, 205), 4, 0.01


class UnitScores(NamedTuple):
    logs: Float[np.ndarray, "draws units"]
    integrated: list[str]
    warnings: list[str]


def units_of(data: Any) -> tuple[list[str], Int[np.ndarray, " characters"]]:
    """The names of the meanings, or else of the characters, and each character's place there."""
    if isinstance(data, Traits) and data.meanings:
        return list(data.by_meaning()), data.meaning_numbers
    return list(data.labels), np.arange(len(data.labels))


def unit_scores(target: Target, name: str, points: Point) -> UnitScores:
    """For the observed site `name`."""
    data = target.observed[name]
    units, places = units_of(data)
    draws = [points.draw(index) for index in range(len(points.tree.ages))]
    plates = {CHARACTER_PLATE: list(data.labels), MEANING_PLATE: units}
    own = {
        site: plate
        for plate, labels in plates.items()
        if list(target.labels.get(plate, ())) == labels
        for site in target.axes.get(plate, {})
        if site in target.shapes
    }
    if len(own) == 1:
        ((site, plate),) = own.items()
        by_meaning = plate == MEANING_PLATE
        entries = places if by_meaning else np.arange(len(places))
        if (logs := _integrated(target, name, site, entries, points, draws)) is not None:
            return UnitScores(logs if by_meaning else _summed(logs, places), [site], [])
    scores = jax.jit(lambda point: cell_scores(target.sites_at(point)[name]["fn"], data))
    logs = _summed(np.array([np.asarray(scores(point)) for point in draws]), places)
    warning = f"{listed(own)} cannot be integrated out unit by unit, so expect high Pareto k."
    return UnitScores(logs, [], [warning] * bool(own))


def _summed(logs: np.ndarray, places: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(places, row) for row in logs])


def _integrated(
    target: Target, name: str, site: str, entries: np.ndarray, points: Point, draws: list[Point]
) -> Float[np.ndarray, "draws entries"] | None:
    """`None` if the site is not one number for each entry, acting on that entry alone."""
    is_movable = site in target.continuous or site in target.enumerable
    if target.shapes[site] != (entries.max() + 1,) or not is_movable:
        return None
    terms = jax.jit(partial(_terms, target, name, site, entries))
    if site in target.enumerable:
        grids: list[Grid] = [
            (np.outer(target.enumerable[site], np.ones(entries.max() + 1, int)), 0)
        ]
    else:
        free = np.asarray(lax.map(lambda point: target.unconstrain(point)[site], points))
        grids = [_grid(free, nodes) for nodes in _NODES]
    if not _is_separable(terms, draws[0], grids[0][0]):
        return None

    def integrals(grid: Grid, some: list[Point]) -> np.ndarray:
        values = ([np.asarray(terms(point, node)[0]) for node in grid[0]] for point in some)
        return np.array([logsumexp(each, axis=0) for each in values]) + grid[1]

    if len(grids) == 1:
        return integrals(grids[0], draws)
    pilots = draws[:: -(-len(draws) // _PILOTS)]
    coarse = integrals(grids[0], pilots)
    for grid, finer in pairwise(grids):
        fine = integrals(finer, pilots)
        if np.abs(fine - coarse).max() < _TOLERANCE:
            return integrals(grid, draws)
        coarse = fine
    return None


def _grid(free: Float[np.ndarray, "draws entries"], nodes: int) -> Grid:
    """Evenly spaced nodes, and the logarithm of their spacing."""
    mean, reach = free.mean(axis=0), _REACH * free.std(axis=0)
    return np.linspace(mean - reach, mean + reach, nodes), np.log(2 * reach / (nodes - 1))


def _terms(
    target: Target, name: str, site: str, entries: np.ndarray, point: Point, node: Array
) -> tuple[Float[Array, " entries"], Float[Array, ""]]:
    """Each entry's joint log density with its unconstrained value, and all the other priors."""
    log_jacobians = []

    def value_of(each: Site) -> Array:
        if each["name"] != site:
            return point.values[each["name"]]
        if site in target.enumerable:
            return node
        transform = biject_to(each["fn"].support)
        log_jacobians.append(transform.log_abs_det_jacobian(node, transform(node)))
        return transform(node)

    sites = target.trace(point.tree, value_of)
    scores = cell_scores(sites[name]["fn"], target.observed[name])
    own = sites[site]["fn"].log_prob(sites[site]["value"]) + sum(log_jacobians)
    rest = (
        log_prob(each)
        for other, each in sites.items()
        if each["type"] == "sample" and other != site and other not in target.observed
    )
    # Far out on the grid a likelihood may underflow.
    total = jnp.nan_to_num(own.at[entries].add(scores), nan=-jnp.inf, posinf=-jnp.inf)
    return total, sum(rest, jnp.zeros(()))


def _is_separable(terms: Terms, point: Point, nodes: np.ndarray) -> bool:
    """Whether each entry keeps its terms when the others take their nodes in other orders."""
    ranks = np.broadcast_to(np.arange(len(nodes))[:, None], nodes.shape)
    order = np.random.default_rng(0).permuted(ranks, axis=0)
    (plain, rest), (mixed, _) = (
        map(np.array, zip(*(terms(point, node) for node in grid), strict=True))
        for grid in (nodes, np.take_along_axis(nodes, order, axis=0))
    )
    expected = np.take_along_axis(plain, order, axis=0)
    return np.allclose(mixed, expected, rtol=1e-8, atol=1e-6) and np.allclose(rest, rest[0], 1e-12)
