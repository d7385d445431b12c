"""The stochastic Dollo likelihood. docs/models.md derives the form that is used here."""

from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from jaxtyping import Float, Int
from numpyro.distributions import Distribution, constraints

from ppl_lang.data import MISSING, Traits
from ppl_lang.distributions.blocks import Blocks, Counts, count_traits, group_traits
from ppl_lang.trees import Tree, per_topology
from ppl_lang.trees.sweeps import downward, fold_down, upward


class StochasticDollo(Distribution):
    """Traits that are born once, die independently, and never return.

    Rates enter only through each edge's `survival` (s): the chance that a trait at its top
    reaches its bottom. Give `log_survival` instead where that is at hand, as it keeps more digits.
    The birth rate (λ) is integrated out, so the number of traits is taken as given.

    `observed_fraction` (ξ) is each language's chance of showing a cell. Without it, `?` is summed
    over with no model of why it is missing. The likelihood is conditioned on the `min_present` of
    the observed `Traits`.
    """

    support = constraints.dependent
    pytree_data_fields = ("tree", "log_survival", "observed_fraction")

    def __init__(
        self,
        tree: Tree,
        survival: Float[Array, " edges"] | None = None,
        *,
        log_survival: Float[Array, " edges"] | None = None,
        observed_fraction: ArrayLike | None = None,
    ) -> None:
        if survival is not None and log_survival is None:
            log_survival = jnp.log(survival)
        elif survival is not None or log_survival is None:
            raise ValueError("Give exactly one of survival and log_survival.")
        self.tree = tree
        self.log_survival = log_survival
        self.observed_fraction = observed_fraction
        super().__init__()

    def log_prob(self, value: Traits) -> Float[Array, ""]:
        blocks, known = _prepared(value)
        traits = value.shape[1]
        counts = per_topology(lambda: count_traits(blocks, self.tree.topology))
        # Survival, and loss at a leaf, cost the same in every block.
        linear = per_topology(lambda: [x.sum(axis=1) for x in _edge_counts(blocks, counts)])
        dense, lone = self._block_terms(blocks, counts)
        total = self._edge_terms(*linear).sum() + sum(x.sum() for x in dense) + lone.sum()
        total += self._missing_terms(known, traits - known).sum()
        return total - traits * jnp.log(self.registered_mass(value.min_present))

    def per_character(self, value: Traits) -> Float[Array, " traits"]:
        """The log probability of each trait. They add up to `log_prob`."""
        blocks = group_traits(value.cells, merge=False)
        counts = count_traits(blocks, self.tree.topology)
        dense, lone = self._block_terms(blocks, counts)
        total = self._edge_terms(*(x.T for x in _edge_counts(blocks, counts))).sum(axis=1)
        total = (total + sum(x.sum(axis=0) for x in dense)).at[blocks.lone_block].add(lone)
        total += self._missing_terms(blocks.known.T, ~blocks.known.T).sum(axis=1)
        return total - jnp.log(self.registered_mass(value.min_present))

    def registered_mass(self, min_present: int) -> Float[Array, ""]:
        """Z: the expected number of registered traits, in units of λ/μ."""
        if min_present < 1:
            raise ValueError("Observe registered traits, such as traits.registered(min_present=2).")

        def join(first: Array, second: Array, survival: Array) -> Array:
            """Entry k is the chance that more than k languages below a node show its trait."""
            first, second = survival[0] * first, survival[1] * second
            total = first + (1 - first[0]) * second
            for k in range(1, min_present):
                total += (first[k - 1] - first[k]) * jnp.pad(second[:-k], (k, 0))
            return total

        children = self.tree.topology.children
        leaves = self._shown()[:, None] * (np.arange(min_present) == 0)
        tails = upward(join, leaves, jnp.exp(self.log_survival)[children], children)
        return jnp.sum(self._births() * tails[:, -1])

    def simulate(self, key: Array, traits: int, min_present: int) -> Int[Array, "languages traits"]:
        """The cells of `traits` registered traits."""
        topology, survival = self.tree.topology, jnp.exp(self.log_survival)

        def attempt(carry: tuple[Array, Array]) -> tuple[Array, Array]:
            key, cells = carry
            key, birth, death, record = jax.random.split(key, 4)
            origin = jax.random.choice(birth, topology.root + 1, (traits,), p=self._births())
            born = origin == jnp.arange(topology.root + 1)[:, None]
            kept = jax.random.bernoulli(death, survival[:, None], (topology.root, traits))
            held = fold_down(
                lambda above, edge: above & edge[0] | edge[1],
                born[-1],
                (kept, born[:-1]),
                topology.parents,
            )
            shown = jax.random.bernoulli(record, self._shown()[:, None], cells.shape)
            fresh = jnp.where(shown, held[: topology.languages], MISSING).astype(jnp.int8)
            return key, jnp.where(unregistered(cells), fresh, cells)

        def unregistered(cells: Array) -> Array:
            return (cells == 1).sum(axis=0) < min_present

        start = key, jnp.zeros((topology.languages, traits), jnp.int8)
        return lax.while_loop(lambda carry: unregistered(carry[1]).any(), attempt, start)[1]

    def _births(self) -> Float[Array, " nodes"]:
        """1 - s, which is 1 above the root: that lineage is infinitely long."""
        return jnp.append(-jnp.expm1(self.log_survival), 1.0)

    def _shown(self) -> Float[Array, " languages"]:
        fraction = 1.0 if self.observed_fraction is None else self.observed_fraction
        return jnp.broadcast_to(fraction, (self.tree.topology.languages,))

    def _edge_terms(self, survived: Array, lost: Array) -> Array:
        kept = survived * jnp.where(survived > 0, self.log_survival, 0)
        return kept + _times_log(lost, self._births()[:-1])

    def _missing_terms(self, known: np.ndarray, missing: np.ndarray) -> Array:
        if self.observed_fraction is None:
            return jnp.zeros(known.shape)
        return _times_log(known, self._shown()) + _times_log(missing, 1 - self._shown())

    def _block_terms(self, blocks: Blocks, counts: Counts) -> tuple[tuple[Array, Array], Array]:
        """The terms that differ between blocks: of inner nodes, and of one-language traits.

        `unseen` (w) is the chance that a trait at the top of an edge shows in no language below.
        `born` (G) is the weight of the births that reach a node and show nowhere outside its clade.
        """
        topology, count = self.tree.topology, self.tree.topology.languages
        edge = jnp.stack([self._births(), jnp.append(jnp.exp(self.log_survival), 0.0)], axis=1)
        siblings = per_topology(lambda: topology.siblings)
        unseen = upward(
            _through,
            jnp.where(blocks.known, edge[:count, :1], 1.0),
            edge[count:],
            topology.children,
        )
        born = downward(
            lambda above, node: _through(above, *node),
            jnp.ones_like(unseen[0]),
            (unseen[siblings[count:]], edge[count:-1]),
            topology.inner_parents,
        )
        leaf, block = blocks.lone_language, blocks.lone_block
        above = born[topology.parents[leaf] - count, block]
        lone = _through(above, unseen[siblings[leaf], block], edge[leaf].T)
        dense = (
            _times_log(counts.lost[count:], unseen[count:-1]),
            _times_log(counts.originated, born),
        )
        return dense, _times_log(blocks.lone_count, lone)


def _through(first: Array, second: Array, edge: Array) -> Array:
    """1 - s + s · first · second, the step of both recursions."""
    return edge[0] + edge[1] * first * second


def _times_log(count: ArrayLike, chance: Array) -> Array:
    return count * jnp.log(jnp.where(jnp.greater(count, 0), chance, 1.0))


def _edge_counts(blocks: Blocks, counts: Counts) -> tuple[Array, Array]:
    """The traits that survive each edge, and those known to die on the edge above a leaf."""
    at_leaves = np.pad(blocks.known, [(0, len(blocks.known) - 2), (0, 0)])
    return counts.survived, counts.lost * at_leaves


@lru_cache(maxsize=8)
def _prepared(traits: Traits) -> tuple[Blocks, np.ndarray]:
    return group_traits(traits.cells), (traits.cells != MISSING).sum(axis=1)
