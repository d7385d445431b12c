"""The Hastings and Jacobian terms of the Dollo model's moves, behind switches."""

from functools import partial
from types import SimpleNamespace

import pytest
from oracles.switches import all_on_but, log_growth, switched

from ppl_lang.inference import catastrophe_moves, tree_moves

TERMS = (
    "stretch",
    "edge choice",
    "age density",
    "scaled rates",
    "places",
    "catastrophe_rate",
    "catastrophe_strength",
    "lattice",
    "flip chances",
)


def _switch(removed, wrap, part, less):
    wrap(catastrophe_moves, "log_flip_chance")(lambda f, *a: (x := f(*a)) - part("flip chances", x))

    @wrap(tree_moves, "interchange")
    def _(interchange, *args):
        proposal, node = interchange(*args)
        return less(proposal, "stretch", proposal.log_ratio), node

    @wrap(tree_moves, "regraft")
    def _(regraft, model, guide, *args):
        """The same move under a guide with no preference has the age density for its ratio."""
        pick, picks = tree_moves.pick, []
        indifferent = SimpleNamespace(regraft_costs=lambda *args: 0 * guide.regraft_costs(*args))
        with pytest.MonkeyPatch.context() as inner:
            inner.setattr(tree_moves, "pick", lambda *args: picks.append(pick(*args)) or picks[0])
            proposal, node = regraft(model, guide, *args)
            age_density = regraft(model, indifferent, *args)[0].log_ratio
        proposal = less(proposal, "edge choice", proposal.log_ratio - age_density)
        return less(proposal, "age density", age_density), node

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
