import jax
import jax.numpy as jnp
import numpy as np
import pytest
from trees.plain import leaves_of, node_shapes, parents_of, random_ages, random_joins

from ppl_lang.trees import Topology, Tree, per_topology
from ppl_lang.trees.memo import recording, replaying
from ppl_lang.trees.topology import renumbered


def test_links_and_sizes():
    children = random_joins(9, np.random.default_rng(0))
    topology = Topology.from_children(children)
    assert (topology.languages, topology.root) == (9, 16)
    assert topology.parents.tolist() == parents_of(children).tolist()
    assert np.asarray(topology.siblings)[children].tolist() == children[:, ::-1].tolist()
    assert topology.clade_sizes().tolist() == [len(leaves_of(x)) for x in node_shapes(children)]


@pytest.mark.parametrize("count", [2, 3, 12])
def test_renumbering_keeps_the_tree_and_puts_children_first(count):
    rng, renumber = np.random.default_rng(count), jax.jit(renumbered)
    for _ in range(50):
        children = random_joins(count, rng)
        label = np.concatenate([np.arange(count), count + rng.permutation(count - 1)])
        scrambled = np.zeros_like(children)
        scrambled[label[count:] - count] = label[children]
        shape_at = dict(zip(label.tolist(), node_shapes(children), strict=True))

        topology, old = renumber(scrambled, np.int32(label[-1]))
        assert node_shapes(topology.children) == [shape_at[node] for node in old.tolist()]
        assert topology.parents.tolist() == parents_of(np.asarray(topology.children)).tolist()


def test_a_packed_tree_unpacks_to_itself():
    rng = np.random.default_rng(0)
    children = random_joins(9, rng)
    tree = Tree(Topology.from_children(children), jnp.asarray(random_ages(children, rng)))
    jax.tree.map(np.testing.assert_array_equal, Tree.unpack(tree.pack()), tree)


def test_recorded_work_is_replayed_in_order_and_only_inside_the_block():
    with recording() as memo:
        per_topology(lambda: per_topology(lambda: 1) + 1)
        per_topology(lambda: 3)
    with replaying(memo):
        assert [per_topology(lambda: 0), per_topology(lambda: 0)] == [2, 3]
    assert per_topology(lambda: 0) == 0
