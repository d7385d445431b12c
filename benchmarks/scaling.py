"""The time and memory of a Dollo gradient, on simulated data of up to 1,000 × 40,000 cells.

taskset -c 0 python benchmarks/scaling.py

The seeds are fresh. Scattered `?` cells give nearly every trait a pattern of its own, which is the
worst case.
"""

import jax
import jax.numpy as jnp
import numpy as np
import timing

from ppl_lang.data import MISSING, Traits
from ppl_lang.distributions import StochasticDollo, Yule
from ppl_lang.trees import Constraints
from ppl_lang.trees.memo import recording, replaying

SIZES = [(125, 5_000), (250, 10_000), (500, 20_000), (1_000, 40_000)]


def measure(languages, count, missing, rng):
    names = tuple(f"L{number}" for number in range(languages))
    keys = jax.random.split(jax.random.key(rng.integers(1 << 63)), 3)
    tree = Yule(Constraints(names), 1e-3).draw(keys[0], root_age=6000.0)
    log_survival = -2e-4 * tree.lengths
    cells = StochasticDollo(tree, log_survival=log_survival).evolve(keys[1:], np.zeros(count, int))
    cells = np.where(rng.random(cells.shape) < missing, MISSING, cells)
    traits = Traits.of(names, cells).registered(1)

    def log_prob(log_survival):
        return StochasticDollo(tree, log_survival=log_survival).log_prob(traits)

    def counts(log_survival):
        with recording() as memo:
            log_prob(log_survival)
        return memo

    def with_counts(log_survival, memo):
        with replaying(memo):
            return log_prob(log_survival)

    arguments = jnp.asarray(log_survival), jax.jit(counts)(log_survival)
    gradient = jax.jit(jax.value_and_grad(with_counts)).lower(*arguments).compile()
    spent, memory = timing.microseconds(gradient, *arguments), gradient.memory_analysis()
    size = traits.cells.size
    print(
        "{} × {}, {:.0%} missing:".format(*traits.shape, missing),
        f"{spent / 1000:.2f} ms, or {1000 * spent / size:.3f} ns a cell;",
        f"{(used := memory.temp_size_in_bytes + memory.argument_size_in_bytes) / 2**20:.0f} MiB,",
        f"or {used / size:.1f} bytes a cell",
        flush=True,
    )


if __name__ == "__main__":
    for missing in 0.0, 0.05:
        for size in SIZES:
            measure(*size, missing, np.random.default_rng())
