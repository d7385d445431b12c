"""The log probability of binary patterns under a Markov process, by Felsenstein's pruning.

A node's *message* holds, for each state at the top of its edge, the chance of the cells below.
The root is given an edge from which every state leads to the process's own `root` chances.
"""

from functools import reduce
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jaxtyping import Float, Int

from ppl_lang.data import MISSING
from ppl_lang.distributions.boosts import LOG_BOOST, boosts_for
from ppl_lang.distributions.processes import Process
from ppl_lang.trees import Topology
from ppl_lang.trees.layout import wide
from ppl_lang.trees.sweeps import downward, upward

type Cells = Int[np.ndarray | Array, "languages patterns"]
type Boosted = tuple[Float[Array, "... categories states lanes"], Array]

# So many patterns are swept at once, which a CPU's cache can hold.
_TILE = 128
# A sweep up and down again costs as much as so many sweeps up.
_BOTH_WAYS = 4


class _Edges(NamedTuple):
    topology: Topology
    inner: Float[Array, "inner categories states states"]
    absent: Float[Array, "languages categories states 1"]  # a leaf's message if it has a 0
    present: Float[Array, "languages categories states 1"]

    @classmethod
    def of(cls, topology: Topology, process: Process) -> Self:
        leaves, inner = jnp.split(process.transitions, [topology.languages])
        inner = jnp.concatenate([inner, jnp.broadcast_to(process.root, leaves[:1].shape)])
        shown = (~process.shows, process.shows)
        return cls(topology, inner, *((leaves * x).sum(axis=-1, keepdims=True) for x in shown))


def log_patterns(
    topology: Topology, process: Process, cells: Int[np.ndarray, "languages patterns"]
) -> Float[Array, " patterns"]:
    """Patterns with one `1` are often half of all. Those with the same `?` then share a sweep."""
    edges, is_lone = _Edges.of(topology, process), (cells == 1).sum(axis=0) == 1
    blank = np.where(cells[:, is_lone] == MISSING, MISSING, 0).astype(np.int8)
    blanks, blank_of = np.unique(blank, axis=1, return_inverse=True)
    if is_lone.all() or is_lone.sum() <= _BOTH_WAYS * blanks.shape[1]:
        return _by_tile(edges, cells)
    lone = _with_one_present(edges, blanks, (cells[:, is_lone] == 1).argmax(axis=0), blank_of)
    both = jnp.concatenate([_by_tile(edges, cells[:, ~is_lone]), lone])
    return both[np.argsort(np.argsort(is_lone, kind="stable"))]


def up_edge(
    moves: Float[Array, "categories states states"], below: Float[Array, "categories states lanes"]
) -> Float[Array, "categories states lanes"]:
    terms = (moves[:, :, state, None] * below[:, None, state] for state in range(below.shape[1]))
    return reduce(jnp.add, terms)


def _by_tile(edges: _Edges, cells: Int[np.ndarray, "languages patterns"]) -> Array:
    """A gradient sweeps each tile again, which is cheaper than fetching it from memory."""

    def of_tile(tile: Cells) -> Array:
        messages, boosts = _messages(edges, tile)
        return _log_mean(messages[-1, :, 0], boosts[-1])

    if wide.value or cells.shape[1] <= _TILE:
        return of_tile(cells)
    padded = np.pad(cells, [(0, 0), (0, -cells.shape[1] % _TILE)], constant_values=MISSING)
    tiles = padded.reshape(len(cells), -1, _TILE).swapaxes(0, 1)
    return lax.map(jax.checkpoint(of_tile, prevent_cse=False), tiles).ravel()[: cells.shape[1]]


def _with_one_present(
    edges: _Edges, blanks: Cells, languages: np.ndarray, blank_of: np.ndarray
) -> Float[Array, " patterns"]:
    """Each pattern is one of the `blanks`, with a `1` for one language."""

    def descend(above: Boosted, edge: tuple[Array, Boosted]) -> Boosted:
        """For each state at the top of an edge, its chance and that of the cells outside."""
        return _product((up_edge(edge[0], above[0]), above[1]), edge[1])

    topology, (messages, boosts) = edges.topology, _messages(edges, blanks)
    beside = messages[topology.siblings], boosts[topology.siblings].astype(float)
    moves = edges.inner.mT[topology.parents - topology.languages]
    top = jnp.zeros_like(messages[0]).at[:, 0].set(1.0), jnp.zeros(boosts.shape[1:])
    outside, boosts = downward(descend, top, (moves, beside), topology.parents)
    chances = (outside[: topology.languages] * edges.present).sum(axis=2)
    return _log_mean(*(x[languages, :, blank_of].T for x in (chances, lax.stop_gradient(boosts))))


def _messages(edges: _Edges, cells: Cells) -> Boosted:
    def join(first: Boosted, second: Boosted, moves: Array) -> Boosted:
        below, boosts = _product(first, second)
        return up_edge(moves, below), boosts

    shown = jnp.asarray(cells)[:, None, None]
    leaves = jnp.where(shown == 0, 0, edges.present) + jnp.where(shown == 1, 0, edges.absent)
    start = leaves, jnp.zeros(leaves[:, :, 0].shape, jnp.int16)
    return upward(join, start, edges.inner, edges.topology.children)


def _product(first: Boosted, second: Boosted) -> Boosted:
    both = first[0] * second[0]
    factor, faint = boosts_for(reduce(jnp.add, jnp.unstack(both, axis=1)))
    return both * factor[:, None], first[1] + second[1] + faint


def _log_mean(chances: Float[Array, "categories lanes"], boosts: Array) -> Float[Array, " lanes"]:
    least = boosts.min(axis=0)
    chances *= jnp.exp((least - boosts) * LOG_BOOST)
    return jnp.log(chances.mean(axis=0)) - least * LOG_BOOST
