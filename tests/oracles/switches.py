"""Terms of the sampler behind switches that are read at run time.

One compilation then serves the true sampler and each mutant that lacks one term.
"""

from contextlib import contextmanager

import jax.numpy as jnp
import numpy as np
import pytest

from ppl_lang.inference import target, tree_kernel
from ppl_lang.trees.coordinates import AgeCoordinates

COMMON_TERMS = ("clade choice", "first stage", "age coordinates", "site coordinates")


def all_on_but(terms, term=None):
    return {name: np.bool_(name == term) for name in (*COMMON_TERMS, *terms)}


def log_growth(proposal, point, name):
    return jnp.log(proposal.point.values[name] / point.values[name]).sum()


@contextmanager
def switched(switch_others, removed):
    """Trace the kernels inside this, with the switches that `all_on_but` gives."""

    def wrap(owner, name):
        original = getattr(owner, name)
        return lambda new: patch.setattr(owner, name, lambda *args: new(original, *args))

    def part(term, value):
        return jnp.where(removed[term] & jnp.isfinite(value), value, 0.0)

    def less(proposal, term, value):
        return proposal._replace(log_ratio=proposal.log_ratio - part(term, value))

    def biject_to(original, support):
        transform, true = original(support), original(support).log_abs_det_jacobian
        transform.log_abs_det_jacobian = lambda *a: (x := true(*a)) - part("site coordinates", x)
        return transform

    with pytest.MonkeyPatch.context() as patch:
        wrap(target, "biject_to")(biject_to)
        wrap(AgeCoordinates, "log_jacobian")(
            lambda f, *a: (x := f(*a)) - part("age coordinates", x)
        )
        wrap(tree_kernel, "log_choice")(lambda f, *a: (x := f(*a)) - part("clade choice", x))
        wrap(tree_kernel, "second_stage")(lambda f, ratio, x: f(ratio, x - part("first stage", x)))
        switch_others(removed, wrap, part, less)
        yield
