"""The model of Warnow, Evans, Ringe and Nakhleh, with homoplasy and borrowing."""

from typing import Literal

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist

from ppl_lang.data import Characters
from ppl_lang.distributions import Changes, Homoplasy, InheritedStates, Outliers, sample_contacts
from ppl_lang.models.character_groups import by_group, homoplasy_chances, irreversible, shows_change
from ppl_lang.models.family_tree import TreeOptions, effective_lengths, family_tree, unrooted_shares
from ppl_lang.trees import Constraints

type Mechanism = Literal["no-common", "rates-across-sites", "explicit"]


def homoplasy(
    data: Characters,
    calibrations: Constraints,
    *,
    tree_options: TreeOptions = TreeOptions(),  # noqa: B008
    strict_clock: bool = False,
    mechanism: Mechanism = "no-common",
    max_contacts: int = 3,
    rates_vary: bool = True,
    free_root: bool = False,
    outliers: bool = True,
    changes_seen: bool = True,
    polymorphic: Literal["inherit-one", "missing"] = "inherit-one",
) -> None:
    """Character c has on average t = (length of edge e) × (rate of c) events on e.

    Under `rates-across-sites` that is all. With no common mechanism, each t is gamma about that
    mean with shape `change_shape`, and is integrated out; `explicit` samples each one.
    """
    tree = family_tree(calibrations, tree_options)
    length = (tree.lengths if strict_clock else effective_lengths(tree))[:, None]

    rate = by_group("change_rate", dist.LogUniform(1e-7, 1e-1), data.types)
    if rates_vary:
        spread = by_group("rate_spread", dist.HalfNormal(1.0), data.types)
        rate *= jnp.exp(
            spread * numpyro.sample("_pace", dist.Normal().expand(rate.shape).to_event())
        )
    shape = None
    if mechanism != "rates-across-sites":
        shape = by_group("change_shape", dist.LogNormal(0.0, 1.0), data.types)
    if mechanism == "explicit":
        with tree.edges():
            length *= numpyro.sample("_events", dist.Gamma(shape, shape).to_event(1))
        shape = None
    elif shape is not None and not strict_clock:
        shape *= unrooted_shares(tree, length[:, 0])[:, None]

    to_h, from_h, root_h = homoplasy_chances(data, free_root)

    extras = {}
    if max_contacts:
        extras["contacts"] = sample_contacts(tree, max_contacts)
        extras["borrowability"] = by_group("borrowability", dist.Uniform(0.0, 1.0), data.types)
    if outliers:
        weight = numpyro.sample("outlier_weight", dist.Beta(1.0, 19.0))
        concentration = numpyro.sample("outlier_concentration", dist.LogNormal(np.log(5), 1.0))
        extras["outliers"] = Outliers(weight, concentration)
    if changes_seen and shows_change(data)[one_way := irreversible(data)].all():
        extras["changed"] = one_way
    if polymorphic == "inherit-one" and (cells := InheritedStates(data)).event_shape[0]:
        extras["inherited"] = numpyro.sample("_inherited", cells)

    process = Changes(length, rate, to_h, from_h, shape)
    numpyro.sample("characters", Homoplasy(tree, process, root_h, **extras), obs=data)
