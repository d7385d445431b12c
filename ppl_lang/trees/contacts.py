"""Contacts between lineages, and the network that they make of a tree."""

from typing import NamedTuple, Self

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Bool, Float, Int

from ppl_lang.trees.sweeps import fold_down, fold_up
from ppl_lang.trees.tree import Tree

# What a contact does to one character. They index the last axis of `Contacts.strengths`.
NOTHING, A_TO_B, B_TO_A = range(3)


def shared_ages(tree: Tree) -> tuple[Float[Array, "edges edges"], Float[Array, "edges edges"]]:
    """For each two different edges, the least age at which both are alive, and for how long."""
    bottoms, tops = tree.ages[:-1], tree.ages[tree.topology.parents]
    youngest = jnp.maximum(bottoms[:, None], bottoms)
    overlap = jnp.maximum(jnp.minimum(tops[:, None], tops) - youngest, 0)
    return youngest, jnp.where(jnp.eye(len(tops), dtype=bool), 0, overlap)


def languages_below(tree: Tree, edges: Int[Array, " ends"]) -> Bool[Array, "languages ends"]:
    topology = tree.topology
    is_top = jnp.arange(topology.root)[:, None] == edges
    below = fold_down(jnp.logical_or, jnp.zeros(len(edges), bool), is_top, topology.parents)
    return below[: topology.languages]


class Anchors(NamedTuple):
    """Where contacts are. Each end is the lineage that leads to a language, at the contact's age.

    That has a meaning in every tree, so a move of the tree need not know of contacts.
    """

    active: Bool[Array, " contacts"]
    languages: Int[Array, "contacts 2"]
    ages: Float[Array, " contacts"]

    def pack(self) -> Float[Array, "contacts 4"]:
        return jnp.column_stack([self.active, self.languages, self.ages])

    @classmethod
    def unpack(cls, packed: Float[Array, "contacts 4"]) -> Self:
        return cls(packed[:, 0] > 0, packed[:, 1:3].astype(jnp.int32), packed[:, 3])

    def lineages(self, tree: Tree) -> Bool[Array, "nodes contacts 2"]:
        """The nodes on the way from each end's language to the root."""
        leaves = np.arange(tree.topology.languages)[:, None, None] == self.languages
        return fold_up(
            lambda first, second, _: first | second, leaves, None, tree.topology.children
        )

    def edges(self, tree: Tree) -> Int[Array, "contacts 2"]:
        passed = self.lineages(tree)[:-1] & (tree.ages[:-1, None, None] < self.ages[:, None])
        return (passed * jnp.arange(len(passed), dtype=jnp.int32)[:, None, None]).max(axis=0)

    def age_bounds(self, tree: Tree) -> tuple[Float[Array, " nodes"], Float[Array, " nodes"]]:
        """The lower and upper bounds on ages within which every contact stays on its edges."""
        affected = self.lineages(tree).any(axis=2) & self.active
        older = tree.ages[:, None] > self.ages
        lower = jnp.where(affected & older, self.ages, 0).max(axis=1)
        return lower, jnp.where(affected & ~older, self.ages, jnp.inf).min(axis=1)


class Contacts(NamedTuple):
    """Room for a fixed number of contacts, of which some are `active`."""

    active: Bool[Array, " contacts"]
    edges: Int[Array, "contacts 2"]  # a and b
    ages: Float[Array, " contacts"]
    strengths: Float[Array, "contacts 3"]  # the chances of the outcomes, at borrowability 1

    @classmethod
    def none(cls) -> Self:
        return cls(
            jnp.zeros(0, bool), jnp.zeros((0, 2), jnp.int32), jnp.zeros(0), jnp.zeros((0, 3))
        )


class Network(NamedTuple):
    """The tree's inner nodes and both ends of each contact, as steps in order of age.

    A step joins two pieces of edge. A contact's end joins the piece below it with the piece below
    the other end, and a character's outcome switches each of those on or off. So one list of steps
    serves all the displayed trees. Languages come first in the numbering, and then the steps.
    """

    inputs: Int[Array, "steps 2"]  # the language or step at the bottom of each piece
    edges: Int[Array, "steps 2"]  # the edge that each piece is part of
    contact: Int[Array, " steps"]  # -1 at a node of the tree
    is_on: Bool[Array, "steps 2 3"]  # for each piece, by the outcome of that contact
    top: Int[Array, "steps"]  # index of the step's age among the nodes' and then the contacts'
    bottom: Int[Array, "steps 2"]  # likewise, for each piece's lower end
    root: Int[Array, ""]

    @classmethod
    def of(cls, tree: Tree, contacts: Contacts) -> Self:
        count, nodes, room = tree.topology.languages, len(tree.ages), len(contacts.active)
        contact = np.concatenate([np.full(count - 1, -1), np.repeat(np.arange(room), 2)])
        top = np.where(contact < 0, count + np.arange(len(contact)), nodes + contact)
        active = jnp.append(contacts.active, True)[contact]
        ends = jnp.stack([contacts.edges, contacts.edges[:, ::-1]], axis=1).reshape(-1, 2)
        edges = jnp.concatenate([tree.topology.children, ends])
        # An end keeps its own piece unless it borrows, and carries the other's if it lends.
        lends, borrows = (np.tile(x, room)[:, None] for x in ([A_TO_B, B_TO_A], [B_TO_A, A_TO_B]))
        at_ends = np.stack([borrows != np.arange(3), lends == np.arange(3)], axis=1)
        is_on = np.concatenate([np.ones((count - 1, 2, 3), bool), at_ends]) & active[:, None, None]

        ages = jnp.where(active, jnp.concatenate([tree.ages, contacts.ages])[top], jnp.inf)
        order = jnp.argsort(ages, stable=True) if room else jnp.arange(count - 1)
        number = jnp.concatenate([jnp.arange(count), count + jnp.argsort(order)])
        # A piece starts at the last end of another contact on its edge, or else at the edge's foot.
        end_numbers = number[nodes:]
        earlier = (ends[:, 0] == edges[..., None]) & (end_numbers < number[count:, None, None])
        earlier &= contact[count - 1 :] != contact[:, None, None]
        inputs = jnp.maximum(number[edges], (earlier * end_numbers).max(axis=2, initial=0))[order]
        tops = jnp.asarray(top)[order]
        bottom = jnp.concatenate([jnp.arange(count), tops])[inputs]
        steps = inputs.astype(jnp.int32), edges[order], jnp.asarray(contact)[order], is_on[order]
        return cls(*steps, tops, bottom, number[nodes - 1])

    def shares(self, tree: Tree, contacts: Contacts) -> Float[Array, "steps 2"]:
        """Each piece's share of its edge."""
        if not len(contacts.active):
            return jnp.ones(self.edges.shape)
        ages, lengths = jnp.concatenate([tree.ages, contacts.ages]), tree.lengths[self.edges]
        used = self.is_on.any(axis=2) & (lengths > 0)
        spans = ages[self.top, None] - ages[self.bottom]
        return jnp.where(used, spans / jnp.where(used, lengths, 1.0), 1.0)

    def switches(self, outcomes: Int[Array, "contacts lanes"]) -> Bool[Array, "steps 2 lanes"]:
        """Which pieces are in the tree that each lane's outcomes display."""
        outcome = jnp.pad(outcomes, [(0, 1), (0, 0)])[self.contact][:, None]
        nothing, a_to_b, b_to_a = (self.is_on[..., each, None] for each in range(3))
        return jnp.where(outcome == NOTHING, nothing, jnp.where(outcome == A_TO_B, a_to_b, b_to_a))
