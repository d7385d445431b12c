"""One `value_and_grad` of the homoplasy likelihood, against a plain `lax.scan` with autodiff.

Both have the work that depends on the topology alone done beforehand, as in a NUTS trajectory.

taskset -c 0 python benchmarks/homoplasy_gradient.py ../shared/data/ringe-screened

Large arrays cost either form a fresh set of pages on every call. To time the arithmetic alone, set
MALLOC_MMAP_MAX_=0 MALLOC_ARENA_MAX=1 MALLOC_TRIM_THRESHOLD_=4000000000, so that glibc keeps them.
"""

import sys
from dataclasses import replace
from pathlib import Path

import jax
import numpy as np
import timing
from oracles.plain_marking import lanes_of, plain_log_likelihoods

import ppl_lang
from ppl_lang.data import Characters
from ppl_lang.data.characters import Character
from ppl_lang.data.newick import read_tree
from ppl_lang.distributions import Changes, Homoplasy
from ppl_lang.trees import Constraints, Topology, Tree
from ppl_lang.trees.construction import random_children
from ppl_lang.trees.memo import recording, replaying
from ppl_lang.trees.newick import from_newick

SIZES = [(30, 3000), (60, 3000), (120, 3000), (240, 375), (240, 750), (240, 1500), (240, 3000)]
# The rate, the chances to and from the homoplastic state, the shape, and the chance at the root.
TYPICAL = 1.0, 0.1, 0.5, 2.0, 0.2
MEAN_LENGTH = 0.1


def parameters_for(data, topology, rng):
    """Each edge has its own length, and each character its own value of all the rest."""
    spread = [value * rng.uniform(0.5, 1.5, data.shape[1]) for value in TYPICAL]
    return jax.device_put((MEAN_LENGTH * rng.uniform(0.5, 1.5, topology.root), *spread))


def ours(data, topology, parameters):
    def log_likelihood(parameters, topology):
        length, *process, root = parameters
        tree = Tree(topology, np.arange(topology.root + 1.0))
        return Homoplasy(tree, Changes(length[:, None], *process), root).log_prob(data)

    @jax.jit
    def remember(topology):
        with recording() as memo:
            log_likelihood(parameters, topology)
        return memo

    def replayed(parameters, topology, memo):
        with replaying(memo):
            return log_likelihood(parameters, topology)

    return jax.jit(jax.value_and_grad(replayed)), parameters, topology, remember(topology)


def plain(data, topology, parameters):
    def log_likelihood(parameters, lanes, children):
        return plain_log_likelihoods(lanes, children, *parameters).sum()

    lanes = jax.device_put(lanes_of(data, np.asarray(topology.children)))
    return jax.jit(jax.value_and_grad(log_likelihood)), parameters, lanes, topology.children


def compare(title, data, topology, rng):
    parameters = parameters_for(data, topology, rng)
    forms = [form(data, topology, parameters) for form in (ours, plain)]
    results = [jax.tree.leaves(function(*arguments)) for function, *arguments in forms]
    assert np.isfinite(results[0][0])
    for first, second in zip(*results, strict=True):
        np.testing.assert_allclose(first, second, rtol=1e-7, atol=1e-9, equal_nan=False)
    fast, slow = (timing.microseconds(*form, seconds=3) for form in forms)
    print(f"{title}: ours {fast:.0f} µs, plain {slow:.0f} µs, ratio {slow / fast:.1f}")


def declared(data, topology):
    """With the first hypothesis that fits the tree, so that both forms have one lane for each."""
    lanes = lanes_of(data, np.asarray(topology.children))
    firsts = [lanes.possible[lanes.character == k].argmax() for k in range(data.shape[1])]
    return replace(data, homoplastic=tuple((k - 1,) if k else () for k in firsts))


def simulated(topology, count, rng):
    """State 0 is homoplastic, and a state that arises on edge v is v + 1."""
    _, to_h, from_h, _, root = TYPICAL
    states = np.full((topology.root + 1, count), topology.root + 1) * (rng.random(count) > root)
    for node, parent in reversed(list(enumerate(np.asarray(topology.parents)))):
        above, chance = states[parent], rng.random(count)
        after = (node + 1) * np.where(above == 0, chance < from_h, chance > to_h)
        states[node] = np.where(rng.random(count) < MEAN_LENGTH, after, above)
    return Characters.build(
        names(topology.languages),
        [
            Character("c", "lexical", [(str(x),) for x in row], ("0",))
            for row in states[: topology.languages].T
        ],
    )


def names(count):
    return [f"L{number}" for number in range(count)]


def main(folder):
    rng, data = np.random.default_rng(0), ppl_lang.read(folder / "characters.csv").characters()
    newick = read_tree(folder / "tree.nwk")
    newick = newick._replace(lengths=[1.0] * len(newick.lengths))
    topology = from_newick(newick, data.languages)[0].topology
    print("{} languages, {} characters".format(*data.shape))
    compare("homoplastic states unknown", data, topology, rng)
    compare("homoplastic states declared", declared(data, topology), topology, rng)

    # Where the state is unknown, each that several languages show is one more hypothesis.
    print("languages characters | declared: ms, ns a cell | unknown: ms, ns a cell, hypotheses")
    for languages, count in SIZES:
        children = random_children(Constraints(names(languages)), np.inf, rng)
        topology = Topology.from_children(children)
        known, figures = simulated(topology, count, rng), []
        for data in known, replace(known, homoplastic=(None,) * count):
            took = timing.microseconds(*ours(data, topology, parameters_for(data, topology, rng)))
            figures.append(f"{took / 1e3:9.1f} {1e3 * took / languages / count:6.0f}")
        shared = np.mean([np.sum(np.bincount(np.ravel(row)) > 1) for row in known.cells])
        print(f"{languages:9} {count:10}", *figures, f"{1 + shared:6.1f}", sep=" |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
