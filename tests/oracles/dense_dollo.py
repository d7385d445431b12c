"""The Dollo likelihood by pruning every trait, straight from its definition.

It is written with `lax.scan` and plain autodiff, so it is also the benchmarks' baseline.
"""

import jax.numpy as jnp
import numpy as np
from jax import lax


def dense_log_likelihood(cells, children, survival, shown, min_present):
    """`shown` is each language's observed fraction, or `None` to leave missing cells unmodelled."""
    count, traits = cells.shape
    survival = jnp.append(survival, 0.0)
    ones = (cells == 1).astype(float)
    fraction = jnp.ones(count) if shown is None else shown

    def padded(leaves):
        return jnp.concatenate([leaves, jnp.zeros((count - 1, *leaves.shape[1:]))])

    def join(tables, step):
        node, pair = step
        # For each trait: P(cells below | present here), and the number of 1s below.
        fits, seen, shows = (table[pair] for table in tables)
        s = survival[pair][:, None]
        fit = jnp.prod(s * fits + (1 - s) * (seen == 0), axis=0)
        # The chances that 0, 1, … languages below show a trait that is present here.
        first, second = s * shows + (1 - s) * (np.arange(min_present) == 0)
        show = jnp.convolve(first, second)[:min_present]
        rows = fit, seen.sum(axis=0), show
        return tuple(table.at[node].set(new) for table, new in zip(tables, rows, strict=True)), None

    leaf_shows = jnp.pad(jnp.stack([1 - fraction, fraction], 1), [(0, 0), (0, min_present)])
    start = padded((cells != 0) * 1.0), padded(ones), padded(leaf_shows[:, :min_present])
    (fits, seen, shows), _ = lax.scan(join, start, (count + np.arange(count - 1), children))
    patterns = jnp.sum((1 - survival)[:, None] * fits * (seen == ones.sum(axis=0)), axis=0)
    mass = jnp.sum((1 - survival) * (1 - shows.sum(axis=1)))
    total = jnp.log(patterns).sum() - traits * jnp.log(mass)
    if shown is not None:
        known = (cells >= 0).sum(axis=1)
        total += jnp.sum(known * jnp.log(shown) + (traits - known) * jnp.log1p(-shown))
    return total
