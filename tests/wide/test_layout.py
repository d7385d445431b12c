"""The wide layout, under `vmap` as the sampler runs it, against the narrow one."""

from itertools import product

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from trees.plain import parents_of, random_joins

from ppl_lang.data import MISSING, Traits
from ppl_lang.distributions import MarkovTraits, StochasticDollo
from ppl_lang.distributions.processes import two_state
from ppl_lang.inference.metropolis import pick
from ppl_lang.trees import Topology, Tree
from ppl_lang.trees.layout import wide
from ppl_lang.trees.sweeps import downward, upward
from ppl_lang.trees.topology import renumbered

from ..homoplasy.test_likelihood import Table, distribution, random_case
from ..trees.test_sweeps import descend, inputs, join, stacked, values


def assert_same(function, *cases):
    """Each case is a tuple of arguments, and has a lane."""
    narrow = jax.jit(function)
    expected = stacked([narrow(*case) for case in cases])
    with wide(True):
        found = jax.jit(jax.vmap(function))(*stacked(cases))
    jax.tree.map(
        lambda a, b: np.testing.assert_allclose(a, b, 1e-11, 1e-13, equal_nan=False),
        found,
        expected,
    )


def shapes(count, rng):
    """A random tree, a caterpillar, and a balanced tree. They end after different waves."""
    caterpillar = [(count + index - 1 if index else 0, index + 1) for index in range(count - 1)]
    balanced = np.arange(2 * count - 2).reshape(-1, 2)
    return [np.array(x, np.int32) for x in (random_joins(count, rng), caterpillar, balanced)]


def with_adjoints(sweep, step):
    def both(start, own, links, adjoints):
        found, pull = jax.vjp(lambda *x: sweep(step, *x, links), start, own)
        return found, pull(adjoints)

    return both


@pytest.mark.parametrize("count", [2, 80])
def test_upward_on_trees_and_networks(count):
    rng = np.random.default_rng(count)
    # Here a node may feed several steps, or none, or one step twice.
    network = rng.integers(
        count + np.arange(count - 1)[:, None], size=(count - 1, 2), dtype=np.int32
    )
    cases = [
        (values(rng, count), inputs(rng, count - 1), children, values(rng, 2 * count - 1))
        for children in [*shapes(count, rng), network]
    ]
    assert_same(with_adjoints(upward, join), *cases)


@pytest.mark.parametrize("count", [2, 80])
def test_downward(count):
    rng = np.random.default_rng(count)
    cases = [
        (values(rng), inputs(rng, 2 * count - 2), parents_of(children), values(rng, 2 * count - 1))
        for children in shapes(count, rng)
    ]

    def bounded(above, own):
        return jax.tree.map(jnp.tanh, descend(above, own))

    assert_same(with_adjoints(downward, bounded), *cases)


def test_rows_that_are_not_ready_leave_no_trace():
    """They start at zero, where this step and its derivative are not finite."""
    rng = np.random.default_rng(0)
    cases = [(rng.uniform(1, 2, 9), rng.uniform(1, 2, 8), x, np.ones(17)) for x in shapes(9, rng)]
    assert_same(with_adjoints(upward, lambda a, b, own: own * a * b / (a + b)), *cases)


@pytest.mark.parametrize("count", [2, 80])
def test_renumbered(count):
    rng, cases = np.random.default_rng(count), []
    for children in shapes(count, rng):
        names = np.append(np.arange(count), count + rng.permutation(count - 1)).astype(np.int32)
        cases.append((names[children][np.argsort(names[count:])], names[-1]))
    assert_same(renumbered, *cases)


def test_illegal_links_neither_hang_nor_touch_another_lane():
    """Under `vmap`, every kind of proposal is made from every clade, and most are dropped."""
    rng = np.random.default_rng(0)
    legal, tangled = shapes(9, rng)[0], rng.integers(17, size=(50, 8, 2), dtype=np.int32)

    def sizes(children):
        return renumbered(children, jnp.int32(16))[0].clade_sizes()

    with wide(True):
        found = jax.jit(jax.vmap(sizes))(np.concatenate([legal[None], tangled]))
    np.testing.assert_array_equal(found[0], jax.jit(sizes)(legal))


def test_pick():
    rng = np.random.default_rng(0)
    weights = rng.random((40, 50)) * (rng.random((40, 50)) < 0.5)
    weights[0] = 0
    assert_same(pick, *zip(weights, rng.random(40), strict=True))
    with wide(True):
        for uniform in 0.0, 1 - 2**-53:
            chosen = jax.vmap(pick, (0, None))(weights[1:], uniform)
            assert weights[1:][np.arange(39), chosen].all()


@pytest.mark.parametrize(
    "likelihood",
    [
        lambda tree, x, shown: StochasticDollo(tree, x, observed_fraction=shown),
        lambda tree, x, shown: MarkovTraits(
            tree, two_state(x[:, None], 0.3), observed_fraction=shown
        ),
    ],
    ids=["dollo", "ctmc"],
)
def test_binary_likelihoods(likelihood):
    rng, count = np.random.default_rng(0), 40
    cells = rng.choice([0, 1, MISSING], (count, 60), p=[0.8, 0.17, 0.03]).astype(np.int8)
    traits = Traits(tuple(map(str, range(count))), cells, tuple(map(str, range(60)))).registered(2)

    def log_prob(edges, shown, children):
        tree = Tree(Topology.from_children(children), jnp.arange(2.0 * count - 1))
        return likelihood(tree, edges, shown).log_prob(traits)

    cases = [
        (rng.uniform(0.5, 0.99, 2 * count - 2), rng.uniform(0.8, 1, count), children)
        for children in shapes(count, rng)
    ]
    assert_same(jax.value_and_grad(log_prob, (0, 1)), *cases)


def test_homoplasy_with_contacts():
    table = Table(["unknown", "known", "seen"], gaps=[(1,)])

    def log_prob(values, case):
        return distribution(table, case._replace(values=values)).log_prob(table.data)

    cases = [
        random_case(seed, table, room=2, shape=False)._replace(active=np.array(active))
        for seed, active in enumerate(product([False, True], repeat=2))
    ]
    assert_same(jax.value_and_grad(log_prob), *((case.values, case) for case in cases))
