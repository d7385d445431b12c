"""Multistate characters, drawn forwards. States below `labels.max()` are the homoplastic ones."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from ppl_lang.distributions.likelihood import retried
from ppl_lang.distributions.quintets import Quintets
from ppl_lang.trees.contacts import A_TO_B, B_TO_A, NOTHING, Network

type Cells = Int[Array, "languages characters"]


def descend(
    keys: Array,
    network: Network,
    quintets: list[Quintets],
    lent: Float[Array, "contacts 2 characters"],
    root_homoplastic: Float[Array, " characters"],
    labels: Int[np.ndarray, " characters"],
) -> Int[Array, "nodes characters"]:
    """The state at each language and step. `labels` counts each character's homoplastic states."""
    steps, count = len(network.inputs), len(labels)
    languages = steps - 2 * len(lent) + 1
    loan = jax.random.uniform(keys[0], (len(lent), count))
    outcomes = jnp.select([loan < lent[:, 0], loan < lent.sum(axis=1)], [A_TO_B, B_TO_A], NOTHING)
    on = network.switches(outcomes)
    uniforms = jax.random.uniform(keys[1], (steps + 1, 2, count))
    homoplastic = jax.random.randint(keys[2], uniforms.shape, 0, labels)
    new = labels.max() + jnp.arange(2 * steps + 2).reshape(-1, 2)

    def visit(turn: Array, states: Array) -> Array:
        step = steps - 1 - turn
        above = states[languages + step]
        for side, each in enumerate(quintets):
            p, u = jax.tree.map(lambda x: x[step], each), uniforms[step, side]
            to_new, to_h = (
                jnp.where(above < labels, *chances)
                for chances in [(p.hn, p.nn_new), (p.h_redrawn, p.nh)]
            )
            below = jnp.select(
                [u < to_new, u < to_new + to_h], [new[step, side], homoplastic[step, side]], above
            )
            node = network.inputs[step, side]
            states = states.at[node].set(jnp.where(on[step, side], below, states[node]))
        return states

    root = jnp.where(uniforms[-1, 0] < root_homoplastic, homoplastic[-1, 0], new[-1, 0])
    return lax.fori_loop(0, steps, visit, jnp.broadcast_to(root, (languages + steps, count)))


def outlying(
    key: Array,
    concentration: Array,
    known: Bool[np.ndarray, "languages characters"],
    declared: Int[np.ndarray, " characters"],
    changed: Bool[np.ndarray, " characters"],
) -> Cells:
    """Ewens's law, by which each language copies an earlier one or has a new state.

    The `declared` labels then go to distinct states or to none, as `tally_partitions` says.
    """
    (count, characters), most = known.shape, max(declared.max(), 1)
    key, label_key = jax.random.split(key)
    picks = jax.random.uniform(key, known.shape) * (np.arange(count)[:, None] + concentration)

    def seat(language: Array, states: Array) -> Array:
        pick = picks[language].astype(int)
        copied = jnp.take_along_axis(states, jnp.minimum(pick, language)[None], axis=0)[0]
        return states.at[language].set(copied)

    states = lax.fori_loop(0, count, seat, jnp.repeat(jnp.arange(count)[:, None], characters, 1))
    seen = jnp.zeros((count + 1, characters), bool).at[states, np.arange(characters)].max(known)
    log_odds = jnp.where(seen.at[count].set(~changed), 0.0, -jnp.inf)

    def label(keys: Array) -> Array:
        chosen = jax.random.categorical(keys[0], log_odds, axis=0, shape=(most, characters))
        return jnp.where(np.arange(most)[:, None] < declared, chosen, count)

    def distinct(chosen: Array) -> Array:
        ordered = jnp.sort(chosen, axis=0)
        return ((ordered[1:] != ordered[:-1]) | (ordered[1:] == count)).all(axis=0)

    labelled = states == retried(label_key, label, distinct)[:, None]
    return jnp.where(labelled.any(axis=0), labelled.argmax(axis=0), most + states)
