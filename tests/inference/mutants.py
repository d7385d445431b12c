"""Every Hastings and Jacobian term, behind a switch that is read at run time.

One compilation then serves the true sampler and each mutant that lacks one term.
"""

from contextlib import contextmanager
from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import pytest

from ppl_lang.inference import catastrophe_moves, target, tree_kernel, tree_moves
from ppl_lang.trees.coordinates import AgeCoordinates

TERMS = (
    "clade choice",
    "first stage",
    "stretch",
    "edge choice",
    "age density",
    "age coordinates",
    "scaled rates",
    "places",
    "catastrophe_rate",
    "catastrophe_strength",
    "lattice",
    "flip chances",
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
        return jnp.log(proposal.point.values[name] / point.values[name])

    for owner, name, term in [
        (tree_kernel, "log_choice", "clade choice"),
        (AgeCoordinates, "log_jacobian", "age coordinates"),
        (catastrophe_moves, "log_flip_chance", "flip chances"),
    ]:
        wrap(owner, name)(lambda f, *args, term=term: (x := f(*args)) - part(term, x))

    @wrap(tree_kernel, "second_stage")
    def _(second_stage, log_ratio, first):
        return second_stage(log_ratio, first - part("first stage", first))

    @wrap(tree_moves, "interchange")
    def _(interchange, *args):
        proposal, node = interchange(*args)
        return less(proposal, "stretch", proposal.log_ratio), node

    @wrap(tree_moves, "regraft")
    def _(regraft, model, guide, *args):
        """The same move under a guide with no preference has the age density for its ratio."""
        pick, picks = tree_moves.pick, []
        indifferent = SimpleNamespace(regraft_costs=lambda *args: 0 * guide.regraft_costs(*args))
        with patch.context() as inner:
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

    @wrap(target, "biject_to")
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
