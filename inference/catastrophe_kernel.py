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
_SLACK = 0.03


class CatastropheTuning(NamedTuple):
    counts: Int[Array, " 3"]  # births or deaths, lattice steps and flips in one call
    eagerness: Float[Array, ""]  # scales the number of edges that a flip changes


class _State(NamedTuple):
    point: Point
    log_density: Float[Array, ""]
    flip_log_odds: Float[Array, "2 edges"]


def catastrophe_kernel(
    target: Target,
    guide: Guide,
    memo: list[Any],
    key: Array,
    point: Point,
    heat: Array,
    tuning: CatastropheTuning,
) -> tuple[Point, Float[Array, ""]]:
    """Also gives the mean acceptance of the flips.

    Flips go on adding, or removing, until one is rejected, so the number of catastrophes travels
    where it would otherwise diffuse. Each proposes to reverse its direction, which makes it its
    own inverse, and the direction is then reversed again whatever the outcome.
    """
    name, topology = target.catastrophes, point.tree.topology
    ridges = moves.has_ridges(target)
    proposals = [
        lambda old, adding, noise: stay(old.point),
        lambda old, adding, noise: moves.birth_or_death(target, old.point, noise),
    ]
    if ridges:
        # No move here changes the death rate, so all the steps share one set of springs.
        space = target.tree_space.coordinates(topology)
        variances = guide.change_variances(topology) / moves.rates_at(target, point).death ** 2
        springs = Springs.of(topology, variances, (_SLACK * (space.upper - space.lower)) ** 2)
        proposals += [
            lambda old, adding, noise: moves.lattice_gibbs(target, space, old.point, noise),
            lambda old, adding, noise: moves.flip(
                target, springs, old.point, old.flip_log_odds, adding, noise
            ),
        ]

    def evaluate(point: Point) -> _State:
        def log_density(ages: Array, counts: Array) -> Array:
            moved = Point(point.tree._replace(ages=ages), point.values | {name: counts})
            return target.density(moved, memo).tempered(heat)

        value, slopes = jax.value_and_grad(log_density, (0, 1))(point.tree.ages, point.values[name])
        if not ridges:
            return _State(point, value, jnp.zeros((2, topology.root)))
        return _State(
            point, value, moves.flip_log_odds(target, springs, point, slopes, tuning.eagerness)
        )

    def step(index: Array, carry: tuple[_State, Array, Array]) -> tuple[_State, Array, Array]:
        old, adding, accepted = carry
        size = max(2 * len(point.tree.ages), 2 + moves.MOST_AT_ONCE)
        noise = jax.random.uniform(jax.random.fold_in(key, index), (size + 1,))
        adding = jnp.where(index == 0, noise[0] < 0.5, adding)
        kind = jnp.minimum(kind_of(index, tuning.counts), len(proposals) - 1)
        proposal = lax.switch(kind, proposals, old, adding, noise[:-1])
        new = evaluate(proposal.point)
        flips, chosen = kind == 3, new.point.values[name] != old.point.values[name]
        back = moves.log_flip_chance(new.flip_log_odds, ~adding, chosen)
        forth = moves.log_flip_chance(old.flip_log_odds, adding, chosen)
        log_ratio = new.log_density - old.log_density + proposal.log_ratio
        log_ratio += jnp.where(flips, back - forth, 0.0)
        state, adding = accept_or_reject(noise[-1], log_ratio, (new, adding), (old, adding ^ flips))
        return state, adding, accepted + flips * acceptance(log_ratio)

    state = _State(point, jnp.array(-jnp.inf), jnp.zeros((2, topology.root)))
    start = state, jnp.array(True), jnp.zeros(())
    state, _, accepted = lax.fori_loop(0, 1 + tuning.counts.sum(), step, start)
    return state.point, accepted / jnp.maximum(tuning.counts[2], 1)
