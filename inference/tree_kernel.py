"""The Metropolis kernel for the topology."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from ppl_lang.inference import rerooting, tree_moves
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.metropolis import (
    Proposal,
    Reports,
    accept_or_reject,
    acceptance,
    kind_of,
    pick,
    stay,
)
from ppl_lang.inference.slots import SLOTS, placement_slots
from ppl_lang.inference.target import Density, Point, Target
from ppl_lang.trees.tree import EFFECTIVE_LENGTHS

# The kinds of step after the first, which stays. All but the last choose a clade.
INTERCHANGE, REGRAFT, REROOT, RESCALE = range(4)
# A proposal whose prior odds are worse than this many nats may be dropped unseen.
_SLACK = 1.5


class TreeTuning(NamedTuple):
    counts: Int[Array, " 4"]  # the steps of each kind in one call
    weights: Float[Array, " 3*slots"]  # how often each kind of step chooses each placement
    greedy: Bool[Array, ""]  # regrafts follow the guide with no correction, so only for warm-up


class TreeInfo(NamedTuple):
    reports: Reports  # chances of acceptance, had the clade been chosen uniformly
    total_weights: Float[Array, " 3"]


class _State(NamedTuple):
    point: Point
    density: Density
    slots: Int[Array, " edges"]


def tree_kernel(
    target: Target, guide: Guide, key: Array, point: Point, heat: Array, tuning: TreeTuning
) -> tuple[Point, TreeInfo]:
    """Most placements are certain, so the clade to move is chosen by how well it has moved."""

    can_reroot = EFFECTIVE_LENGTHS in target.continuous
    counts = tuning.counts * np.array([1, 1, can_reroot, 1])

    def weights_of(state: _State, kind: Array | int) -> Array:
        topology = state.point.tree.topology
        can_move = (kind == REGRAFT) | (topology.parents != topology.root)
        return can_move * tuning.weights[kind * SLOTS + state.slots]

    def step(index: Array, carry: tuple[_State, Reports]) -> tuple[_State, Reports]:
        old, reports = carry
        size = 6 + can_reroot * len(old.slots)
        noise = jax.random.uniform(jax.random.fold_in(key, index), (size,))
        kind = kind_of(index, counts) - 1
        picks_clade = (kind >= 0) & (kind != RESCALE)
        table = picks_clade * kind
        weights = weights_of(old, table)
        node = pick(weights, noise[3])

        def staying() -> tuple[Proposal, Array]:
            return stay(old.point), node

        proposal, new_node = lax.switch(
            kind + 1,
            [
                staying,
                lambda: tree_moves.interchange(target, old.point, node, noise[:3]),
                lambda: tree_moves.regraft(target, guide, old.point, node, noise[:3]),
                lambda: (
                    rerooting.reroot(target, old.point, node, noise[6:])
                    if can_reroot
                    else staying()
                ),
                lambda: (tree_moves.rescale(target, old.point, noise[:3]), node),
            ],
        )
        ignored = tuning.greedy & (kind == REGRAFT) & jnp.isfinite(proposal.log_ratio)
        proposal = proposal._replace(log_ratio=jnp.where(ignored, 0.0, proposal.log_ratio))
        # Delayed acceptance: a first test by the prior spares many likelihoods. A regraft's ratio
        # stays out of it, since it is there to offset the likelihood.
        log_prior = target.density(proposal.point).log_prior
        first = (
            log_prior - old.density.log_prior + jnp.where(kind == REGRAFT, 0, proposal.log_ratio)
        )
        first = jnp.where(index == 0, 0, first - jnp.clip(first, -_SLACK, _SLACK))
        log_likelihood = lax.cond(
            noise[5] < acceptance(first),
            lambda: target.density(proposal.point).log_likelihood,
            lambda: jnp.array(-jnp.inf),
        )
        density = Density(log_prior, log_likelihood)
        new = _State(proposal.point, density, placement_slots(proposal.point.tree.topology))
        log_ratio = density.tempered(heat) - old.density.tempered(heat) + proposal.log_ratio
        log_ratio = second_stage(log_ratio, first)
        slot = jnp.where(picks_clade, kind * SLOTS + old.slots[node], -1)
        reports = reports.add(index, slot, acceptance(log_ratio))
        log_ratio += log_choice(weights_of(new, table), new_node) - log_choice(weights, node)
        return accept_or_reject(noise[4], log_ratio, new, old), reports

    state = _State(
        point, Density(jnp.array(-jnp.inf), jnp.zeros(())), placement_slots(point.tree.topology)
    )
    state, reports = lax.fori_loop(0, 1 + counts.sum(), step, (state, Reports.empty()))
    totals = jnp.stack([weights_of(state, kind).sum() for kind in range(RESCALE)])
    return state.point, TreeInfo(reports, totals)


def log_choice(weights: Float[Array, " edges"], node: Array) -> Float[Array, ""]:
    return jnp.log(weights[node] / weights.sum())


def second_stage(log_ratio: Array, first: Array) -> Float[Array, ""]:
    """What is left of the ratio. The first stage's must change sign when a move is reversed."""
    return log_ratio - first
