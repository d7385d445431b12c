"""The Hastings and Jacobian terms of the Dollo model's moves, behind switches."""

from functools import partial

import jax.numpy as jnp
from oracles.switches import all_on_but, log_growth, switched

from ppl_lang.distributions import dollo
from ppl_lang.inference import catastrophe_moves, regrafting, tree_moves

TERMS = (
    "stretch",
    "edge choice",
    "age width",
    "age distance",
    "shared catastrophes",
    "fair rounding",
    "squeezed ages",
    "scaled rates",
    "places",
    "catastrophe_rate",
    "catastrophe_strength",
    "lattice",
    "flip chances",
    "histories",
)


def _switch(removed, wrap, part, less):
    wrap(catastrophe_moves, "log_flip_chance")(lambda f, *a: (x := f(*a)) - part("flip chances", x))

    @wrap(tree_moves, "interchange")
    def _(interchange, *args):
        proposal, node = interchange(*args)
        return less(proposal, "stretch", proposal.log_ratio), node

    wrap(regrafting.Landing, "log_edge_chance")(lambda f, *a: (x := f(*a)) - part("edge choice", x))

    @wrap(regrafting.Landing, "log_age_density")
    def _(log_age_density, landing, age):
        """Its two factors are taken out in turn, since their effects all but cancel."""
        whole, width = log_age_density(landing, age), jnp.log(landing.width)
        return whole - part("age width", width) - part("age distance", whole - width)

    @wrap(regrafting, "shared_out")
    def _(shared_out, *args):
        counts, log_ratio = shared_out(*args)
        return counts, log_ratio - part("shared catastrophes", log_ratio)

    wrap(regrafting, "made_up")(lambda f, lost, u: f(lost - part("fair rounding", 0.3), u))

    @wrap(dollo, "draw_histories")
    def _(draw_histories, key, blocks, log_survival, *args):
        return draw_histories(key, blocks, log_survival - part("histories", 1.0), *args)

    @wrap(regrafting, "squeezed")
    def _(squeezed, model, point, *args):
        proposal = squeezed(model, point, *args)
        rates = sum(log_growth(proposal, point, n) for n in ("death_rate", "catastrophe_rate"))
        proposal = less(proposal, "squeezed ages", proposal.log_ratio - rates)
        return less(proposal, "scaled rates", rates)

    @wrap(tree_moves, "rescale")
    def _(rescale, model, point, *args):
        proposal = rescale(model, point, *args)
        jacobian = sum(log_growth(proposal, point, n) for n in ("death_rate", "catastrophe_rate"))
        return less(proposal, "scaled rates", jacobian)

    @wrap(catastrophe_moves, "with_counts")
    def _(with_counts, model, point, *args):
        proposal = with_counts(model, point, *args)
        for name in ("catastrophe_rate", "catastrophe_strength"):
            proposal = less(proposal, name, log_growth(proposal, point, name))
        return proposal

    @wrap(catastrophe_moves, "birth_or_death")
    def _(birth_or_death, model, point, *args):
        proposal = birth_or_death(model, point, *args)
        ridge = catastrophe_moves.with_counts(model, point, proposal.point.values["catastrophes"])
        return less(proposal, "places", proposal.log_ratio - ridge.log_ratio)

    @wrap(catastrophe_moves, "lattice_gibbs")
    def _(lattice_gibbs, *args):
        proposal = lattice_gibbs(*args)
        return less(proposal, "lattice", proposal.log_ratio)


without, mutated = partial(all_on_but, TERMS), partial(switched, _switch)
