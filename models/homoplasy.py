"""The model of Warnow, Evans, Ringe and Nakhleh, with homoplasy and borrowing."""

from typing import Any, Literal

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.typing import ArrayLike

from ppl_lang.data import Characters
from ppl_lang.distributions import (
    Beta,
    Changes,
    Gamma,
    Homoplasy,
    InheritedStates,
    Outliers,
    character_plate,
    sample_contacts,
)
from ppl_lang.models.character_groups import by_group, homoplasy_chances, irreversible, shows_change
from ppl_lang.models.clocks import effective_lengths, unrooted_shares
from ppl_lang.models.family_tree import FLAT, TreeOptions, family_tree
from ppl_lang.trees import Constraints, Tree

type Mechanism = Literal["no-common", "rates-across-sites", "explicit"]
type Polymorphic = Literal["inherit-one", "missing"]


def homoplasy(
    data: Characters,
    calibrations: Constraints,
    *,
    tree_options: TreeOptions = FLAT,
    clock: Literal["none", "strict", "relaxed"] = "none",
    mechanism: Mechanism = "no-common",
    max_contacts: int = 3,
    free_root: bool = False,
    changes_seen: bool = True,
    polymorphic: Polymorphic = "inherit-one",
    **parts: Any,
) -> None:
    tree = family_tree(calibrations, tree_options)
    lengths = tree.lengths if clock == "strict" else effective_lengths(tree)
    shares = 1.0 if clock == "strict" else unrooted_shares(tree, lengths)[:, None]
    options = mechanism, max_contacts, free_root, changes_seen, polymorphic
    homoplastic_characters(tree, lengths, data, *options, shares=shares, **parts)


def homoplastic_characters(
    tree: Tree,
    lengths: Array,
    data: Characters,
    mechanism: Mechanism = "no-common",
    max_contacts: int = 0,
    free_root: bool = False,
    changes_seen: bool = True,
    polymorphic: Polymorphic = "inherit-one",
    *,
    shares: ArrayLike = 1.0,
    rates_vary: bool = True,
    outliers: bool = True,
) -> None:
    """Character c has on average t = (length of edge e) × (rate of c) events on e.

    Under `rates-across-sites` that is all. With no common mechanism, each t is gamma about that
    mean, with the edge's share of `change_shape`, and is integrated out; `explicit` samples each.
    """
    length, shape = lengths[:, None], None
    rate = by_group("change_rate", dist.LogUniform(1e-7, 1e-1), data.types)
    if rates_vary:
        spread = by_group("rate_spread", dist.HalfNormal(1.0), data.types)
        with character_plate(data):
            rate *= jnp.exp(spread * numpyro.sample("_pace", dist.Normal()))
    if mechanism != "rates-across-sites":
        shape = by_group("change_shape", dist.LogNormal(0.0, 1.0), data.types) * shares
    if mechanism == "explicit":
        with tree.edges():
            length *= numpyro.sample("_events", Gamma(shape, shape).to_event(1))
        shape = None
    to_h, from_h, root_h = homoplasy_chances(data, free_root)

    extras: dict[str, Any] = {}
    if max_contacts:
        extras["contacts"] = sample_contacts(tree, max_contacts)
        extras["borrowability"] = by_group("borrowability", dist.Uniform(0.0, 1.0), data.types)
    if outliers:
        weight = numpyro.sample("outlier_weight", Beta(1.0, 19.0))
        concentration = numpyro.sample("outlier_concentration", dist.LogNormal(np.log(5), 1.0))
        extras["outliers"] = Outliers(weight, concentration)
    if changes_seen and shows_change(data)[one_way := irreversible(data)].all():
        extras["changed"] = one_way
    if polymorphic == "inherit-one" and (cells := InheritedStates(data)).event_shape[0]:
        extras["inherited"] = numpyro.sample("_inherited", cells)

    process = Changes(length, rate, to_h, from_h, shape)
    numpyro.sample("characters", Homoplasy(tree, process, root_h, like=data, **extras), obs=data)
