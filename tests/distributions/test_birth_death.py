"""Birth-death densities against their differential equations, and drawn trees against densities."""

from itertools import combinations

import jax
import numpy as np
import pytest
from scipy import integrate, stats

from ppl_lang.data import Calibration, InputError
from ppl_lang.data.ancestors import with_ancestors
from ppl_lang.distributions import BirthDeath, UniformRootAge, Yule
from ppl_lang.trees import Constraints, Topology, Tree

BIRTH, DEATH, RECORDING, SAMPLED = 9e-4, 4e-4, 1e-4, 0.6
RATES = BIRTH - DEATH, DEATH / BIRTH, SAMPLED
CATERPILLAR = Topology.from_children(np.array([[0, 1], [4, 2], [5, 3]]))


def unseen_and_log_q(ages, recording):
    """A lineage leaves nothing in the data; and log q, which grows along an edge."""

    def slopes(_, y):
        leaving = BIRTH + DEATH + recording
        return DEATH - leaving * y[0] + BIRTH * y[0] ** 2, 2 * BIRTH * y[0] - leaving

    solved = integrate.solve_ivp(
        slopes, (0, 5000), [1 - SAMPLED, 0], dense_output=True, rtol=1e-12, atol=1e-14
    )
    return solved.sol(ages)


def test_the_birth_death_density():
    ages = np.array([0, 0, 0, 0, 700, 1900, 4000.0])
    unseen, log_q = unseen_and_log_q(ages, 0)
    expected = np.sum(log_q[CATERPILLAR.parents] - log_q[:-1]) - 2 * np.log1p(-unseen[-1])
    expected += 3 * np.log(BIRTH) + 4 * np.log(SAMPLED)
    tree, free = Tree(CATERPILLAR, ages).pack(), Constraints("ABCD")
    assert jax.jit(BirthDeath(free, *RATES).log_prob)(tree) == pytest.approx(expected, rel=1e-9)
    pure = [
        jax.jit(prior.log_prob)(tree) for prior in (BirthDeath(free, 5e-4, 0), Yule(free, 5e-4))
    ]
    assert pure[0] == pytest.approx(float(pure[1]), rel=1e-12)


def test_the_fossilised_density_with_a_tip_and_a_direct_ancestor():
    dates = [Calibration("a", ("A",), 300, 300), Calibration("c", ("C",), 1500, 2500)]
    table = Constraints("ABCD", with_ancestors(dates, "ABCD", ["C=A,B"]))
    ages = np.array([300, 0, 0, 0, 700, 1900, 4000.0])
    unseen, log_q = unseen_and_log_q(ages, RECORDING)
    edges = np.delete(log_q[CATERPILLAR.parents] - log_q[:-1], 2).sum()
    events = BIRTH**2 * SAMPLED**2 * RECORDING**2 * unseen[0] / (1 - unseen[-1]) ** 2
    prior = BirthDeath(table, *RATES, RECORDING / (DEATH + RECORDING))
    tree = Tree(CATERPILLAR, jax.numpy.asarray(ages))
    assert jax.jit(prior.log_prob)(tree.pack()) == pytest.approx(edges + np.log(events), rel=1e-9)
    assert table.with_ancestors(tree).ages[2] == 1899
    with pytest.raises(InputError, match=r"\(A, C\) need the fossilised"):
        jax.jit(BirthDeath(table, *RATES).log_prob)(tree.pack())


def ranked_topologies(parts, node=4):
    if len(parts) == 1:
        yield []
    for pair in combinations(parts, 2):
        rest = [part for part in parts if part not in pair] + [node]
        yield from ([pair, *later] for later in ranked_topologies(rest, node + 1))


def statistics(parents, ages):
    inner = np.sort(ages[:, 4:], axis=1) / 1000
    cherry = parents[:, 0] == parents[:, 1]
    balanced = (parents[:, :4] != 6).all(axis=1)
    return np.column_stack([inner, inner**2, cherry, balanced, balanced * inner[:, 0]])


@pytest.mark.parametrize(
    "prior",
    [
        UniformRootAge(Constraints("ABCD"), 6000),
        Yule(Constraints("ABCD"), 3e-4, 6000, "topologies"),
        BirthDeath(Constraints("ABCD"), *RATES, max_root_age=6000),
    ],
    ids=["flat", "yule", "birth-death"],
)
def test_draws_follow_the_density(prior):
    """The exact means are a sum over the 18 histories, and a Gauss-Legendre rule for the ages."""
    nodes, weights = np.polynomial.legendre.leggauss(12)
    grid = np.stack(np.meshgrid(*[(nodes + 1) / 2] * 3), axis=-1).reshape(-1, 3)
    inner = 6000 * np.cumprod(grid, axis=1)[:, ::-1]
    volume = np.prod(np.meshgrid(*[weights] * 3), axis=0).ravel() * inner[:, 2] * inner[:, 1]
    children = np.repeat(list(ranked_topologies(range(4))), len(grid), axis=0)
    ages = np.tile(np.pad(inner, [(0, 0), (4, 0)]), (18, 1))

    @jax.jit
    @jax.vmap
    def density(children, ages):
        tree = Tree(Topology.from_children(children), ages)
        return tree.topology.parents, prior.log_prob(tree.pack())

    parents, logs = map(np.asarray, density(children, ages))
    exact = np.average(
        statistics(parents, ages), axis=0, weights=np.exp(logs) * np.tile(volume, 18)
    )
    trees = jax.jit(lambda key: jax.vmap(Tree.unpack)(prior.sample(key, (40_000,))))(
        jax.random.key(0)
    )
    drawn = statistics(np.asarray(trees.topology.parents), np.asarray(trees.ages))
    assert np.abs((drawn.mean(axis=0) - exact) / stats.sem(drawn)).max() < 4.5
