"""The stochastic Dollo likelihood."""

from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Int

from ppl_lang.data import Traits
from ppl_lang.distributions.binary import BinaryLikelihood, checked_min_present, times_log
from ppl_lang.distributions.blocks import Blocks, count_traits, group_traits
from ppl_lang.distributions.dollo_histories import Histories, draw_histories
from ppl_lang.distributions.dollo_patterns import (
    log_patterns,
    log_patterns_by_block,
    presence_at_nodes,
    with_root,
)
from ppl_lang.trees import Tree, per_topology
from ppl_lang.trees.sweeps import fold_down, upward


class StochasticDollo(BinaryLikelihood):
    """Traits that are born once, die independently, and never return.

    Rates enter only through each edge's `survival` (s): the chance that a trait at its top
    reaches its bottom. Give `log_survival` instead where that is at hand, as it keeps more digits.
    With a second axis, each meaning has its own, and a trait is conditioned on its meaning.
    The birth rate (λ) is integrated out, so the number of traits is taken as given.
    """

    pytree_data_fields = ("log_survival",)

    def __init__(
        self,
        tree: Tree,
        survival: Float[Array, "edges *meanings"] | None = None,
        *,
        log_survival: Float[Array, "edges *meanings"] | None = None,
        observed_fraction: ArrayLike | None = None,
        like: Traits | None = None,
    ) -> None:
        if survival is not None and log_survival is None:
            log_survival = jnp.log(survival)
        elif survival is not None or log_survival is None:
            raise ValueError("Give exactly one of survival and log_survival.")
        self.log_survival = log_survival
        super().__init__(tree, observed_fraction, like)

    @property
    def by_meaning(self) -> bool:
        return self.log_survival.ndim > 1

    def log_prob(self, value: Traits) -> Float[Array, ""]:
        blocks, topology = _blocks(value, self.by_meaning), self.tree.topology
        counts = per_topology(lambda: count_traits(blocks, topology, by_block=self.by_meaning))
        total = log_patterns(blocks, self._of(self.log_survival, blocks.groups), topology, counts)
        return self._registered(total, value)

    def draw_histories(self, key: Array, value: Traits) -> Histories:
        """Where the traits were born and lost. Each edge must have one survival."""
        blocks, topology = _blocks(value, False), self.tree.topology
        return draw_histories(
            key, blocks, self.log_survival, topology, count_traits(blocks, topology)
        )

    def log_prob_with(self, histories: Histories, value: Traits) -> Float[Array, ""]:
        """Of the data together with these histories, up to a constant."""
        return self._registered(histories.log_prob(self.log_survival), value)

    def _registered(self, total: Array, value: Traits) -> Float[Array, ""]:
        """From the log probability of the patterns, that of the data."""
        traits = np.bincount(value.meaning_numbers) if self.by_meaning else value.shape[1]
        mass = self.registered_mass(value.min_present)
        total += self.log_shown(value) - times_log(traits, mass).sum()
        # Where next to nothing survives, Z underflows, and the data are as good as impossible.
        return jnp.where(jnp.all((mass > 0) | (traits == 0)), total, -jnp.inf)

    def per_character(self, value: Traits) -> Float[Array, " traits"]:
        blocks, topology = group_traits(value.cells, merge=False), self.tree.topology
        counts = count_traits(blocks, topology, by_block=True)
        log_survival = self._of(self.log_survival, value.meaning_numbers)
        total = log_patterns_by_block(blocks, log_survival, topology, counts)
        mass = self._of(self.registered_mass(value.min_present), value.meaning_numbers)
        return total + self.log_shown_by_trait(value) - jnp.log(mass)

    def ancestral(self, value: Traits, node: Int[Array, ""]) -> Float[Array, " traits"]:
        log_survival = self._of(self.log_survival, value.meaning_numbers)
        return presence_at_nodes(value.cells, log_survival, self.tree.topology)[node]

    def registered_mass(self, min_present: int) -> Float[Array, " *meanings"]:
        """Z: the expected number of registered traits, in units of λ/μ."""

        def join(first: Array, second: Array, survival: Array) -> Array:
            """Entry k is the chance that more than k languages below a node show its trait."""
            first, second = survival[0] * first, survival[1] * second
            total = first + (1 - first[0]) * second
            for k in range(1, min_present):
                shifted = jnp.concatenate([jnp.zeros_like(second[:k]), second[:-k]])
                total += (first[k - 1] - first[k]) * shifted
            return total

        children = self.tree.topology.children
        leaves = self.shown()[:, None] * (np.arange(checked_min_present(min_present)) == 0)
        if self.by_meaning:
            leaves = jnp.repeat(leaves[..., None], self.log_survival.shape[1], axis=-1)
        tails = upward(join, leaves, jnp.exp(self.log_survival)[children], children)
        return jnp.sum(self._births() * tails[:, -1], axis=0)

    def evolve(
        self, keys: Array, meanings: Int[Array | np.ndarray, " traits"]
    ) -> Bool[Array, "languages traits"]:
        topology = self.tree.topology
        births, survival = (
            self._of(x, meanings).reshape(len(x), -1)
            for x in (jnp.cumsum(self._births(), axis=0), jnp.exp(self.log_survival))
        )
        origin = (births < births[-1] * (1 - jax.random.uniform(keys[0], meanings.shape))).sum(0)
        born = origin == jnp.arange(topology.root + 1)[:, None]
        kept = jax.random.bernoulli(keys[1], survival, (topology.root, len(meanings)))
        held = fold_down(
            lambda above, edge: above & edge[0] | edge[1],
            born[-1],
            (kept, born[:-1]),
            topology.parents,
        )
        return held[: topology.languages]

    def _births(self) -> Float[Array, "nodes *meanings"]:
        """1 - s, which is 1 above the root: that lineage is infinitely long."""
        return with_root(-jnp.expm1(self.log_survival), 1.0)

    def _of(self, table: Array, meanings: Array | np.ndarray) -> Array:
        return table[..., meanings] if self.by_meaning else table


@lru_cache(maxsize=8)
def _blocks(traits: Traits, by_meaning: bool) -> Blocks:
    return group_traits(traits.cells, groups=traits.meaning_numbers * by_meaning)
