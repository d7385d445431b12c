"""One iteration of the sampler: each kernel in turn."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jaxtyping import Float, Int

from ppl_lang.inference.catastrophe_kernel import CatastropheTuning, catastrophe_kernel
from ppl_lang.inference.chart import Chart
from ppl_lang.inference.contact_kernel import ContactTuning, contact_kernel
from ppl_lang.inference.gibbs_kernel import gibbs_kernel
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.metropolis import Reports
from ppl_lang.inference.nuts_kernel import NutsInfo, NutsTuning, nuts_kernel
from ppl_lang.inference.own_moves import own_kernel
from ppl_lang.inference.polymorphism_kernel import polymorphism_kernel
from ppl_lang.inference.target import HISTORIES, Point, Target
from ppl_lang.inference.tree_kernel import TreeInfo, TreeTuning, tree_kernel


class Tuning(NamedTuple):
    """All arrays, so that new settings need no new compilation."""

    heat: Float[Array, ""]  # the power of the likelihood, which is 1 except early in warm-up
    tree: TreeTuning
    catastrophes: CatastropheTuning
    nuts: NutsTuning
    contacts: ContactTuning
    polymorphism_steps: Int[Array, ""]
    rounds: Int[Array, ""]  # of catastrophes and NUTS, where histories are drawn


class Info(NamedTuple):
    draw: dict[str, Array]
    tree: TreeInfo
    flip_acceptance: Float[Array, ""]
    nuts: NutsInfo
    contacts: Reports | None


def iterate(
    target: Target, guide: Guide, key: Array, point: Point, tuning: Tuning
) -> tuple[Point, Info]:
    keys = jax.random.split(key, 8)
    point, memo, (tree, contacts) = rearrange(target, guide, keys, point, tuning)
    if target.has_histories:
        point, flips, nuts = with_histories(target, guide, keys[1], point, tuning)
    else:
        point, flips, nuts = _on_one_topology(target, guide, memo, keys[1], point, tuning)
    point, draw = target.report(keys[5], point, memo)
    return point, Info(draw, tree, flips, nuts, contacts)


def rearrange(
    target: Target, guide: Guide, keys: Array, point: Point, tuning: Tuning
) -> tuple[Point, list[Any], tuple]:
    """The kernels of the topology and of all discrete sites but the catastrophes.

    Also gives the new point's memo, and what they report.
    """
    point, tree_info = tree_kernel(target, guide, keys[0], point, tuning.heat, tuning.tree)
    contact_reports = None
    if target.contacts:
        point, contact_reports = contact_kernel(
            target, guide, keys[3], point, tuning.heat, tuning.contacts
        )
    if target.inherited:
        point = polymorphism_kernel(target, keys[4], point, tuning.heat, tuning.polymorphism_steps)
    for number, move in enumerate(target.moves):
        point = own_kernel(target, move, jax.random.fold_in(keys[6], number), point, tuning.heat)
    # What a mixture derives from its discrete sites is in the memo, and a user's may feed those.
    memo = None if target.mixture else target.memo(point)
    point = gibbs_kernel(target, memo, keys[7], point, tuning.heat)
    memo = target.memo(point) if memo is None else memo
    return point, memo, (tree_info, contact_reports)


def _on_one_topology(
    target: Target, guide: Guide, memo: list[Any], key: Array, point: Point, tuning: Tuning
) -> tuple[Point, Array, NutsInfo]:
    keys, flips = jax.random.split(key), jnp.zeros(())
    if target.catastrophes:
        point, flips = catastrophe_kernel(
            target, guide, memo, keys[0], point, tuning.heat, tuning.catastrophes
        )
    point, nuts = nuts_kernel(target, memo, keys[1], point, tuning.heat, tuning.nuts)
    return point, flips, nuts


def with_histories(
    target: Target, guide: Guide, key: Array, point: Point, tuning: Tuning
) -> tuple[Point, Array, NutsInfo]:
    """Catastrophes need many steps, which are cheap once the traits' histories are drawn.

    This is exact only at a heat of 1. NUTS's report is of the last round, and of any divergence.
    """
    blank = jnp.zeros((2, point.tree.topology.root))
    held = point._replace(values=point.values | {HISTORIES: blank})
    memo = target.memo(held)

    def one_round(index: Array, carry: tuple) -> tuple:
        keys = jax.random.split(jax.random.fold_in(key, index))
        held = target.with_histories(keys[0], carry[0])
        held, flips, nuts = _on_one_topology(target, guide, memo, keys[1], held, tuning)
        return held, flips, nuts._replace(diverging=nuts.diverging | carry[2].diverging)

    start = held, jnp.zeros(()), NutsInfo.empty(Chart(target, held, memo).position)
    held, flips, nuts = lax.fori_loop(0, tuning.rounds, one_round, start)
    return held._replace(values={name: held.values[name] for name in point.values}), flips, nuts
