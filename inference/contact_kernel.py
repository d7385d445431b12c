"""The reversible-jump kernel for contacts.

Each contact has a turn, in which its outcomes are summed over and the others' are given. A step
then costs three displayed trees, not 3^K. The turn ends by drawing its outcomes afresh.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from ppl_lang.distributions.homoplasy import draw_rows
from ppl_lang.inference import contact_moves as moves
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.metropolis import Reports, accept_or_reject, acceptance, kind_of, stay
from ppl_lang.inference.target import OUTCOMES, Point, Target


class ContactTuning(NamedTuple):
    counts: Int[Array, " 3"]  # replacements, slides and changes of strength in a contact's turn
    weights: Float[Array, " slots"]  # how often to try a pair of clades


class _State(NamedTuple):
    point: Point
    log_density: Float[Array, ""]
    terms: Float[Array, "3 characters"]


def contact_kernel(
    target: Target, guide: Guide, key: Array, point: Point, heat: Array, tuning: ContactTuning
) -> tuple[Point, Reports]:
    """Also reports how well each pair of clades served as a contact."""
    places = moves.Places.of(point.tree, tuning.weights, guide)
    room, characters = point.values[OUTCOMES].shape

    def slot_of(point: Point, which: Array) -> Array:
        a, b = moves.edges_of(target, point, which)
        return jnp.where(point.values[target.contacts][which, 0] > 0, places.slots[a, b], -1)

    def turn(which: Array, carry: tuple[Point, Reports]) -> tuple[Point, Reports]:
        point, reports = carry
        turn_key = jax.random.fold_in(key, which)
        outcomes = point.values[OUTCOMES]
        choices = jnp.stack([outcomes] * 3).at[:, which].set(np.arange(3, dtype=np.int8)[:, None])

        def step(index: Array, carry: tuple[_State, Reports]) -> tuple[_State, Reports]:
            old, reports = carry
            noise = jax.random.uniform(jax.random.fold_in(turn_key, index + 1), (8,))
            kind = kind_of(index, tuning.counts)
            old = old._replace(point=moves.reanchor(target, old.point, which, noise[5:]))
            proposal = lax.switch(
                kind,
                [
                    lambda: stay(old.point),
                    lambda: moves.replace(target, places, old.point, which, noise[:5]),
                    lambda: moves.slide(target, old.point, which, noise[:5]),
                    lambda: moves.restrengthen(target, old.point, which, noise[:5]),
                ],
            )
            density, terms = target.density_and_terms(proposal.point, choices)
            new = _State(proposal.point, density.tempered(heat), terms)
            # The first step reports where the contact stands, as a place that serves.
            gain = acceptance(terms_total(new) - terms_total(old))
            slot = jnp.where(kind <= 1, slot_of(new.point, which), -1)
            reports = reports.add(which * (1 + tuning.counts.sum()) + index, slot, gain)
            log_ratio = new.log_density - old.log_density + proposal.log_ratio
            return accept_or_reject(noise[7], log_ratio, new, old), reports

        state = _State(point, jnp.array(-jnp.inf), jnp.full((3, characters), -jnp.inf))
        state, reports = lax.fori_loop(0, 1 + tuning.counts.sum(), step, (state, reports))
        uniforms = jax.random.uniform(jax.random.fold_in(turn_key, 0), (characters,))
        outcomes = outcomes.at[which].set(draw_rows(state.terms, uniforms).astype(jnp.int8))
        return state.point._replace(values=state.point.values | {OUTCOMES: outcomes}), reports

    return lax.fori_loop(0, room * (tuning.counts.sum() > 0), turn, (point, Reports.empty()))


def terms_total(state: _State) -> Float[Array, ""]:
    return jax.nn.logsumexp(state.terms, axis=0).sum()
