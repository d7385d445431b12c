"""One iteration of the sampler: each kernel in turn."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jaxtyping import Float

from ppl_lang.inference.catastrophe_kernel import CatastropheTuning, catastrophe_kernel
from ppl_lang.inference.guide import Guide
from ppl_lang.inference.nuts_kernel import NutsInfo, NutsTuning, nuts_kernel
from ppl_lang.inference.target import Point, Target
from ppl_lang.inference.tree_kernel import TreeInfo, TreeTuning, tree_kernel


class Tuning(NamedTuple):
    """All arrays, so that new settings need no new compilation."""

    heat: Float[Array, ""]  # the power of the likelihood, which is 1 except early in warm-up
    tree: TreeTuning
    catastrophes: CatastropheTuning
    nuts: NutsTuning


class Info(NamedTuple):
    draw: dict[str, Array]
    tree: TreeInfo
    flip_acceptance: Float[Array, ""]
    nuts: NutsInfo


def iterate(
    target: Target, guide: Guide, key: Array, point: Point, tuning: Tuning
) -> tuple[Point, Info]:
    keys = jax.random.split(key, 3)
    point, tree_info = tree_kernel(target, guide, keys[0], point, tuning.heat, tuning.tree)
    memo = target.memo(point)
    flip_acceptance = jnp.zeros(())
    if target.catastrophes:
        point, flip_acceptance = catastrophe_kernel(
            target, guide, memo, keys[1], point, tuning.heat, tuning.catastrophes
        )
    point, nuts_info = nuts_kernel(target, memo, keys[2], point, tuning.heat, tuning.nuts)
    return point, Info(target.report(point, memo), tree_info, flip_acceptance, nuts_info)
