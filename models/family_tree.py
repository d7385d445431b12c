"""The tree prior that a shipped model's options ask for."""

from typing import Literal, NamedTuple

import numpyro
import numpyro.distributions as dist

from ppl_lang.distributions import UniformRootAge, Yule, sample_tree
from ppl_lang.distributions.tree_priors import Weighting
from ppl_lang.trees import Constraints, Tree


class TreeOptions(NamedTuple):
    """`None` leaves a setting at the prior's own default."""

    tree_prior: Literal["uniform-root-age", "yule"] = "uniform-root-age"
    max_root_age: float | None = None
    uniform_on: Weighting | None = None


def family_tree(calibrations: Constraints, options: TreeOptions) -> Tree:
    settings = {name: value for name, value in options._asdict().items() if value is not None}
    if settings.pop("tree_prior") == "yule":
        rate = numpyro.sample("diversification_rate", dist.LogUniform(1e-7, 1.0))
        return sample_tree("tree", Yule(calibrations, rate, **settings))
    return sample_tree("tree", UniformRootAge(calibrations, **settings))
