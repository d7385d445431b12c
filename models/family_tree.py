"""The tree prior that a shipped model's options ask for."""

from typing import Any, Literal, NamedTuple

import numpyro
import numpyro.distributions as dist

from ppl_lang.distributions import BirthDeath, UniformRootAge, Yule, sample_tree
from ppl_lang.distributions.tree_priors import Weighting
from ppl_lang.trees import Constraints, Tree


class TreeOptions(NamedTuple):
    """`None` leaves a setting at the prior's own default."""

    tree_prior: Literal["uniform-root-age", "yule", "birth-death", "fossilised-birth-death"] = (
        "uniform-root-age"
    )
    max_root_age: float | None = None
    uniform_on: Weighting | None = None


FLAT = TreeOptions()


def family_tree(calibrations: Constraints, options: TreeOptions) -> Tree:
    settings: dict[str, Any] = {name: x for name, x in options._asdict().items() if x is not None}
    kind = settings.pop("tree_prior")
    if kind == "uniform-root-age":
        return sample_tree("tree", UniformRootAge(calibrations, **settings))
    rate = numpyro.sample("diversification_rate", dist.LogUniform(1e-7, 1.0))
    if kind == "yule":
        return sample_tree("tree", Yule(calibrations, rate, **settings))
    shares = ["turnover", "sampled_fraction", *["attested_fraction"] * (kind != "birth-death")]
    settings |= {name: numpyro.sample(name, dist.Uniform(0.0, 1.0)) for name in shares}
    return sample_tree("tree", BirthDeath(calibrations, rate, **settings))
