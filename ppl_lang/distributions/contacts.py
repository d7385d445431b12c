"""The prior on contacts."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from jaxtyping import Float
from numpyro.distributions import Distribution, constraints
from scipy.special import comb, gammaln

from ppl_lang.distributions.gamma_family import Dirichlet
from ppl_lang.distributions.plates import CONTACT_PLATE
from ppl_lang.trees import Tree, per_topology
from ppl_lang.trees.contacts import Anchors, Contacts, languages_below, shared_ages

STRENGTHS = "contact_strengths"


def sample_contacts(
    tree: Tree, max_contacts: int, expected: float = 1.0, strengths: Distribution | None = None
) -> Contacts:
    """Declare up to `max_contacts` contacts, whose number is Poisson with mean `expected`.

    `strengths` is the prior on the chances of no loan, a loan from a to b, and one from b to a.
    The default keeps loans in the minority, without which a contact could stand in for the tree.
    """
    if not max_contacts:
        return Contacts.none()
    anchors = Anchors.unpack(
        numpyro.sample("_contacts", ContactPlaces(tree, max_contacts, expected))
    )
    edges = per_topology(lambda: anchors.edges(tree))
    numpyro.deterministic("contact_count", anchors.active.sum())
    with numpyro.plate(CONTACT_PLATE, max_contacts):
        chances = numpyro.sample(STRENGTHS, strengths or Dirichlet(np.array([12.0, 1.0, 1.0])))
        numpyro.deterministic("contact_ages", jnp.where(anchors.active, anchors.ages, jnp.nan))
        for end, name in enumerate(["contact_edge_a", "contact_edge_b"]):
            numpyro.deterministic(name, jnp.where(anchors.active, edges[:, end], -1))
    return Contacts(anchors.active, edges, anchors.ages, chances)


class ContactPlaces(Distribution):
    """Packed `Anchors`, uniform over ages and ordered pairs of lineages that are alive together.

    It is normalised on every tree, so contacts leave the tree's prior as it was. Any language
    below an end is as likely to be its anchor.
    """

    arg_constraints = {"expected": constraints.positive}  # noqa: RUF012
    support = constraints.dependent(is_discrete=True, event_dim=2)
    pytree_data_fields = ("tree", "expected")
    pytree_aux_fields = ("max_contacts",)

    def __init__(self, tree: Tree, max_contacts: int, expected: float) -> None:
        self.tree, self.max_contacts, self.expected = tree, max_contacts, expected
        super().__init__(event_shape=(max_contacts, 4), validate_args=False)

    def _log_numbers(self) -> Float[Array, " numbers"]:
        numbers = np.arange(self.max_contacts + 1)
        return jax.nn.log_softmax(numbers * jnp.log(self.expected) - gammaln(numbers + 1))

    def log_prob(self, value: Float[Array, "contacts 4"]) -> Float[Array, ""]:
        tree, anchors = self.tree, Anchors.unpack(value)
        edges = per_topology(lambda: anchors.edges(tree))
        sizes = per_topology(lambda: tree.topology.clade_sizes()[edges].prod(axis=1))
        age = anchors.ages[:, None]
        alive = (tree.ages[edges] < age) & (age < tree.ages[tree.topology.parents[edges]])
        valid = alive.all(axis=1) & (edges[:, 0] != edges[:, 1])
        valid &= (tree.ages[anchors.languages] < age).all(axis=1)
        each = jnp.where(valid, -jnp.log(sizes * pair_years(tree)), -jnp.inf)
        ways = comb(self.max_contacts, np.arange(self.max_contacts + 1))
        number = (self._log_numbers() - np.log(ways))[anchors.active.sum()]
        return number + jnp.where(anchors.active, each, 0.0).sum()

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        room, keys = self.event_shape[0], jax.random.split(key, 5)
        number = jax.random.categorical(keys[0], self._log_numbers())
        active = jax.random.permutation(keys[1], room) < number
        youngest, overlap = (x.ravel() for x in shared_ages(self.tree))
        pairs = jax.random.choice(keys[2], len(overlap), (room,), p=overlap)
        ages = youngest[pairs] + jax.random.uniform(keys[3], (room,)) * overlap[pairs]
        edges = jnp.stack(jnp.divmod(pairs, self.tree.topology.root), axis=1)
        below = languages_below(self.tree, edges.ravel())
        languages = jax.random.categorical(keys[4], jnp.log(1.0 * below), axis=0).reshape(-1, 2)
        packed = Anchors(active, languages, ages).pack() * active[:, None]
        return packed.reshape(self.shape(sample_shape))


def pair_years(tree: Tree) -> Float[Array, ""]:
    """The integral over time of the number of ordered pairs of living lineages."""
    order = jnp.argsort(tree.ages)
    lineages = jnp.cumsum(jnp.where(order < tree.topology.languages, 1, -1))[:-1]
    return jnp.sum(lineages * (lineages - 1) * jnp.diff(tree.ages[order]))
