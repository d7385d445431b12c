"""Simulated characters against `per_character`, and their inner nodes against `ancestral`."""

from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

from ppl_lang.data import Character, Characters
from ppl_lang.distributions import Changes, Homoplasy, Outliers
from ppl_lang.distributions.contacts import ContactPlaces
from ppl_lang.distributions.homoplasy_draws import descend
from ppl_lang.trees import Topology, Tree
from ppl_lang.trees.contacts import Anchors, Contacts, Network, shared_ages

COUNT = 30_000
TREE = Tree(
    Topology.from_children(np.array([[0, 1], [2, 3], [4, 5]])),
    jnp.array([0, 0, 0, 0.1, 0.4, 0.6, 1.0]),
)
CONTACTS = Contacts(
    jnp.array([True, False, True]),
    jnp.array([[1, 2], [0, 0], [4, 3]], jnp.int32),
    jnp.array([0.2, 0, 0.5]),
    jnp.array([[0.5, 0.3, 0.2], [0.5, 0.3, 0.2], [0.7, 0.05, 0.25]]),
)
GENERAL = Changes(TREE.lengths[:, None], 0.9, 0.35, 0.5, 1.5)
ONE_WAY = GENERAL._replace(to_homoplastic=1.0, from_homoplastic=0.0)


def pattern(column, named):
    """States that are not named go by the order in which they appear."""
    others = list(dict.fromkeys(state for state in column if state >= named))
    return tuple(
        () if x < 0 else (f"h{x}",) if x < named else (str(others.index(x)),) for x in column
    )


def table(patterns, named):
    declared = tuple(f"h{k}" for k in range(named)) or None
    return Characters.build("ABCD", [Character("c", "lexical", x, declared) for x in patterns])


@pytest.mark.parametrize(
    ("named", "process", "root", "changed"),
    [(0, GENERAL, 0.3, False), (2, GENERAL, 0.3, False), (1, ONE_WAY, 0.0, True)],
    ids=["unknown", "two declared", "a change that was seen"],
)
def test_simulated_patterns(named, process, root, changed):
    def homoplasy(count):
        parts = {"contacts": CONTACTS, "borrowability": 0.8, "outliers": Outliers(0.2, 1.5)}
        return Homoplasy(TREE, process, root, changed=np.full(count, changed), **parts)

    like = table([[("0",), () if changed else ("0",), ("0",), ("0",)]] * COUNT, named)
    cells = jax.jit(lambda key: homoplasy(COUNT).simulate(key, like))(jax.random.key(0))
    seen = Counter(pattern(column, named) for column in cells.T.tolist())
    data = table(seen, named)
    expected = COUNT * np.exp(jax.jit(lambda: homoplasy(len(seen)).per_character(data))())
    assert expected.sum() == pytest.approx(COUNT, rel=1e-3)
    counts = np.array(list(seen.values()))
    assert stats.chi2.sf(np.sum((counts - expected) ** 2 / expected), len(seen) - 1) > 1e-4


@pytest.mark.parametrize("named", [0, 1])
def test_ancestral_states(named):
    """Every character is lent from A and B's ancestor to D, and over no other contact."""
    outcomes = np.array([0, 0, 1], np.int8)[:, None]
    homoplasy, network = (
        Homoplasy(TREE, GENERAL, 0.3, contacts=CONTACTS),
        Network.of(TREE, CONTACTS),
    )
    lent = np.zeros((3, 2, COUNT))
    lent[2, 0] = 1
    quintets = homoplasy._quintets(np.arange(COUNT), network, network.shares(TREE, CONTACTS))
    keys = jax.random.split(jax.random.key(1), 3)
    states = np.asarray(descend(keys, network, quintets, lent, 0.3, np.ones(COUNT, int)))
    patterns = [pattern(column, named) for column in states[:4].T.tolist()]
    common = [each for each, count in Counter(patterns).items() if count > 300]
    data = table(common, named)
    ancestral = jax.jit(
        lambda node: homoplasy.ancestral(data, node, outcomes.repeat(len(common), 1))
    )

    scores = []
    for node in 4, 5, 6:
        chances, step = ancestral(node), 4 + np.flatnonzero(network.top == node)[0]
        for index, each in enumerate(common):
            draws = states[:, [x == each for x in patterns]]
            for rank, name in enumerate(data.states[index]):
                state = draws[each.index((name,))] if (name,) in each else 0
                hits = int(np.sum(draws[step] == state))
                chance = float(np.clip(chances[rank, index], 0, 1))
                scores.append(stats.binomtest(hits, draws.shape[1], chance).pvalue)
    assert len(scores) > 60
    assert min(scores) > 1e-3 / len(scores)


def test_drawn_contacts_follow_their_prior():
    prior = ContactPlaces(TREE, 2, 1.0)

    def draw(key):
        packed = prior.sample(key)
        return packed[:, 0], Anchors.unpack(packed).edges(TREE)[0], prior.log_prob(packed)

    active, edges, logs = jax.jit(jax.vmap(draw))(jax.random.split(jax.random.key(0), 20_000))
    assert np.isfinite(logs).all()
    numbers = np.bincount(np.asarray(active.sum(axis=1), int))
    assert stats.chisquare(numbers, [8000, 8000, 4000]).pvalue > 1e-4
    overlap = np.ravel(shared_ages(TREE)[1])
    pairs = np.bincount(edges[active[:, 0] > 0] @ np.array([6, 1]), minlength=36)[overlap > 0]
    assert stats.chisquare(pairs, overlap[overlap > 0] / overlap.sum() * pairs.sum()).pvalue > 1e-4
