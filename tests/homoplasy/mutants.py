"""The terms that contacts and effective lengths add, behind switches that are read at run time."""

from contextlib import contextmanager

import jax.numpy as jnp
import numpy as np
import pytest

from ppl_lang.distributions import contacts, homoplasy
from ppl_lang.inference import contact_kernel, contact_moves, rerooting, tree_kernel, tree_moves
from ppl_lang.inference import target as targets
from ppl_lang.trees.coordinates import AgeCoordinates
from ppl_lang.trees.tree import EFFECTIVE_LENGTHS

TERMS = (
    "place weights",
    "anchor choice",
    "removal chance",
    "places within reach",
    "even anchors",
    "scaled strengths",
    "outcome chances",
    "pair years",
    "cut lengths",
    "path ages",
    "clade choice",
    "first stage",
    "scaled lengths",
    "scaled rates",
    "age coordinates",
    "site coordinates",
)


def without(term=None):
    return {name: np.bool_(name == term) for name in TERMS}


@contextmanager
def mutated(removed):
    """Trace the kernels inside this, with the switches that `without` gives."""
    patch = pytest.MonkeyPatch()

    def wrap(owner, name):
        original = getattr(owner, name)
        return lambda new: patch.setattr(owner, name, lambda *args: new(original, *args))

    def part(term, value):
        return jnp.where(removed[term] & jnp.isfinite(value), value, 0.0)

    def less(proposal, term, value):
        return proposal._replace(log_ratio=proposal.log_ratio - part(term, value))

    def log_growth(proposal, point, name):
        return jnp.log(proposal.point.values[name] / point.values[name]).sum()

    @wrap(contact_moves, "replace")
    def _(replace, target, places, point, which, noise):
        sizes = point.tree.topology.clade_sizes()[:-1]
        anchors = -jnp.log(1.0 * sizes * sizes[:, None])
        # Weights that are all alike would give this density to a pair of edges and an age.
        weights = places.log_densities - anchors + jnp.log(places.overlap.sum())
        logs = (
            places.log_densities - part("anchor choice", anchors) - part("place weights", weights)
        )
        proposal = replace(target, places._replace(log_densities=logs), point, which, noise)
        both = point, proposal.point
        was_active, is_active = (x.values[target.contacts][which, 0] for x in both)
        old, new = (logs[*contact_moves.edges_of(target, x, which)] for x in both)
        # The rest of the ratio is for the choice of a move, or among the places that keep one end.
        rest = proposal.log_ratio - (was_active * old - is_active * new)
        proposal = less(proposal, "removal chance", (was_active != is_active) * rest)
        return less(proposal, "places within reach", was_active * is_active * rest)

    @wrap(contact_moves, "reanchor")
    def _(reanchor, *args):
        return reanchor(*args[:-1], jnp.where(removed["even anchors"], args[-1] ** 2, args[-1]))

    @wrap(contact_moves, "restrengthen")
    def _(restrengthen, *args):
        proposal = restrengthen(*args)
        return less(proposal, "scaled strengths", proposal.log_ratio)

    for owner in contact_kernel, homoplasy:
        wrap(owner, "draw_rows")(lambda f, x, u: f(x - part("outcome chances", x) / 2, u))
    wrap(contacts, "pair_years")(lambda f, x: jnp.where(removed["pair years"], 2e4, f(x)))
    wrap(AgeCoordinates, "log_jacobian")(lambda f, *a: (x := f(*a)) - part("age coordinates", x))
    wrap(rerooting, "_log_age_density")(lambda f, *a: (x := f(*a)) - part("path ages", x))
    wrap(tree_kernel, "log_choice")(lambda f, *a: (x := f(*a)) - part("clade choice", x))
    wrap(tree_kernel, "second_stage")(lambda f, ratio, x: f(ratio, x - part("first stage", x)))

    def recut(original, *args):
        values, log_jacobian = original(*args)
        return values, log_jacobian - part("cut lengths", log_jacobian)

    for owner in tree_moves, rerooting:
        wrap(owner, "recut")(recut)

    @wrap(tree_moves, "rescale")
    def _(rescale, target, point, *args):
        proposal = rescale(target, point, *args)
        proposal = less(proposal, "scaled rates", log_growth(proposal, point, "change_rate"))
        return less(proposal, "scaled lengths", log_growth(proposal, point, EFFECTIVE_LENGTHS))

    @wrap(targets, "biject_to")
    def _(biject_to, support):
        transform, true = biject_to(support), biject_to(support).log_abs_det_jacobian
        transform.log_abs_det_jacobian = lambda *args: (
            (x := true(*args)) - part("site coordinates", x)
        )
        return transform

    try:
        yield
    finally:
        patch.undo()
