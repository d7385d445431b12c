"""Multistate characters, laid out for a vectorised recursion.

A *lane* is a character under one hypothesis of which states are homoplastic. Lanes form a table
in which a column is of one character, so that its rows share their quintets. Column c is of
character c, and a character with more hypotheses than there are rows has more columns at the end.

Where nobody knows the homoplastic state, the first lane is for "none", and each state that
several languages show has one. The states of one language each are summed beside the first lane.
"""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Int

from ppl_lang.data import MISSING, Characters

NO_STATE = -2
# The work of a column's quintets, in units of the work of one lane.
_COLUMN_COST = 3


class Polymorphic(NamedTuple):
    """The cells that hold several states."""

    language: Int[np.ndarray, " cells"]
    character: Int[np.ndarray, " cells"]
    sizes: Int[np.ndarray, " cells"]
    states: Int[np.ndarray, "cells most"]


class Layout(NamedTuple):
    characters: Int[np.ndarray, " columns"]
    homoplastic: Int[np.ndarray, "most rows columns"]  # padded with NO_STATE
    # Each character's hypotheses, as places in the flattened table of lanes, with one more row for
    # "a state of one language". -1 pads.
    places: Int[np.ndarray, "hypotheses characters"]
    named: Int[np.ndarray, "hypotheses characters"]  # the state of each, or -1
    cells: Int[np.ndarray, "languages characters"]  # a polymorphic cell has its first state
    polymorphic: Polymorphic
    is_lone: Bool[np.ndarray, "characters states"]  # shown by one language, and with no lane
    is_declared: Bool[np.ndarray, " characters"]

    def by_column(self, table: Array) -> Array:
        """From a last axis of characters to one of columns."""
        return jnp.concatenate([table, table[..., self.characters[table.shape[-1] :]]], axis=-1)

    def states(self, inherited: Int[Array, " cells"] | None) -> Int[Array, "languages characters"]:
        """The cells, with each polymorphic one at its `inherited` state, or else missing."""
        poly = self.polymorphic
        if not len(poly.sizes):
            return jnp.asarray(self.cells)
        chosen: Array | int = MISSING
        if inherited is not None:
            chosen = jnp.asarray(poly.states)[np.arange(len(poly.sizes)), inherited.astype(int)]
        return jnp.asarray(self.cells).at[poly.language, poly.character].set(chosen)

    def sharers(
        self, states: Int[Array, "languages characters"]
    ) -> Int[Array, "languages characters"]:
        """How many languages have each cell's state, or 0 for a missing cell."""
        characters = np.arange(states.shape[1])
        tally = jnp.zeros(self.is_lone.shape, jnp.int32).at[characters, states]
        return tally.add(states != MISSING)[characters, states]

    def counted(
        self, states: Int[Array, "languages characters"], changed: Bool[np.ndarray, " characters"]
    ) -> Bool[Array, "hypotheses characters"]:
        """A state that only polymorphic cells hold may go unseen, and its lane then repeats "none".

        "None" is itself ruled out for a character that is known to have `changed`.
        """
        counted = jnp.ones(self.named.shape, bool).at[0].set(~changed)
        if len(self.polymorphic.sizes):
            counted &= (self.named < 0) | (states[:, None] == self.named).any(axis=0)
        return counted | self.is_declared


@lru_cache(maxsize=8)
def lay_out(data: Characters) -> Layout:
    count = len(data.labels)
    tallies = [Counter(state for cell in row for state in cell) for row in data.cells]
    hypotheses = [
        [(), *((state,) for state in sorted(tally) if tally[state] > 1)]
        if known is None
        else [known]
        for tally, known in zip(tallies, data.homoplastic, strict=True)
    ]
    is_lone = np.zeros((count, max(map(len, data.states)) + 1), bool)
    for character, (tally, known) in enumerate(zip(tallies, data.homoplastic, strict=True)):
        is_lone[character, [state for state in tally if tally[state] == 1]] = known is None

    needed = np.array([len(each) for each in hypotheses])
    rows = min(
        range(1, needed.max() + 1), key=lambda n: np.sum(-(-needed // n)) * (n + _COLUMN_COST)
    )
    characters = np.concatenate(
        [np.arange(count), np.repeat(np.arange(count), (needed - 1) // rows)]
    )
    most = max(len(states) for each in hypotheses for states in each)
    homoplastic = np.full((max(most, 1), rows, len(characters)), NO_STATE, np.int32)
    places, named = np.full((2, needed.max() + is_lone.any(), count), -1)
    for character, each in enumerate(hypotheses):
        columns = np.flatnonzero(characters == character)
        for rank, states in enumerate(each):
            row, column = rank % rows, columns[rank // rows]
            homoplastic[: len(states), row, column] = states
            places[rank, character] = row * len(characters) + column
            named[rank, character] = states[0] if states else -1
    if is_lone.any():
        places[-1] = rows * len(characters) + np.arange(count)

    cells = np.array(
        [[cell[0] if cell else MISSING for cell in row] for row in data.cells], np.int32
    )
    is_declared = np.array([known is not None for known in data.homoplastic])
    return Layout(
        characters, homoplastic, places, named, cells.T, _polymorphic(data), is_lone, is_declared
    )


def _polymorphic(data: Characters) -> Polymorphic:
    found = [
        (language, character, cell)
        for character, row in enumerate(data.cells)
        for language, cell in enumerate(row)
        if len(cell) > 1
    ]
    sizes = np.array([len(cell) for *_, cell in found], int)
    states = np.array([np.resize(cell, sizes.max()) for *_, cell in found], np.int32)
    language, character = (np.array([entry[k] for entry in found], int) for k in range(2))
    return Polymorphic(language, character, sizes, states)
