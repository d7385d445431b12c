"""The Metropolis kernel for the topology."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from ppl_lang.inference import regrafting, rerooting, tree_moves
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

# The kinds of step after the first, which stays. The first three choose a clade by weight.
INTERCHANGE, REGRAFT, REROOT, RESCALE, SQUEEZE = range(5)
# The most by which a squeeze changes the logarithm of the ages.
_SQUEEZE = 0.25
# A proposal whose prior odds are worse than this many nats may be dropped unseen.
_SLACK = 1.5


class TreeTuning(NamedTuple):
    counts: Int[Array, " 5"]  # the steps of each kind in one call, or of squeezes for each clade
    weights: Float[Array, " 3*slots"]  # how often each kind of step chooses each placement
    greedy: Bool[Array, ""]  # regrafts follow the guide with no correction, so only for warm-up


class TreeInfo(NamedTuple):
    reports: Reports  # how promising each proposal was
    total_weights: Float[Array, " 3"]


class _State(NamedTuple):
    point: Point
    density: Density
    slots: Int[Array, " edges"]


def tree_kernel(
    target: Target, guide: Guide, key: Array, point: Point, heat: Array, tuning: TreeTuning
) -> tuple[Point, TreeInfo]:
    """Most placements are certain, so the clade to move is chosen by how well it has moved.

    A squeeze is a regraft of a clade whose parent's age is capped, and chooses evenly among those.
    """
    can_reroot = EFFECTIVE_LENGTHS in target.continuous
    table = target.tree_space.calibrations
    capped = np.flatnonzero(np.isfinite(table.originate_max))
    counts = tuning.counts * np.array([1, 1, can_reroot, 1, len(capped)])

    def weights_of(point: Point, slots: Array, kind: Array | int) -> Array:
        topology = point.tree.topology
        can_move = (kind == REGRAFT) | (topology.parents != topology.root)
        # A clade on a long edge may have a second home, even if warm-up saw no sign of one.
        remote = (kind == REGRAFT) * 2 * (point.tree.lengths / point.tree.root_age) ** 2
        return can_move * (tuning.weights[kind * SLOTS + slots] + remote)

    def step(index: Array, carry: tuple[_State, Reports]) -> tuple[_State, Reports]:
        old, reports = carry
        size = 3 + max(1 + regrafting.NOISE, can_reroot * len(old.slots))
        uniforms = jax.random.uniform(jax.random.fold_in(key, index), (size,))
        noise, kind = uniforms[3:], kind_of(index, counts) - 1
        by_weight = (kind >= 0) & (kind < RESCALE)
        weights = weights_of(old.point, old.slots, by_weight * kind)
        node = pick(weights, uniforms[0])

        def staying() -> tuple[Proposal, Array]:
            return stay(old.point), node

        def regraft() -> tuple[Proposal, Array]:
            # A greedy search follows the guide closely.
            steered = noise.at[0].multiply(jnp.where(tuning.greedy, 0.4, 1.0))
            if not len(capped):
                return regrafting.regraft(target, guide, old.point, node, steered)
            group = jnp.asarray(capped)[(uniforms[0] * len(capped)).astype(int)]
            own = jnp.argmax(table.place(old.point.tree.topology).own == group).astype(jnp.int32)
            clade, log_squeeze = jnp.where(by_weight, node, own), _SQUEEZE * (2 * noise[-1] - 1)
            log_squeeze = jnp.where(by_weight, 0.0, log_squeeze)
            return regrafting.regraft(target, guide, old.point, clade, steered, log_squeeze)

        move = jnp.where(kind == SQUEEZE, REGRAFT, kind)
        proposal, new_node = lax.switch(
            move + 1,
            [
                staying,
                lambda: tree_moves.interchange(target, old.point, node, noise[:3]),
                regraft,
                lambda: (
                    rerooting.reroot(target, old.point, node, noise[: len(old.slots)])
                    if can_reroot
                    else staying()
                ),
                lambda: (tree_moves.rescale(target, old.point, noise[:3]), node),
            ],
        )
        ignored = tuning.greedy & (kind == REGRAFT) & jnp.isfinite(proposal.log_ratio)
        proposal = proposal._replace(log_ratio=jnp.where(ignored, 0.0, proposal.log_ratio))
        slots = placement_slots(proposal.point.tree.topology)
        choice = log_choice(weights_of(proposal.point, slots, by_weight * kind), new_node)
        choice = jnp.where(by_weight, choice - log_choice(weights, node), 0)

        # Delayed acceptance: a first test by the prior spares many likelihoods. A regraft's ratio
        # stays out of it, since it is there to offset the likelihood.
        log_prior = target.density(proposal.point).log_prior
        first = log_prior - old.density.log_prior + choice
        first += jnp.where(move == REGRAFT, 0, proposal.log_ratio)
        first = jnp.where(index == 0, 0, first - jnp.clip(first, -_SLACK, _SLACK))
        is_hopeful = (uniforms[1] < acceptance(first)) & (proposal.log_ratio > -jnp.inf)
        log_likelihood = lax.cond(
            is_hopeful,
            lambda: target.density(proposal.point).log_likelihood,
            lambda: jnp.array(-jnp.inf),
        )
        new = _State(proposal.point, Density(log_prior, log_likelihood), slots)
        log_ratio = new.density.tempered(heat) - old.density.tempered(heat) + proposal.log_ratio
        # The root of a ratio tells a hard move from a hopeless one sooner than the ratio does.
        # A proposal that passed a hard first test stands for the many that did not.
        promise = acceptance(log_ratio / 2 - jnp.minimum(first, 0))
        slot = jnp.where(by_weight, kind * SLOTS + old.slots[node], -1)
        log_ratio = second_stage(log_ratio + choice, first)
        return accept_or_reject(uniforms[2], log_ratio, new, old), reports.add(index, slot, promise)

    state = _State(
        point, Density(jnp.array(-jnp.inf), jnp.zeros(())), placement_slots(point.tree.topology)
    )
    reports = Reports.empty(4 * len(state.slots))
    state, reports = lax.fori_loop(0, 1 + counts.sum(), step, (state, reports))
    totals = jnp.stack(
        [weights_of(state.point, state.slots, kind).sum() for kind in range(RESCALE)]
    )
    return state.point, TreeInfo(reports, totals)


def log_choice(weights: Float[Array, " edges"], node: Array) -> Float[Array, ""]:
    return jnp.log(weights[node] / weights.sum())


def second_stage(log_ratio: Array, first: Array) -> Float[Array, ""]:
    """What is left of the ratio. The first stage's must change sign when a move is reversed."""
    return log_ratio - first
