"""Which multistate characters share a parameter."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from jax.typing import ArrayLike
from jaxtyping import Bool, Float
from numpyro.distributions import Distribution, Uniform

from ppl_lang.data import Characters
from ppl_lang.distributions import LabelledPlate


def by_group(
    name: str, prior: Distribution, groups: Sequence[str | None], if_none: ArrayLike = np.nan
) -> Float[Array, " characters"]:
    """Sample one value for each group, and give each character its group's."""
    labels = sorted({group for group in groups if group}) or ["unused"]
    with LabelledPlate(f"{name}_group", labels):
        values = numpyro.sample(name, prior)
    places = np.array([labels.index(group) if group else -1 for group in groups])
    return jnp.where(places >= 0, values[places], if_none)


def irreversible(data: Characters) -> Bool[np.ndarray, " characters"]:
    """Phonological characters that can be one sound change: an old state and a homoplastic one."""
    return np.array([
        kind == "phonological" and len(states) - (1 if known is None else len(known)) <= 1
        and len(known or ()) <= 1
        for kind, states, known in zip(data.types, data.states, data.homoplastic, strict=True)
    ])  # fmt: skip


def shows_change(data: Characters) -> Bool[np.ndarray, " characters"]:
    """Whether a language certainly has a homoplastic state, if the character is irreversible."""
    shown = [{cell[0] for cell in row if len(cell) == 1} for row in data.cells]
    return np.array([
        len(states) > 1 if known is None else bool(states & set(known))
        for states, known in zip(shown, data.homoplastic, strict=True)
    ])  # fmt: skip


def homoplasy_groups(data: Characters) -> list[str | None]:
    """Characters by type, and by what has been declared of them. Irreversible ones are in none.

    A linguist who names a homoplastic state, or rules one out, has picked out a different kind.
    """

    def group(kind: str, known: tuple[int, ...] | None) -> str:
        return kind if known is None else f"{kind}:{'declared' if known else 'none'}"

    kinds = zip(data.types, data.homoplastic, irreversible(data), strict=True)
    return [None if one_way else group(kind, known) for kind, known, one_way in kinds]


def homoplasy_chances(data: Characters, free_root: bool) -> tuple[Array, Array, Array]:
    """Sample `to_homoplastic`, `from_homoplastic` and `root_homoplastic`, for each character.

    Where no state is declared, the root is at equilibrium unless `free_root`. A free root can call
    every ancestral state homoplastic, just to let it last longer than others. On real data that
    drags the root into the most conservative subgroup, and the contacts follow it.
    """
    groups, chance = homoplasy_groups(data), Uniform(0.0, 1.0)
    to_h = by_group("to_homoplastic", chance, groups, if_none=1.0)
    from_h = by_group("from_homoplastic", chance, groups, if_none=0.0)
    root_h = jnp.where(irreversible(data), 0.0, to_h / jnp.maximum(to_h + from_h, 1e-300))
    free = [
        g if free_root or known else None for g, known in zip(groups, data.homoplastic, strict=True)
    ]
    if free_root or any(free):
        root_h = by_group("root_homoplastic", chance, free, if_none=root_h)
    return to_h, from_h, root_h
