"""The likelihood of multistate characters, with homoplasy, borrowing and outliers."""

import itertools
from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike
from jaxtyping import Bool, Float, Int

from ppl_lang.data import MISSING, Characters, InputError
from ppl_lang.distributions.homoplasy_draws import descend, outlying
from ppl_lang.distributions.lanes import Layout, lay_out
from ppl_lang.distributions.likelihood import Likelihood, retried
from ppl_lang.distributions.marking import Cells, Routes, find_routes, log_marking
from ppl_lang.distributions.outliers import Outliers, declared_labels, tally_partitions
from ppl_lang.distributions.quintets import Changes, Quintets
from ppl_lang.trees import Tree, per_topology
from ppl_lang.trees.contacts import NOTHING, Contacts, Network
from ppl_lang.trees.layout import each_node, row
from ppl_lang.trees.sweeps import fold_up
from ppl_lang.trees.witness import Witnessed

type Outcomes = Int[Array, "choices contacts characters"]


class Explanation(NamedTuple):
    """One draw, for each character, of what the likelihood sums over."""

    outcomes: Int[Array, "contacts characters"]
    homoplastic_state: Int[Array, " characters"]  # -1 for none that several languages show
    outlier: Bool[Array, " characters"]


class _Placed(NamedTuple):
    """The cells on the network, before any outcome is chosen."""

    layout: Layout
    states: Int[Array, "languages characters"]
    sharers: Int[Array, "languages characters"]
    network: Network
    shares: Float[Array, "steps 2"]


class Homoplasy(Likelihood):
    """Characters in which only a homoplastic state can arise twice, after Warnow and others.

    `process` gives the quintets of every edge and character. At each of the `contacts`, a
    character is lent with chance `borrowability` (π) times the contact's strength (κ), and its
    probability is the mixture over the trees that the outcomes display.

    `changed` marks irreversible characters that were collected only because some language shows
    the change. `inherited` says which state of each polymorphic cell came down the tree, and
    without it those cells count as missing.
    """

    pytree_data_fields = (
        *("process", "root_homoplastic", "contacts", "borrowability"),
        *("outliers", "inherited"),
    )
    pytree_aux_fields = ("changed",)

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
        like: Characters | None = None,
    ) -> None:
        self.contacts = Contacts.none() if contacts is None else contacts
        if len(self.contacts.active) and isinstance(process, Quintets):
            raise ValueError("Contacts cut edges into pieces, so they need Changes, not Quintets.")
        self.process, self.root_homoplastic = process, root_homoplastic
        self.borrowability, self.outliers = borrowability, outliers
        self.changed = None if changed is None else tuple(np.asarray(changed).tolist())
        self.inherited = inherited
        super().__init__(tree, like)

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

    def simulate(self, key: Array, like: Characters) -> Int[Array, "languages characters"]:
        """Homoplastic states have the lowest numbers, and cells that `like` lacks stay missing."""
        count, known = len(like.labels), lay_out(like).cells != MISSING
        declared, changed = declared_labels(like), self._changed(count)
        labels, network = np.maximum(declared, 1), Network.of(self.tree, self.contacts)
        quintets = self._quintets(
            np.arange(count), network, network.shares(self.tree, self.contacts)
        )
        lent = self._lent(jnp.broadcast_to(self.borrowability, count))
        keys = jax.random.split(key, 3)

        def draw(keys: Array) -> Array:
            root = jnp.asarray(self.root_homoplastic)
            return descend(keys, network, quintets, lent, root, labels)[: len(known)]

        cells = retried(keys[0], draw, lambda x: ~changed | ((x < labels) & known).any(axis=0))
        if (outliers := self.outliers) is not None:
            others = outlying(keys[1], outliers.concentration, known, declared, changed)
            cells = jnp.where(
                jax.random.bernoulli(keys[2], outliers.weight, (count,)), others, cells
            )
        return jnp.where(known, cells, MISSING)

    def ancestral(
        self, value: Characters, node: Int[Array, ""], outcomes: Int[Array, "contacts characters"]
    ) -> Float[Array, "states characters"]:
        """The chance that an inner node has each of the states, given the data and these outcomes.

        The rest is the chance of a state that no language shows, or that the character is an
        outlier. The node becomes a language that holds every state, and inherits each in turn.
        """
        if isinstance(self.process, Quintets):
            raise InputError("Ancestral states need a process of Changes, not Quintets.")
        layout, sizes = lay_out(value), np.array([len(each) for each in value.states])
        cells = tuple(
            (*row, tuple(range(size))) for row, size in zip(value.cells, sizes, strict=True)
        )
        data, witnessed = (
            replace(value, languages=(*value.languages, ""), cells=cells),
            Witnessed.at(self.tree, node),
        )
        states = layout.states(self.inherited)
        process = jax.tree.map(lambda x: x[witnessed.sources] if len(x) > 1 else x, self._tables())
        process = process._replace(length=process.length * ~witnessed.is_new[:, None])
        contacts = self.contacts._replace(edges=witnessed.successors[self.contacts.edges])
        twin = Homoplasy(
            witnessed.tree,
            process,
            self.root_homoplastic,
            contacts=contacts,
            changed=self._changed(len(sizes)),
        )

        def log_joint(state: Array) -> Array:
            placed = twin._placed(data, jnp.vstack([states, jnp.minimum(state, sizes - 1)]))
            return log_sum(twin._log_hypotheses(placed, outcomes[None]))[0]

        ranks = np.arange(sizes.max())
        parts = self._parts(value, outcomes[None])[1][:, 0]
        follows = log_sum(parts[: len(layout.named)]) - log_sum(parts)
        given = (
            follows - log_sum(self._log_hypotheses(self._placed(value, states), outcomes[None]))[0]
        )
        is_state = (states[:, None] == ranks[:, None]).any(axis=0)
        is_state |= np.array(
            [[rank in (known or ()) for known in value.homoplastic] for rank in ranks]
        )
        return jnp.where(is_state, jnp.nan_to_num(jnp.exp(lax.map(log_joint, ranks) + given)), 0.0)

    def _changed(self, count: int) -> Bool[np.ndarray, " characters"]:
        return np.broadcast_to(self.changed or False, count)

    def _tables(self) -> Any:
        """The process, with the axes edge and character in every field."""
        return jax.tree.map(lambda field: jnp.atleast_2d(jnp.asarray(field, float)), self.process)

    def _lent(self, borrowability: Array) -> Float[Array, "contacts 2 characters"]:
        strengths = self.contacts.active[:, None] * self.contacts.strengths[:, 1:]
        return strengths[..., None] * borrowability

    def _every_outcome(self, characters: int) -> Outcomes:
        room = len(self.contacts.active)
        every = np.array(list(itertools.product(range(3), repeat=room)), np.int8)
        return jnp.broadcast_to(every[..., None], (3**room, room, characters))

    def _parts(self, value: Characters, outcomes: Outcomes) -> tuple[Array, Array]:
        """The log chances of the outcomes; and given them, of each hypothesis and an outlier."""
        count, changed = len(value.labels), self._changed(len(value.labels))
        placed = self._placed(value, lay_out(value).states(self.inherited))
        _, states, sharers, network, shares = placed
        parts = self._log_hypotheses(placed, outcomes)

        if (seen := np.flatnonzero(changed)).size:
            log_seen = self._log_change_seen(seen, states[:, seen] != MISSING, network, shares)
            parts -= jnp.zeros(count).at[seen].set(log_seen)
        if self.outliers is not None:
            tally = per_topology(lambda: tally_partitions(value, sharers, changed))
            outlier = jnp.broadcast_to(self.outliers.log_joint(tally), (1, *parts.shape[1:]))
            parts = jnp.concatenate([parts + jnp.log1p(-self.outliers.weight), outlier])
        return self._log_chances(outcomes, jnp.broadcast_to(self.borrowability, count)), parts

    def _placed(self, value: Characters, states: Array) -> _Placed:
        layout, network = lay_out(value), per_topology(lambda: Network.of(self.tree, self.contacts))
        sharers = per_topology(lambda: layout.sharers(states))
        return _Placed(layout, states, sharers, network, network.shares(self.tree, self.contacts))

    def _log_hypotheses(
        self, placed: _Placed, outcomes: Outcomes
    ) -> Float[Array, "hypotheses choices characters"]:
        layout, states, sharers, network, shares = placed
        count = states.shape[1]
        is_lone = jnp.asarray(layout.is_lone)[np.arange(count), states]
        cells = per_topology(lambda: Cells(*map(layout.by_column, (states, sharers, is_lone))))
        quintets = self._quintets(layout.characters, network, shares)
        root = layout.by_column(jnp.broadcast_to(self.root_homoplastic, count))

        counted = per_topology(lambda: layout.counted(states, self._changed(count)))

        def routes(choice: Array) -> Routes:
            return find_routes(layout, cells, network, layout.by_column(choice))

        def log_lanes(routes: Routes) -> Float[Array, "hypotheses characters"]:
            lanes = log_marking(layout, cells, network, routes, quintets, root)
            return jnp.where(counted, jnp.append(lanes, -jnp.inf)[layout.places], -jnp.inf)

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

        tables = jax.tree.map(lambda x: x[:, characters] if x.shape[1] > 1 else x, self._tables())
        return each_node(
            lambda step: [of_piece(*piece) for piece in zip(*step, strict=True)],
            (network.edges, shares),
        )

    def _log_chances(
        self, outcomes: Outcomes, borrowability: Array
    ) -> Float[Array, "choices characters"]:
        lent = self._lent(borrowability)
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
