"""Parsimony counts, which steer proposals towards what the data support.

They come from the data alone, so they serve any model, and they never decide acceptance.
"""

from typing import Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from ppl_lang.data import MISSING, Characters, Joint, Traits
from ppl_lang.distributions.blocks import count_bits, to_words, union_below, union_outside
from ppl_lang.trees import Topology
from ppl_lang.trees.sweeps import fold_down


class Guide:
    def __init__(self, cells: Int[np.ndarray, "languages traits"]) -> None:
        present, known = cells == 1, cells != MISSING
        shared = present.sum(axis=0) > 1
        self._present, self._known = to_words(present[:, shared]), to_words(known[:, shared])
        self._lone = present[:, ~shared].sum(axis=1)
        self._traits = np.maximum(shared.sum(), 1)
        self._vocabulary = present.sum() * cells.shape[1] / max(known.sum(), 1)

    @classmethod
    def of(cls, data: Traits | Characters | Joint) -> Self:
        """Each state of a multistate character counts as a trait. Of joint data, cognates serve."""
        if isinstance(data, Joint):
            data = data.traits
        if isinstance(data, Traits):
            return cls(data.cells)
        traits = [
            [state in cell if cell else MISSING for cell in cells]
            for cells, states in zip(data.cells, data.states, strict=True)
            for state in range(len(states))
        ]
        return cls(np.array(traits, np.int8).reshape(-1, len(data.languages)).T)

    def regraft_costs(
        self, topology: Topology, moved: Bool[Array, " languages"]
    ) -> Int[Array, " nodes"]:
        """Up to a constant, the losses needed if the clade `moved` hangs from each node's edge."""
        has, knows = (
            jnp.bitwise_or.reduce(jnp.where(moved[:, None], words, 0), axis=0)
            for words in (self._present, self._known)
        )
        below, outside, known = self._sweep(topology, ~moved)
        parents, beside = topology.parents, known[topology.siblings]
        # A step down from an edge passes one side branch. That branch must lose the clade's
        # traits that come from elsewhere, and is spared those that lie further down.
        further = count_bits(has & (outside & ~below)[parents] & known[:-1] & beside)
        nearer = count_bits(has & (below & ~outside)[:-1] & beside)
        on_path = fold_down(jnp.add, jnp.int32(0), further - nearer, parents)
        return on_path + count_bits(knows & ~has & below & outside)

    def likely_loans(self, topology: Topology) -> Int[Array, "edges edges"]:
        """For each two edges, the traits that seem to be new on both."""
        below = union_below(jnp.asarray(self._present), topology)
        first, second = below[topology.children[:-1, 0]], below[topology.children[:-1, 1]]
        new = jnp.concatenate([self._present, first & second]) & ~below[topology.siblings]
        return count_bits(new[:, None] & new)

    def change_variances(self, topology: Topology) -> Float[Array, " edges"]:
        """Roughly how uncertain each edge's -log survival is: a Poisson count over an exposure."""
        count = topology.languages
        below, outside, known = self._sweep(topology, jnp.ones(count, bool))
        first, second = below[topology.children[:, 0]], below[topology.children[:, 1]]
        gains = jnp.concatenate([self._lone, count_bits(first & second & ~outside[count:])])
        at_risk = below[topology.siblings] & outside[topology.parents] & known[:-1]
        changes = gains[:-1] + count_bits(at_risk & ~below[:-1])
        shows_gains = (np.arange(topology.root) >= count) | self._lone.any()
        exposure = self._vocabulary * count_bits(known[:-1]) / self._traits * (1 + shows_gains)
        return (changes + 1) / (exposure + 1) ** 2

    def _sweep(self, topology: Topology, kept: Array) -> tuple[Array, Array, Array]:
        """Per node, the traits seen below, seen outside, and known below, in these languages."""
        below, known = (
            union_below(jnp.where(kept[:, None], words, 0), topology)
            for words in (self._present, self._known)
        )
        return below, union_outside(below, topology), known
