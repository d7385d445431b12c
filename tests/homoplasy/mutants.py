"""The terms that contacts and effective lengths add, behind switches that are read at run time."""

from functools import partial

import jax.numpy as jnp
from oracles.switches import all_on_but, log_growth, switched

from ppl_lang.distributions import contacts, homoplasy
from ppl_lang.inference import contact_kernel, contact_moves, regrafting, rerooting, tree_moves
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
    "scaled lengths",
    "scaled rates",
)


def _switch(removed, wrap, part, less):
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
    wrap(rerooting, "_log_age_density")(lambda f, *a: (x := f(*a)) - part("path ages", x))

    def recut(original, *args):
        values, log_jacobian = original(*args)
        return values, log_jacobian - part("cut lengths", log_jacobian)

    for owner in regrafting, rerooting:
        wrap(owner, "recut")(recut)

    @wrap(tree_moves, "rescale")
    def _(rescale, target, point, *args):
        proposal = rescale(target, point, *args)
        proposal = less(proposal, "scaled rates", log_growth(proposal, point, "change_rate"))
        return less(proposal, "scaled lengths", log_growth(proposal, point, EFFECTIVE_LENGTHS))


without, mutated = partial(all_on_but, TERMS), partial(switched, _switch)
