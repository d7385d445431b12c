"""The model of why a binary cell is missing."""

from typing import Literal

import numpyro
import numpyro.distributions as dist
from jax import Array
from jaxtyping import Float

from ppl_lang.trees import Tree

type Missing = Literal["model", "ignore", "absent"]


def observed_fraction(tree: Tree, missing: Missing) -> Float[Array, " languages"] | None:
    """Each language shows this share (ξ) of its cells."""
    if missing != "model":
        return None
    with tree.languages():
        return numpyro.sample("observed_fraction", dist.Uniform(0.0, 1.0))
