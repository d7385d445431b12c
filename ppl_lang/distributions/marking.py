"""The marking recursion, on all lanes at once.

Each node carries three numbers for the leaves below it: H if the node has a homoplastic state, S
if it has a state that one of them shows, and D if it has a state that none shows. An edge is
*open* when a state that is not homoplastic is seen both below it and elsewhere, so that it must
pass that state down unchanged. Which edges are open does not depend on any parameter.
"""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Bool, Float, Int

from ppl_lang.data import MISSING
from ppl_lang.distributions.boosts import LOG_BOOST, boosts_for
from ppl_lang.distributions.lanes import NO_STATE, Layout
from ppl_lang.distributions.quintets import Quintets
from ppl_lang.trees.contacts import Network
from ppl_lang.trees.layout import each_node, row
from ppl_lang.trees.sweeps import fold_up, upward

_OFF, _CLOSED, _OPEN = (np.int8(code) for code in range(3))
# More than any number of languages.
_BASE = 1 << 15


class Cells(NamedTuple):
    states: Int[Array, "languages columns"]
    sharers: Int[Array, "languages columns"]  # how many languages have the cell's state
    is_lone: Bool[Array, "languages columns"]


class Routes(NamedTuple):
    """What the network and one choice of outcomes make of each lane."""

    codes: tuple[Int[Array, "steps rows columns"], ...]  # of each step's two pieces
    possible: Bool[Array, "rows columns"]


class _Marks(NamedTuple):
    homoplastic: tuple[Array, ...]
    shown: Array
    hidden: Array


def find_routes(
    layout: Layout, cells: Cells, network: Network, outcomes: Int[Array, "contacts columns"]
) -> Routes:
    """A state climbs the tree until it has gathered all its languages, and two must not meet.

    A climber is one number, whose digits in `_BASE` are its state, how many languages have that,
    and how many it has gathered.
    """

    def gather(first: Array, second: Array, on: Array) -> Array:
        first, second = jnp.where(on[0], first, 0), jnp.where(on[1], second, 0)
        both, met = (first > 0) & (second > 0), first + second % _BASE
        # A clash becomes a climber that never has all its languages, and so reaches the root.
        met = jnp.where(first // _BASE == second // _BASE, met, _BASE**3 + 1)
        climber = jnp.where(both, met, first | second)
        return jnp.where(climber % _BASE == climber // _BASE % _BASE, 0, climber)

    states, sharers = (x[:, None].astype(jnp.uint64) for x in cells[:2])
    climbs = (sharers > 1) & ~_matches(layout, cells).any(axis=0)
    leaves = jnp.where(climbs, (states * _BASE + sharers) * _BASE + 1, 0)
    on = network.switches(outcomes)
    climbers = fold_up(gather, leaves, on, network.inputs)

    def codes(step: tuple[Array, Array]) -> tuple[Array, ...]:
        return tuple(
            jnp.where(on, jnp.where(row(climbers, below) > 0, _OPEN, _CLOSED), _OFF)
            for below, on in zip(*step, strict=True)
        )

    return Routes(each_node(codes, (network.inputs, on)), row(climbers, network.root) == 0)


def log_marking(
    layout: Layout,
    cells: Cells,
    network: Network,
    routes: Routes,
    quintets: list[Quintets],
    root_homoplastic: Float[Array, " columns"],
) -> Float[Array, "rows columns"]:
    """Each lane's log probability. `quintets` are steps × columns, for each of two pieces.

    If any state is lone, one more row sums the hypotheses that such a state is homoplastic. The
    recursion is linear in each leaf, so that sum is a derivative of the first row.
    """
    matches = _matches(layout, cells)
    missing = jnp.broadcast_to(cells.states[:, None] == MISSING, matches.shape[1:])
    shown = ~missing & ~matches.any(axis=0)
    marks = [_Marks(tuple((matches | missing) * 1.0), shown * 1.0, missing * 1.0)]
    if layout.is_lone.any():
        lone = cells.is_lone[:, None] * 1.0
        marks.append(_Marks((lone,) * len(matches), 0 * lone, 0 * lone))

    # A new homoplastic state is any of the character's, with equal chance.
    named = layout.homoplastic != NO_STATE
    named[0] = True
    odds = named / named.sum(axis=0)
    if len(odds) == 1:
        quintets = [each._replace(h_redrawn=None) for each in quintets]

    def step(first: tuple, second: tuple, inputs: tuple) -> tuple:
        marks = _join(first[0], second[0], inputs[0], inputs[1], odds)
        total = reduce(jnp.add, jax.tree.leaves(marks[0]))
        for lone in marks[1:]:
            total = total + (np.arange(len(total)) == 0)[:, None] * sum(jax.tree.leaves(lone))
        factor, faint = boosts_for(total)
        boosts = sum(
            jnp.where(code == _OFF, 0, x[1])
            for code, x in zip(inputs[1], [first, second], strict=True)
        )
        return jax.tree.map(lambda x: x * factor[: len(x)], marks), boosts + faint

    leaves = marks, jnp.zeros(shown.shape, jnp.int16)
    marks, boosts = row(
        upward(step, leaves, (quintets, routes.codes), network.inputs), network.root
    )

    def log_at_root(marks: _Marks) -> Array:
        rows = len(marks.shown)
        chance = root_homoplastic * sum(map(jnp.multiply, odds[:, :rows], marks.homoplastic))
        chance += (1 - root_homoplastic) * (marks.shown + marks.hidden)
        possible = routes.possible[:rows] & (chance > 0)
        logs = jnp.log(jnp.where(possible, chance, 1.0)) - boosts[:rows] * LOG_BOOST
        return jnp.where(possible, logs, -jnp.inf)

    return jnp.concatenate([log_at_root(each) for each in marks])


def _matches(layout: Layout, cells: Cells) -> Bool[Array, "most languages rows columns"]:
    return cells.states[:, None] == layout.homoplastic[:, None]


def _join(
    first: list[_Marks],
    second: list[_Marks],
    quintets: list[Quintets],
    codes: tuple,
    odds: np.ndarray,
) -> list[_Marks]:
    """Up two pieces and through their node. The barriers stop XLA from redoing shared work."""

    def product(a: _Marks, b: _Marks) -> _Marks:
        both_open = ((codes[0] == _OPEN) & (codes[1] == _OPEN))[: len(a.shown)]
        shown = jnp.where(both_open, a.shown * b.shown, a.shown * b.hidden + a.hidden * b.shown)
        return _Marks(
            tuple(map(jnp.multiply, a.homoplastic, b.homoplastic)), shown, a.hidden * b.hidden
        )

    def up(side: int, below: list[_Marks]) -> list[_Marks]:
        return [
            _up_piece(x, quintets[side], codes[side], odds, if_off=float(k == 0))
            for k, x in enumerate(below)
        ]

    a, b = lax.optimization_barrier((up(0, first), up(1, second)))
    joined = [product(a[0], b[0])]
    if len(a) > 1:
        first_rows = jax.tree.map(lambda x: x[:1], (a[0], b[0]))
        joined.append(jax.jvp(product, first_rows, (a[1], b[1]))[1])
    return lax.optimization_barrier(joined)


def _up_piece(below: _Marks, p: Quintets, code: Array, odds: np.ndarray, if_off: float) -> _Marks:
    """A piece that is off has nothing below it, as if it led to a missing cell."""
    rows = len(below.shown)
    code, plain = code[:rows], below.shown + below.hidden
    homoplastic = [p.hh * each + p.hn * plain for each in below.homoplastic]
    drawn = below.homoplastic[0]
    if len(odds) > 1:
        drawn = reduce(jnp.add, map(jnp.multiply, odds[:, :rows], below.homoplastic))
        homoplastic = [
            new + p.h_redrawn * (drawn - old)
            for new, old in zip(homoplastic, below.homoplastic, strict=True)
        ]
    hidden = p.nh * drawn + p.nn_new * plain + p.nn * below.hidden

    def if_closed(value: Array) -> Array:
        return jnp.where(code == _CLOSED, value, jnp.where(code == _OFF, if_off, 0.0))

    shown = jnp.where(code == _OFF, 0.0, p.nn * below.shown)
    return _Marks(tuple(map(if_closed, homoplastic)), shown, if_closed(hidden))
