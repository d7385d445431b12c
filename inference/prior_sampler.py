"""The ages of calibrated nodes under a model's tree prior alone.

The full sampler takes too long to compile for a quick look. This one takes turns at its regrafts
and at Hamiltonian trajectories of fixed length, and accepts both by the model's own density.
"""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int
from numpyro.primitives import Messenger

from ppl_lang.distributions import TreePrior
from ppl_lang.inference import regrafting, tree_moves
from ppl_lang.inference.chart import Chart
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.metropolis import accept_or_reject, acceptance, stay
from ppl_lang.inference.sites import Site
from ppl_lang.inference.start import start_points
from ppl_lang.inference.target import Point, Target
from ppl_lang.trees import Topology

CHAINS = 4
_LEAPFROG_STEPS = 16
# Independent draws are cheap, so this many are tried for each draw of a chain.
_TRIES = 20
_TREE_STEPS = 32
_ACCEPTANCE = 0.7


class _TreeDeclared(Exception):
    pass


class _UntilTree(Messenger):
    def postprocess_message(self, site: Site) -> None:
        if isinstance(site.get("fn"), TreePrior):
            raise _TreeDeclared


class _NoData(Guide):
    def __init__(self) -> None:
        pass

    def regraft_costs(self, topology: Topology, moved: Array) -> Int[Array, " nodes"]:
        return jnp.zeros(topology.root + 1, int)


def prior_ages(
    target: Target,
    groups: Int[np.ndarray, " nodes"],
    on_parent: Bool[np.ndarray, " nodes"],
    draws: int,
) -> Float[np.ndarray, "chains draws nodes"]:
    """At least `draws` draws a chain of the age of each group's ancestor, or of its parent."""
    prior, rngs = _tree_prior(target), np.random.default_rng(0).spawn(CHAINS)
    if not prior.continuous:
        sites = prior.trace(None, lambda site: site["value"]).values()
        (tree,) = (site["fn"] for site in sites if isinstance(site.get("fn"), TreePrior))
        direct = tree.dated_ages(rngs[0], _TRIES * CHAINS * draws)[:, groups]
        if (each := len(direct) // CHAINS) >= draws:
            return direct[: CHAINS * each].reshape(CHAINS, each, -1)
    return chain_ages(prior, groups, on_parent, draws, rngs)


def chain_ages(
    prior: Target,
    groups: Int[np.ndarray, " nodes"],
    on_parent: Bool[np.ndarray, " nodes"],
    draws: int,
    rngs: Sequence[np.random.Generator],
) -> Float[np.ndarray, "chains draws nodes"]:
    """The same from one chain for each generator, after a warm-up."""
    iterate = jax.jit(partial(_iterate, prior, groups, on_parent))
    warm_up, chains = draws // 3, []
    for point, rng in zip(start_points(prior, rngs), rngs, strict=True):
        size = sum(np.size(each) for each in [point.tree.ages, *point.values.values()])
        step_size, ages = 0.1, []
        for iteration in range(-warm_up, draws):
            noise = rng.random((_TREE_STEPS, 2 + regrafting.NOISE)), rng.normal(size=size)
            point, age, chance = iterate(point, step_size * rng.uniform(0.3, 1.3), *noise)
            if iteration < 0:
                step_size *= np.exp(0.5 * (float(chance) - _ACCEPTANCE))
            else:
                ages.append(np.asarray(age))
        chains.append(ages)
    return np.array(chains)


def _tree_prior(target: Target) -> Target:
    """The model as far as its tree. No later site but the data changes the tree's distribution."""

    def model() -> None:
        with suppress(_TreeDeclared), _UntilTree():
            target.model()

    names = Target(model, moves=target.moves).shapes
    fixed = {name: value for name, value in target.fixed.items() if name in names}
    return Target(model, fixed, target.moves)


def _iterate(
    prior: Target,
    groups: np.ndarray,
    on_parent: np.ndarray,
    point: Point,
    step_size: Array,
    noise: Float[Array, "steps noise"],
    momentum: Array,
) -> tuple[Point, Array, Array]:
    """Also gives the wanted ages, and the trajectory's chance of acceptance."""
    point = _rearrange(prior, point, noise[1:])
    point, chance = _trajectory(prior, point, step_size, momentum, noise[0, 0])
    table, topology = prior.tree_space.calibrations, point.tree.topology
    nodes = table.nodes(topology, table.place(topology), groups, on_parent)
    return point, point.tree.ages[nodes], chance


def _rearrange(prior: Target, point: Point, noise: Float[Array, "steps noise"]) -> Point:
    """Regraft clades that are chosen uniformly and, if the prior has a rate, rescale time."""

    def step(old: tuple[Point, Array], each: tuple[Array, Array]) -> tuple[Any, None]:
        index, noise = each
        node = (noise[-1] * point.tree.topology.root).astype(jnp.int32)
        proposal, _ = regrafting.regraft(prior, _NoData(), old[0], node, noise[:-2])
        if prior.continuous:
            rescaled = tree_moves.rescale(prior, old[0], noise[:3])
            proposal = jax.tree.map(partial(jnp.where, index % 4 == 1), rescaled, proposal)
        proposal = jax.tree.map(partial(jnp.where, index == 0), stay(old[0]), proposal)
        new = proposal.point, prior.density(proposal.point).log_prior
        return accept_or_reject(noise[-2], new[1] - old[1] + proposal.log_ratio, new, old), None

    return lax.scan(step, (point, jnp.array(-jnp.inf)), (jnp.arange(len(noise)), noise))[0][0]


def _trajectory(
    prior: Target, point: Point, step_size: Array, momentum: Array, uniform: Array
) -> tuple[Point, Array]:
    chart = Chart(prior, point, prior.memo(point))

    def log_density(position: Array) -> tuple[Array, Point]:
        moved, density = chart.locate(position)
        return density.log_prior, moved

    def leap(carry: tuple[Array, Array, Point], ends_a_step: Array) -> tuple[Any, Array]:
        """The end of one leapfrog step and the start of the next, which share a gradient."""
        position, momentum, _ = carry
        (value, moved), slope = jax.value_and_grad(log_density, has_aux=True)(position)
        momentum += ends_a_step * step_size / 2 * slope
        log_joint = value - jnp.sum(momentum**2) / 2
        momentum += step_size / 2 * slope
        return (position + step_size * momentum, momentum, moved), log_joint

    start = chart.position, momentum[: len(chart.position)], point
    (_, _, moved), log_joints = lax.scan(leap, start, jnp.arange(_LEAPFROG_STEPS + 1) > 0)
    log_ratio = log_joints[-1] - log_joints[0]
    return accept_or_reject(uniform, log_ratio, moved, point), acceptance(log_ratio)
