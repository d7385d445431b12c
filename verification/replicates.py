"""Many data sets of one shape, under one compilation.

A fit compiles its data in as constants. Here the product's own tables are padded to one size, and
passed as arguments. `calibration.py` checks that the density is still that of the data as read.
"""

from contextlib import contextmanager
from copy import copy
from unittest.mock import patch

import numpy as np

from ppl_lang.data import MISSING, Character, Characters, Traits
from ppl_lang.distributions import dollo, homoplasy
from ppl_lang.distributions.blocks import WORD, Blocks, group_traits
from ppl_lang.distributions.lanes import Layout, lay_out
from ppl_lang.inference import Guide


def padded(array, shape, value=0):
    widths = [(0, new - old) for new, old in zip(shape, array.shape, strict=True)]
    return np.pad(array, widths, constant_values=value)


def guide_tables(data):
    count, characters = data.shape
    shape = count, characters * (1 if isinstance(data, Traits) else count // 2) // WORD + 1
    tables = vars(Guide.of(data))
    return {name: padded(x, shape) if np.ndim(x) == 2 else x for name, x in tables.items()}


def guide_of(tables):
    guide = Guide.__new__(Guide)
    vars(guide).update(tables)
    return guide


class BinaryData:
    """Traits that two languages or more show, with `?` anywhere."""

    def __init__(self, languages, count):
        self.like = Traits.of(languages, np.ones((len(languages), count)), min_present=2)
        self._shape = len(languages), count // WORD + 1, count // 2

    def read(self, cells):
        return Traits.of(self.like.languages, cells, min_present=2)

    def tables(self, data):
        blocks = group_traits(data.cells)
        known = padded(blocks.known, self._shape[::2], True)
        return data.cells, known, padded(blocks.shared, self._shape)

    @contextmanager
    def given(self, tables):
        cells, known, shared = tables
        blocks = Blocks(known, np.zeros(known.shape, int), shared, np.zeros(known.shape[1], int))
        data = copy(self.like)
        vars(data)["cells"] = cells
        with patch.object(dollo, "_blocks", lambda *_: blocks):
            yield data


class _SpareLanes(Layout):
    def counted(self, states, changed):
        shown = (self.named < 0) | (states[:, None] == self.named).any(axis=0)
        return shown | self.is_declared


class MultistateData:
    """Every other character has its homoplastic state declared. The last language lacks a third."""

    def __init__(self, languages, count):
        self._languages, self._declared = languages, np.arange(count) % 2 == 0
        cells = np.ones((len(languages), count), int)
        cells[-1, ::3] = MISSING
        self.like = self.read(cells)
        # States are numbered from the commonest, so only the first few can need a lane.
        states = [*range(len(languages) + 1), *range(len(languages) // 2)]
        spare = self._build(list(map(str, range(len(states)))), [states] * count)
        self._layout = _SpareLanes(*lay_out(spare))

    def read(self, cells):
        return self._build(self._languages, self._numbered(cells).T)

    def tables(self, data):
        return lay_out(data).cells

    @contextmanager
    def given(self, tables):
        layout = self._layout._replace(cells=tables)
        with patch.object(homoplasy, "lay_out", lambda _: layout):
            yield self.like

    def _numbered(self, cells):
        """The simulator's homoplastic state is 0. It keeps that number only where declared."""
        numbered = np.full(cells.shape, MISSING)
        for column, declared in enumerate(self._declared):
            states, counts = np.unique(cells[:, column], return_counts=True)
            order = [x for x in states[np.argsort(-counts, kind="stable")] if x != MISSING]
            order = [0, *filter(None, order)] if declared else order
            for number, state in enumerate(order):
                numbered[cells[:, column] == state, column] = number
        return numbered

    def _build(self, languages, columns):
        characters = (
            Character(
                f"meaning{number}",
                "lexical",
                [() if state == MISSING else (str(state),) for state in column],
                ("0",) if declared else None,
            )
            for number, (column, declared) in enumerate(zip(columns, self._declared, strict=True))
        )
        return Characters.build(languages, characters)
