"""The likelihood of binary traits under any Markov process on a few states."""

from functools import lru_cache
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Int

from ppl_lang.data import MISSING, Traits
from ppl_lang.distributions.binary import BinaryLikelihood, checked_min_present
from ppl_lang.distributions.markov_patterns import log_patterns, up_edge
from ppl_lang.distributions.processes import Process
from ppl_lang.trees import Tree
from ppl_lang.trees.sweeps import fold_down, upward


class _Distinct(NamedTuple):
    columns: np.ndarray
    of_trait: Int[np.ndarray, " traits"]
    counts: Int[np.ndarray, " columns"]


class MarkovTraits(BinaryLikelihood):
    """Traits that each follow `process` down the tree.

    With `by_meaning`, a trait is conditioned on its own pattern of `?` as well as on being
    registered, and so has no `observed_fraction`. Where whole meanings are missing, that is an
    ascertainment correction for each meaning.
    """

    gradient_is_dear = True
    pytree_data_fields = ("transitions", "root")
    pytree_aux_fields = ("shows", "by_meaning")

    def __init__(
        self,
        tree: Tree,
        process: Process,
        *,
        observed_fraction: ArrayLike | None = None,
        by_meaning: bool = False,
        like: Traits | None = None,
    ) -> None:
        if by_meaning and observed_fraction is not None:
            raise ValueError("Give observed_fraction or by_meaning, not both.")
        self.transitions, self.root = process.transitions, process.root
        self.shows, self.by_meaning = tuple(map(bool, process.shows)), by_meaning
        super().__init__(tree, observed_fraction, like)

    def log_prob(self, value: Traits) -> Float[Array, ""]:
        patterns, masks = _distinct(value)
        total = self._log_patterns(patterns.columns, self.transitions, self.root) @ patterns.counts
        counts = masks.counts if self.by_meaning else np.array([value.shape[1]])
        total += self.log_shown(value) - self._log_registered(value) @ counts
        # Where the chance of being registered underflows, the data are as good as impossible.
        return jnp.where(total < jnp.inf, total, -jnp.inf)

    def per_character(self, value: Traits) -> Float[Array, " traits"]:
        patterns, masks = _distinct(value)
        logs = self._log_patterns(patterns.columns, self.transitions, self.root)[patterns.of_trait]
        registered = self._log_registered(value)[masks.of_trait * self.by_meaning]
        return logs - registered + self.log_shown_by_trait(value)

    def ancestral(self, value: Traits, node: Int[Array, ""]) -> Float[Array, " traits"]:
        patterns, shows = _distinct(value)[0], np.array(self.shows)
        allowed = shows | (jnp.arange(len(self.tree.ages)) != node)[:, None]
        clamped = self.transitions * allowed[:-1, None, None], self.root * allowed[-1]
        both = [
            self._log_patterns(patterns.columns, *each)
            for each in (clamped, (self.transitions, self.root))
        ]
        return jnp.exp(both[0] - both[1])[patterns.of_trait]

    def shown_cells(self, key: Array, like: Traits) -> Bool[Array, "languages traits"]:
        if self.by_meaning:
            return jnp.asarray(like.cells != MISSING)
        return super().shown_cells(key, like)

    def evolve(
        self, keys: Array, meanings: Int[Array | np.ndarray, " traits"]
    ) -> Bool[Array, "languages traits"]:
        topology, (categories, states) = self.tree.topology, self.transitions.shape[1:3]
        chances = jnp.tile(self.root, categories) / categories
        origins = jax.random.choice(keys[0], len(chances), meanings.shape, p=chances)
        category, root = jnp.divmod(origins, states)
        uniforms = jax.random.uniform(keys[1], (topology.root, len(meanings), 1))
        held = fold_down(
            lambda above, edge: (edge[0][category, above] < edge[1]).sum(axis=1),
            root,
            (jnp.cumsum(self.transitions, axis=-1)[..., :-1], uniforms),
            topology.parents,
        )
        return jnp.array(self.shows)[held[: topology.languages]]

    def _log_patterns(self, cells: np.ndarray, transitions: Array, root: Array) -> Array:
        process = Process(transitions, root, np.array(self.shows))
        return log_patterns(self.tree.topology, process, cells)

    def _log_registered(self, value: Traits) -> Float[Array, " masks"]:
        """Of being registered, for each pattern of `?` or for all at once."""
        least = checked_min_present(value.min_present)

        def join(first: Array, second: Array, moves: Array) -> Array:
            """By state, the chances that 0, 1, … or at least `least` languages below show a 1."""
            a, b = (
                jnp.split(up_edge(*side), least + 1, axis=-1)
                for side in zip(moves, (first, second), strict=True)
            )
            totals = [0 * a[0]] * (least + 1)
            for i, j in np.ndindex(least + 1, least + 1):
                totals[min(i + j, least)] += a[i] * b[j]
            return jnp.concatenate(totals, axis=-1)

        shown = _distinct(value)[1].columns if self.by_meaning else self.shown()[:, None]
        one = shown[:, None] * np.array(self.shows, float)[:, None]
        leaves = jnp.concatenate([1 - one, one, *[0 * one] * (least - 1)], axis=-1)
        leaves = jnp.repeat(leaves[:, None], self.transitions.shape[1], axis=1)
        children = self.tree.topology.children
        top = upward(join, leaves, self.transitions[children], children)[-1]
        registered = (self.root[:, None] * top[..., least * shown.shape[1] :]).sum(axis=1)
        return jnp.log(registered.mean(axis=0))


@lru_cache(maxsize=8)
def _distinct(traits: Traits) -> tuple[_Distinct, _Distinct]:
    """The distinct columns, and the distinct patterns of known cells."""
    patterns, masks = (
        _Distinct(*np.unique(x, axis=1, return_inverse=True, return_counts=True))
        for x in (traits.cells, traits.cells != MISSING)
    )
    return patterns, masks
