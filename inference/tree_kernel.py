"""The Metropolis kernel for the topology."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from ppl_lang.inference import tree_moves
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.metropolis import Reports, accept_or_reject, acceptance, kind_of, pick, stay
from ppl_lang.inference.slots import SLOTS, placement_slots
from ppl_lang.inference.target import Point, Target


class TreeTuning(NamedTuple):
    counts: Int[Array, " 3"]  # interchanges, regrafts and rescalings in one call
    weights: Float[Array, " 2*slots"]  # how often to interchange a placement, then to regraft it


class TreeInfo(NamedTuple):
    reports: Reports  # chances of acceptance, had the clade been chosen uniformly
    total_weights: Float[Array, " 2"]


class _State(NamedTuple):
    point: Point
    log_density: Float[Array, ""]
    slots: Int[Array, " edges"]


def tree_kernel(
    target: Target, guide: Guide, key: Array, point: Point, heat: Array, tuning: TreeTuning
) -> tuple[Point, TreeInfo]:
    """Most placements are certain, so the clade to move is chosen by how well it has moved."""

    def weights_of(state: _State, regrafts: Array | bool) -> Array:
        topology = state.point.tree.topology
        can_move = regrafts | (topology.parents != topology.root)
        return can_move * tuning.weights[regrafts * SLOTS + state.slots]

    def step(index: Array, carry: tuple[_State, Reports]) -> tuple[_State, Reports]:
        old, reports = carry
        noise = jax.random.uniform(jax.random.fold_in(key, index), (5,))
        kind = kind_of(index, tuning.counts)
        regrafts, picks_clade = kind == 2, (kind == 1) | (kind == 2)
        weights = weights_of(old, regrafts)
        node = pick(weights, noise[3])
        proposal, new_node = lax.switch(
            kind,
            [
                lambda: (stay(old.point), node),
                lambda: tree_moves.interchange(target, old.point, node, noise[:3]),
                lambda: tree_moves.regraft(target, guide, old.point, node, noise[:3]),
                lambda: (tree_moves.rescale(target, old.point, noise[:3]), node),
            ],
        )
        new = _State(
            proposal.point,
            target.density(proposal.point).tempered(heat),
            placement_slots(proposal.point.tree.topology),
        )
        log_ratio = new.log_density - old.log_density + proposal.log_ratio
        slot = jnp.where(picks_clade, regrafts * SLOTS + old.slots[node], -1)
        reports = reports.add(index, slot, acceptance(log_ratio))
        log_ratio += log_choice(weights_of(new, regrafts), new_node) - log_choice(weights, node)
        return accept_or_reject(noise[4], log_ratio, new, old), reports

    state = _State(point, jnp.array(-jnp.inf), placement_slots(point.tree.topology))
    state, reports = lax.fori_loop(0, 1 + tuning.counts.sum(), step, (state, Reports.empty()))
    totals = jnp.stack([weights_of(state, regrafts).sum() for regrafts in (False, True)])
    return state.point, TreeInfo(reports, totals)


def log_choice(weights: Float[Array, " edges"], node: Array) -> Float[Array, ""]:
    return jnp.log(weights[node] / weights.sum())
