"""The Gibbs and Metropolis kernel for catastrophes."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from ppl_lang.inference import catastrophe_moves as moves
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.metropolis import accept_or_reject, acceptance, kind_of, stay
from ppl_lang.inference.springs import Springs
from ppl_lang.inference.target import Point, Target

# A calibrated age gives way as if its standard deviation were this share of its range.
_SLACK = 0.1


class CatastropheTuning(NamedTuple):
    counts: Int[Array, " 3"]  # births or deaths, lattice steps and flips in one call
    eagerness: Float[Array, ""]  # scales the number of edges that a flip changes


class _State(NamedTuple):
    point: Point
    log_density: Float[Array, ""]
    flip_log_chances: Float[Array, "3 edges"]


def catastrophe_kernel(
    target: Target,
    guide: Guide,
    memo: list[Any],
    key: Array,
    point: Point,
    heat: Array,
    tuning: CatastropheTuning,
) -> tuple[Point, Float[Array, ""]]:
    """Also gives the mean acceptance of the flips."""
    name, topology = target.catastrophes, point.tree.topology
    ridges = moves.has_ridges(target)
    proposals = [
        lambda old, noise: stay(old.point),
        lambda old, noise: moves.birth_or_death(target, old.point, noise),
    ]
    if ridges:
        # No move here changes the death rate, so all the steps share one set of springs.
        space = target.tree_space.coordinates(topology)
        variances = guide.change_variances(topology) / moves.rates_at(target, point).death ** 2
        springs = Springs.of(topology, variances, (_SLACK * (space.upper - space.lower)) ** 2)
        proposals += [
            lambda old, noise: moves.lattice_gibbs(target, space, old.point, noise),
            lambda old, noise: moves.flip(target, springs, old.point, old.flip_log_chances, noise),
        ]

    def evaluate(point: Point) -> _State:
        def log_density(ages: Array, counts: Array) -> Array:
            moved = Point(point.tree._replace(ages=ages), point.values | {name: counts})
            return target.density(moved, memo).tempered(heat)

        value, slopes = jax.value_and_grad(log_density, (0, 1))(point.tree.ages, point.values[name])
        if not ridges:
            return _State(point, value, jnp.zeros((3, topology.root)))
        return _State(
            point, value, moves.flip_log_chances(target, springs, point, slopes, tuning.eagerness)
        )

    def step(index: Array, carry: tuple[_State, Array]) -> tuple[_State, Array]:
        old, accepted = carry
        size = max(2 * len(point.tree.ages), 2 + moves.MOST_AT_ONCE)
        noise = jax.random.uniform(jax.random.fold_in(key, index), (size + 1,))
        kind = jnp.minimum(kind_of(index, tuning.counts), len(proposals) - 1)
        proposal = lax.switch(kind, proposals, old, noise[:-1])
        new = evaluate(proposal.point)
        change = new.point.values[name] - old.point.values[name]
        back = moves.log_flip_chance(new.flip_log_chances, -change)
        forth = moves.log_flip_chance(old.flip_log_chances, change)
        log_ratio = new.log_density - old.log_density + proposal.log_ratio
        log_ratio += jnp.where(kind == 3, back - forth, 0.0)
        accepted += jnp.where(kind == 3, acceptance(log_ratio), 0.0)
        return accept_or_reject(noise[-1], log_ratio, new, old), accepted

    start = _State(point, jnp.array(-jnp.inf), jnp.zeros((3, topology.root))), jnp.zeros(())
    state, accepted = lax.fori_loop(0, 1 + tuning.counts.sum(), step, start)
    return state.point, accepted / jnp.maximum(tuning.counts[2], 1)
