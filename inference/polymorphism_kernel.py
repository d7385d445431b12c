"""The Metropolis kernel for which state of each polymorphic cell was inherited."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ppl_lang.inference.target import OUTCOMES, Point, Target


def polymorphism_kernel(
    target: Target, key: Array, point: Point, heat: Array, steps: Array
) -> Point:
    """In a step, every character changes one of its cells, and accepts or rejects by itself."""
    cells, outcomes = target.polymorphic, point.values[OUTCOMES][None]
    characters = outcomes.shape[2]
    sizes = np.bincount(cells.character, minlength=characters)
    rank = np.arange(len(cells.sizes)) - (np.cumsum(sizes) - sizes)[cells.character]

    def at(inherited: Array) -> Point:
        return point._replace(values=point.values | {target.inherited: inherited})

    def step(index: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        old, old_terms = carry
        noise = jax.random.uniform(jax.random.fold_in(key, index), (3, characters))
        chosen = (index > 0) & (rank == jnp.floor(noise[0] * sizes)[cells.character])
        shift = 1 + jnp.floor(noise[1][cells.character] * (cells.sizes - 1))
        new = jnp.where(chosen, (old + shift) % cells.sizes, old)
        terms = target.density_and_terms(at(new), outcomes)[1][0]
        # Barker's rule. Under Metropolis's, two states that fit alike would take turns for ever.
        accepted = (index == 0) | (noise[2] < jax.nn.sigmoid(heat * (terms - old_terms)))
        return jnp.where(accepted[cells.character], new, old), jnp.where(accepted, terms, old_terms)

    start = point.values[target.inherited], jnp.full(characters, -jnp.inf)
    return at(lax.fori_loop(0, 1 + steps, step, start)[0])
