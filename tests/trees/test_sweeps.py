"""The sweeps and their hand-written adjoints, against Python loops under plain autodiff."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from trees.plain import parents_of, random_joins

from ppl_lang.trees.sweeps import downward, fold_down, upward


def join(first, second, own):
    """Not symmetric in the children, and with parts of two shapes that feed each other."""
    return {
        "vector": jnp.sin(first["vector"]) * second["number"] + own[0] * second["vector"],
        "number": first["number"] * own[1] + jnp.tanh(second["vector"]).sum(),
    }


def descend(above, own):
    return {
        "vector": jnp.cos(above["vector"]) * own[0] + above["number"],
        "number": above["number"] * own[1] + above["vector"].prod(),
    }


def pick(arrays, index):
    return jax.tree.map(lambda array: array[index], arrays)


def stacked(rows):
    return jax.tree.map(lambda *each: jnp.stack(each), *rows)


def looped_upward(leaves, inputs, children):
    rows = [pick(leaves, leaf) for leaf in range(len(children) + 1)]
    for index, (first, second) in enumerate(children):
        rows.append(join(rows[first], rows[second], pick(inputs, index)))
    return stacked(rows)


def looped_downward(root, inputs, parents):
    rows = {len(parents): root}
    for node in reversed(range(len(parents))):
        rows[node] = descend(rows[parents[node]], pick(inputs, node))
    return stacked([rows[node] for node in sorted(rows)])


def assert_same_values_and_adjoints(fast, slow, arguments, adjoints):
    def both(sweep):
        values, pull = jax.vjp(sweep, *arguments)
        return values, pull(adjoints)

    found, expected = jax.jit(lambda: both(fast))(), both(slow)
    jax.tree.map(lambda a, b: np.testing.assert_allclose(a, b, 1e-11, 1e-13), found, expected)


def values(rng, *shape):
    return {"vector": rng.normal(size=(*shape, 3)), "number": rng.normal(size=shape)}


def inputs(rng, count):
    return rng.normal(size=(count, 3)), rng.normal(size=count)


@pytest.mark.parametrize("count", [2, 9])
def test_upward(count):
    rng = np.random.default_rng(count)
    children = random_joins(count, rng)
    assert_same_values_and_adjoints(
        lambda leaves, own: upward(join, leaves, own, jnp.asarray(children)),
        lambda leaves, own: looped_upward(leaves, own, children),
        (values(rng, count), inputs(rng, count - 1)),
        values(rng, 2 * count - 1),
    )


@pytest.mark.parametrize("count", [2, 9])
def test_downward(count):
    rng = np.random.default_rng(count)
    parents = parents_of(random_joins(count, rng))
    assert_same_values_and_adjoints(
        lambda root, own: downward(descend, root, own, jnp.asarray(parents)),
        lambda root, own: looped_downward(root, own, parents),
        (values(rng), inputs(rng, 2 * count - 2)),
        values(rng, 2 * count - 1),
    )


def test_a_tree_without_edges_is_its_root():
    none = jnp.zeros(0, jnp.int32)
    assert fold_down(jnp.add, jnp.int32(7), none, none).tolist() == [7]
