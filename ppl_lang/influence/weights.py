"""The powers to which each character, each meaning and the whole likelihood are raised.

The last is the weight of the likelihood against the prior. A power of the prior would depend on
the coordinates in which its density happens to be written.
"""

import jax.numpy as jnp
import numpy as np
from jax import Array
from jaxtyping import Float
from scipy import sparse

from ppl_lang.data import Traits
from ppl_lang.data.names import numbered
from ppl_lang.inference import Point, Target
from ppl_lang.inference.sites import scaled

LIKELIHOOD = "likelihood"


class Weights:
    """Raising a weight from 1 adds a sum of `terms` to the log density, and `sums` says which."""

    def __init__(self, target: Target) -> None:
        self._observed = {name: x for name, x in target.observed.items() if x.labels}
        groups, labels, self.has_meanings = {LIKELIHOOD: [0]}, [LIKELIHOOD], True
        for table in self._observed.values():
            if isinstance(table, Traits):
                self.has_meanings &= table.meanings is not None
                for meaning, columns in table.by_meaning().items():
                    groups[f"meaning[{meaning}]"] = [len(labels) + each for each in columns]
            labels += table.labels
        groups |= {f"character[{x}]": [k] for k, x in enumerate(numbered(labels[1:]), 1)}
        self.names = list(groups)
        ends, terms = np.cumsum([0, *map(len, groups.values())]), np.concatenate([*groups.values()])
        self.sums = sparse.csr_array((np.ones(len(terms)), terms, ends))

    def terms(self, target: Target, point: Point) -> Float[Array, " terms"]:
        """The sampler's density holds one draw of the loans, but a weight is on their sum."""
        sites = target.sites_at(point)
        characters = {
            name: scaled(sites[name], sites[name]["fn"].per_character(data))
            for name, data in self._observed.items()
        }
        density = target.total(sites, {name: x.sum() for name, x in characters.items()})
        return jnp.concatenate([density.log_likelihood[None], *characters.values()])
