"""The likelihood of multistate characters, with homoplasy, borrowing and outliers."""

import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Int
from numpyro.distributions import Distribution, constraints

from ppl_lang.data import MISSING, Characters
from ppl_lang.distributions.lanes import Layout, lay_out
from ppl_lang.distributions.marking import Cells, Routes, find_routes, log_marking
from ppl_lang.distributions.outliers import Outliers, tally_partitions
from ppl_lang.distributions.quintets import Changes, Quintets
from ppl_lang.trees import Tree, per_topology
from ppl_lang.trees.contacts import NOTHING, Contacts, Network
from ppl_lang.trees.sweeps import fold_up, row

type Outcomes = Int[Array, "choices contacts characters"]


class Explanation(NamedTuple):
    """One draw, for each character, of what the likelihood sums over."""

    outcomes: Int[Array, "contacts characters"]
    homoplastic_state: Int[Array, " characters"]  # -1 for none that several languages show
    outlier: Bool[Array, " characters"]


class Homoplasy(Distribution):
    """Characters in which only a homoplastic state can arise twice, after Warnow and others.

    `process` gives the quintets of every edge and character. At each of the `contacts`, a
    character is lent with chance `borrowability` (π) times the contact's strength (κ), and its
    probability is the mixture over the trees that the outcomes display.

    `changed` marks irreversible characters that were collected only because some language shows
    the change. `inherited` says which state of each polymorphic cell came down the tree, and
    without it those cells count as missing.
    """

    support = constraints.dependent
    pytree_data_fields = (
        *("tree", "process", "root_homoplastic", "contacts", "borrowability"),
        *("outliers", "changed", "inherited"),
    )

    def __init__(
        self,
        tree: Tree,
        process: Changes | Quintets,
        root_homoplastic: ArrayLike,
        *,
        contacts: Contacts | None = None,
        borrowability: ArrayLike = 1.0,
        outliers: Outliers | None = None,
        changed: Bool[np.ndarray, " characters"] | None = None,
        inherited: Int[Array, " cells"] | None = None,
    ) -> None:
        self.contacts = Contacts.none() if contacts is None else contacts
        if len(self.contacts.active) and isinstance(process, Quintets):
            raise ValueError("Contacts cut edges into pieces, so they need Changes, not Quintets.")
        self.tree, self.process, self.root_homoplastic = tree, process, root_homoplastic
        self.borrowability, self.outliers = borrowability, outliers
        self.changed, self.inherited = changed, inherited
        super().__init__()

    def log_prob(self, value: Characters) -> Float[Array, ""]:
        return self.per_character(value).sum()

    def per_character(self, value: Characters) -> Float[Array, " characters"]:
        return log_sum(self.log_terms(value, self._every_outcome(len(value.labels))))

    def log_terms(
        self, value: Characters, outcomes: Outcomes
    ) -> Float[Array, "choices characters"]:
        """The joint log probability of each character and each choice of its outcomes."""
        log_chances, parts = self._parts(value, outcomes)
        return log_chances + log_sum(parts)

    def explain(self, key: Array, value: Characters) -> tuple[Float[Array, ""], Explanation]:
        """`log_prob`, and an explanation drawn from its posterior."""
        every, characters = self._every_outcome(len(value.labels)), np.arange(len(value.labels))
        log_chances, parts = self._parts(value, every)
        terms, uniforms = (
            log_chances + log_sum(parts),
            jax.random.uniform(key, (2, len(characters))),
        )
        choice = draw_rows(terms, uniforms[0])
        part, named = draw_rows(parts[:, choice, characters], uniforms[1]), lay_out(value).named
        state = jnp.pad(named, [(0, 1), (0, 0)], constant_values=-1)[part, characters]
        explanation = Explanation(
            every[choice, :, 0].T, state.astype(jnp.int16), part == len(named)
        )
        return log_sum(terms).sum(), explanation

    def _every_outcome(self, characters: int) -> Outcomes:
        room = len(self.contacts.active)
        every = np.array(list(itertools.product(range(3), repeat=room)), np.int8)
        return jnp.broadcast_to(every[..., None], (3**room, room, characters))

    def _parts(self, value: Characters, outcomes: Outcomes) -> tuple[Array, Array]:
        """The log chances of the outcomes; and given them, of each hypothesis and an outlier."""
        layout, count = lay_out(value), len(value.labels)
        states = layout.states(self.inherited)
        network = per_topology(lambda: Network.of(self.tree, self.contacts))
        shares = network.shares(self.tree, self.contacts)
        sharers = per_topology(lambda: _sharers(states, layout.is_lone.shape[1]))
        changed = np.zeros(count, bool) if self.changed is None else np.asarray(self.changed)
        parts = self._log_hypotheses(layout, states, sharers, network, shares, outcomes)
        counted = per_topology(lambda: layout.counted(states, changed))
        parts = jnp.where(counted[:, None], parts, -jnp.inf)

        if (seen := np.flatnonzero(changed)).size:
            log_seen = self._log_change_seen(seen, states[:, seen] != MISSING, network, shares)
            parts -= jnp.zeros(count).at[seen].set(log_seen)
        if self.outliers is not None:
            tally = per_topology(lambda: tally_partitions(value, sharers, changed))
            outlier = jnp.broadcast_to(self.outliers.log_joint(tally), (1, *parts.shape[1:]))
            parts = jnp.concatenate([parts + jnp.log1p(-self.outliers.weight), outlier])
        return self._log_chances(outcomes, jnp.broadcast_to(self.borrowability, count)), parts

    def _log_hypotheses(
        self,
        layout: Layout,
        states: Array,
        sharers: Array,
        network: Network,
        shares: Array,
        outcomes: Outcomes,
    ) -> Float[Array, "hypotheses choices characters"]:
        count = states.shape[1]
        is_lone = jnp.asarray(layout.is_lone)[np.arange(count), states]
        cells = per_topology(lambda: Cells(*map(layout.by_column, (states, sharers, is_lone))))
        quintets = self._quintets(layout.characters, network, shares)
        root = layout.by_column(jnp.broadcast_to(self.root_homoplastic, count))

        def routes(choice: Array) -> Routes:
            return find_routes(layout, cells, network, layout.by_column(choice))

        def log_lanes(routes: Routes) -> Float[Array, "hypotheses characters"]:
            lanes = log_marking(layout, cells, network, routes, quintets, root)
            return jnp.append(lanes, -jnp.inf)[layout.places]

        def unless_inactive(choice: Array) -> Array:
            allowed = (self.contacts.active[:, None] | (choice == NOTHING)).all(axis=0).any()
            impossible = jnp.full(layout.places.shape, -jnp.inf)
            return lax.cond(allowed, lambda: log_lanes(routes(choice)), lambda: impossible)

        if len(outcomes) == 1:
            return log_lanes(per_topology(lambda: routes(outcomes[0])))[:, None]
        return lax.map(unless_inactive, outcomes).swapaxes(0, 1)

    def _quintets(self, characters: np.ndarray, network: Network, shares: Array) -> list[Quintets]:
        """For both pieces of each step, and each of these characters.

        One step at a time: on a CPU, that makes the gradient several times faster.
        """

        def of_piece(edge: Array, share: Array) -> Quintets:
            process = jax.tree.map(lambda x: row(x, edge) if len(x) > 1 else x[0], tables)
            return jax.tree.map(lambda x: jnp.broadcast_to(x, len(characters)), process.over(share))

        tables = jax.tree.map(lambda field: jnp.atleast_2d(jnp.asarray(field, float)), self.process)
        tables = jax.tree.map(lambda x: x[:, characters] if x.shape[1] > 1 else x, tables)
        return lax.map(
            lambda step: [of_piece(*piece) for piece in zip(*step, strict=True)],
            (network.edges, shares),
        )

    def _log_chances(
        self, outcomes: Outcomes, borrowability: Array
    ) -> Float[Array, "choices characters"]:
        lent = (self.contacts.active[:, None] * self.contacts.strengths[:, 1:])[
            ..., None
        ] * borrowability
        chances = jnp.where(outcomes == 1, lent[:, 0], lent[:, 1])
        chances = jnp.where(outcomes == NOTHING, 1 - lent.sum(axis=1), chances)
        return _safe_log(chances).sum(axis=1)

    def _log_change_seen(
        self, characters: np.ndarray, known: Array, network: Network, shares: Array
    ) -> Array:
        """An irreversible change goes unseen if no piece above a known cell has it."""
        every = self._every_outcome(len(characters))

        def exposed() -> Float[Array, "steps 2 choices characters"]:
            on = network.switches(every[..., 0].T)[..., None]
            leaves = jnp.broadcast_to(known[:, None], (len(known), len(every), len(characters)))
            below = fold_up(lambda a, b, on: a & on[0] | b & on[1], leaves, on, network.inputs)
            return below[network.inputs] & on

        kept = jnp.stack([p.nn for p in self._quintets(characters, network, shares)], axis=1)
        log_kept = jnp.log(jnp.maximum(kept, 1e-300))
        unseen = jnp.where(per_topology(exposed), log_kept[:, :, None], 0.0).sum(axis=(0, 1))
        borrowability = jnp.asarray(self.borrowability)
        borrowability = borrowability[characters] if borrowability.size > 1 else borrowability
        return jnp.log(
            jnp.sum(jnp.exp(self._log_chances(every, borrowability)) * -jnp.expm1(unseen), axis=0)
        )


class InheritedStates(Distribution):
    """For each polymorphic cell, which of its states came down the tree. All are as likely.

    The sampler updates the characters side by side, so only `Homoplasy` may depend on the value.
    """

    support = constraints.dependent(is_discrete=True, event_dim=1)
    pytree_aux_fields = ("data",)

    def __init__(self, data: Characters) -> None:
        self.data = data
        super().__init__(event_shape=lay_out(data).polymorphic.sizes.shape)

    def log_prob(self, value: Int[Array, " cells"]) -> Float[Array, ""]:
        return -jnp.asarray(np.log(lay_out(self.data).polymorphic.sizes).sum())


def log_sum(logs: Float[Array, "terms ..."]) -> Float[Array, "..."]:
    """logsumexp over the first axis, with a finite gradient where every term is impossible."""
    if len(logs) == 1:
        return logs[0]
    largest = lax.stop_gradient(jnp.maximum(logs.max(axis=0), -1e300))
    return largest + _safe_log(jnp.exp(logs - largest).sum(axis=0))


def draw_rows(
    logs: Float[Array, "rows columns"], uniforms: Float[Array, " columns"]
) -> Int[Array, " columns"]:
    """For each column, a row with chance in proportion to the exponential of its entry."""
    running = jnp.cumsum(jnp.exp(logs - logs.max(axis=0)), axis=0)
    return jnp.sum(running < (1 - uniforms) * running[-1], axis=0)


def _safe_log(chances: Array) -> Array:
    return jnp.where(chances > 0, jnp.log(jnp.where(chances > 0, chances, 1.0)), -jnp.inf)


def _sharers(
    states: Int[Array, "languages characters"], room: int
) -> Int[Array, "languages characters"]:
    """How many languages have each cell's state, or 0 for a missing cell."""
    characters = np.arange(states.shape[1])
    tally = (
        jnp.zeros((len(characters), room), jnp.int32).at[characters, states].add(states != MISSING)
    )
    return tally[characters, states]
