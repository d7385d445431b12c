"""The marking recursion for trees without contacts, as one would first write it in JAX.

Each character has one lane for each hypothesis about its homoplastic state. It is written with
`lax.scan` and plain autodiff, so it is also the benchmarks' baseline.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


class Lanes(NamedTuple):
    """All that depends on the data and the topology alone."""

    character: np.ndarray
    leaves: np.ndarray  # languages × (H, S, D) × lanes
    is_open: np.ndarray  # nodes × lanes
    possible: np.ndarray


def lanes_of(data, children):
    """For characters with no polymorphic cell, and one homoplastic state at most."""
    character, leaves, is_open, possible = [], [], [], []
    for index, (row, known) in enumerate(zip(data.cells, data.homoplastic, strict=True)):
        cells = np.array([cell[0] if cell else -1 for cell in row])
        states = np.unique(cells[cells >= 0])
        below = list(1 * (cells[:, None] == states))
        for first, second in children:
            below.append(below[first] + below[second])
        crosses = (np.array(below) > 0) & (np.array(below) < below[-1])
        for homoplastic in [-2, *states] if known is None else known or [-2]:
            carried = crosses & (states != homoplastic)
            is_h, missing = cells == homoplastic, cells < 0
            character.append(index)
            leaves.append(np.stack([is_h | missing, ~is_h & ~missing, missing], axis=1))
            is_open.append(carried.any(axis=1))
            possible.append(carried[children].any(axis=1).sum(axis=1).max() <= 1)
    return Lanes(
        np.array(character), 1.0 * np.stack(leaves, -1), np.stack(is_open, -1), np.array(possible)
    )


def plain_log_likelihoods(lanes, children, length, rate, to_h, from_h, shape, root_h):
    """One for each character. `length` is by edge, and the other parameters by character."""

    def no_event(speed):
        return jnp.exp(-shape * jnp.log1p(speed * length[:, None] * rate / shape))

    mixed, nn = (1 - no_event(to_h + from_h)) / (to_h + from_h), no_event(1.0)
    hn, nh = from_h * mixed, to_h * mixed
    quintets = jnp.stack([1 - hn, hn, nh, nn, 1 - nn - nh], axis=1)[..., lanes.character]
    count = len(lanes.leaves)

    def up(marks, quintet, is_open):
        (h, s, d), (hh, hn, nh, nn, nn_new) = marks, quintet
        homoplastic, hidden = hh * h + hn * (s + d), nh * h + nn_new * (s + d) + nn * d
        return jnp.where(is_open, 0, homoplastic), nn * s, jnp.where(is_open, 0, hidden)

    def join(carry, step):
        (marks, log_scale), (node, pair, quintets, is_open) = carry, step
        (ha, sa, da), (hb, sb, db) = (up(marks[pair[k]], quintets[k], is_open[k]) for k in (0, 1))
        new = jnp.stack([ha * hb, jnp.where(is_open.all(0), sa * sb, sa * db + da * sb), da * db])
        scale = lax.stop_gradient(jnp.maximum(new.sum(axis=0), 1e-300))
        return (marks.at[node].set(new / scale), log_scale + jnp.log(scale)), None

    start = jnp.pad(lanes.leaves, [(0, count - 1), (0, 0), (0, 0)]), jnp.zeros(len(lanes.character))
    steps = count + np.arange(count - 1), children, quintets[children], lanes.is_open[children]
    (marks, log_scale), _ = lax.scan(join, start, steps)
    (h, s, d), root_h = marks[-1], root_h[lanes.character]
    chance = jnp.where(lanes.possible, root_h * h + (1 - root_h) * (s + d), 1.0)
    logs = jnp.where(lanes.possible, jnp.log(chance) + log_scale, -jnp.inf)

    largest = jax.ops.segment_max(lax.stop_gradient(logs), lanes.character, len(rate))
    shares = jnp.exp(logs - largest[lanes.character])
    return largest + jnp.log(jax.ops.segment_sum(shares, lanes.character, len(rate)))
