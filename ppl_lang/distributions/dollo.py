"""The stochastic Dollo likelihood."""

from functools import lru_cache

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from jaxtyping import Float, Int
from numpyro.distributions import Distribution, constraints

from ppl_lang.data import MISSING, Traits
from ppl_lang.distributions.blocks import Blocks, count_traits, group_traits
from ppl_lang.distributions.dollo_patterns import log_patterns, log_patterns_by_block, times_log
from ppl_lang.trees import Tree, per_topology
from ppl_lang.trees.sweeps import fold_down, upward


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
        topology, traits = self.tree.topology, value.shape[1]
        counts = per_topology(lambda: count_traits(blocks, topology))
        total = log_patterns(blocks, self.log_survival, topology, counts)
        total += self._missing_terms(known, traits - known).sum()
        mass = self.registered_mass(value.min_present)
        # Where next to nothing survives, Z underflows, and the data are as good as impossible.
        return jnp.where((mass > 0) | (traits == 0), total - times_log(traits, mass), -jnp.inf)

    def per_character(self, value: Traits) -> Float[Array, " traits"]:
        """The log probability of each trait. They add up to `log_prob`."""
        blocks, topology = group_traits(value.cells, merge=False), self.tree.topology
        counts = count_traits(blocks, topology, by_block=True)
        total = log_patterns_by_block(blocks, self.log_survival, topology, counts)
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

    def _missing_terms(self, known: np.ndarray, missing: np.ndarray) -> Array:
        if self.observed_fraction is None:
            return jnp.zeros(known.shape)
        return times_log(known, self._shown()) + times_log(missing, 1 - self._shown())


@lru_cache(maxsize=8)
def _prepared(traits: Traits) -> tuple[Blocks, np.ndarray]:
    return group_traits(traits.cells), (traits.cells != MISSING).sum(axis=1)
