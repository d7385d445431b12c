"""One `value_and_grad` of the Dollo likelihood, against dense pruning with autodiff.

taskset -c 0 python benchmarks/dollo_gradient.py ../shared/race/indo-european.nex
"""

import sys

import jax
import jax.numpy as jnp
import numpy as np
import timing
from oracles.dense_dollo import dense_log_likelihood

import ppl_lang
from ppl_lang.distributions import StochasticDollo
from ppl_lang.trees import Constraints, Topology, Tree
from ppl_lang.trees.construction import random_children


def main(path):
    traits = ppl_lang.read(path).traits().registered(1)
    rng = np.random.default_rng(0)
    topology = Topology.from_children(random_children(Constraints(traits.languages), np.inf, rng))
    survival = jnp.asarray(rng.uniform(0.7, 0.99, topology.root))

    def sparse(survival, topology):
        return StochasticDollo(Tree(topology, None), survival).log_prob(traits)

    def dense(survival, topology):
        return dense_log_likelihood(traits.cells, topology.children, survival, None, 1)

    fast, slow = (jax.jit(jax.value_and_grad(form)) for form in (sparse, dense))
    for ours, theirs in zip(fast(survival, topology), slow(survival, topology), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)
    times = [timing.microseconds(form, survival, topology, seconds=3) for form in (fast, slow)]
    print("{} languages, {} traits".format(*traits.shape))
    print("sparse, counts included: {:.0f} µs; dense: {:.0f} µs".format(*times))
    print(f"ratio: {times[1] / times[0]:.0f}")


if __name__ == "__main__":
    main(sys.argv[1])
