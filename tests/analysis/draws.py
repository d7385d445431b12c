"""Hand-made posteriors."""

import numpy as np
import xarray as xr
from trees.plain import names, parents_of, random_ages


def posterior_of(chains, rng, **scalars):
    """`chains` holds each draw's `Topology.children`. Ages are random, and scalars mix well."""
    parents = np.array([[parents_of(children) for children in chain] for chain in chains])
    ages = np.array([[random_ages(children, rng) for children in chain] for chain in chains])
    headline = "log_posterior", "log_likelihood", "root_age", "tree_length"
    scalars = {name: rng.normal(size=ages.shape[:2]) for name in headline} | scalars
    return xr.Dataset(
        {name: (("chain", "draw"), values) for name, values in scalars.items()}
        | {
            "parents": (("chain", "draw", "edge"), parents),
            "ages": (("chain", "draw", "node"), ages),
        },
        {"language": names(len(chains[0][0]) + 1)},
    )
