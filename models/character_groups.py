"""Which multistate characters share a parameter."""

from collections.abc import Sequence

import jax.numpy as jnp
import numpy as np
import numpyro
from jax import Array
from jaxtyping import Bool, Float
from numpyro.distributions import Distribution

from ppl_lang.data import Characters
from ppl_lang.distributions import LabelledPlate


def by_group(
    name: str, prior: Distribution, groups: Sequence[str | None], if_none: float = np.nan
) -> Float[Array, " characters"]:
    """Sample one value for each group, and give each character its group's."""
    labels = sorted({group for group in groups if group}) or ["unused"]
    with LabelledPlate(f"{name}_group", labels):
        values = numpyro.sample(name, prior)
    return jnp.append(values, if_none)[np.array([labels.index(g) if g else -1 for g in groups])]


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
