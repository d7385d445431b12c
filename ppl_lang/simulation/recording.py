"""From what the languages have to what a linguist records."""

from collections.abc import Callable, Sequence

import numpy as np
from jaxtyping import Bool, Float, Int

from ppl_lang.data import MISSING, Character, Characters, InputError, Traits
from ppl_lang.data.names import numbered

# Some complete traits, and the meaning of each.
type Source = Callable[[], tuple[Bool[np.ndarray, "languages traits"], Int[np.ndarray, " traits"]]]

_MOST_BATCHES = 2_000


def recorded_traits(
    source: Source,
    like: Traits,
    shown: Float[np.ndarray, " languages"],
    by_meaning: bool,
    rng: np.random.Generator,
) -> Traits:
    """As many registered traits as `like` has. Whole meanings go missing, or single cells."""
    meanings, wanted = list(like.by_meaning()), like.shape[1]
    known = rng.random((len(shown), max(len(meanings), 1))) < shown[:, None]
    batches: list[tuple[np.ndarray, np.ndarray]] = []
    found = 0
    while found < wanted:
        if len(batches) == _MOST_BATCHES:
            raise InputError(
                f"With these parameters hardly a trait is present in {like.min_present} languages."
            )
        held, numbers = source()
        seen = known[:, numbers] if by_meaning else rng.random(held.shape) < shown[:, None]
        registered = (held & seen).sum(axis=0) >= like.min_present
        batches.append((np.where(seen, held, MISSING)[:, registered], numbers[registered]))
        found += int(registered.sum())
    cells, numbers = (np.concatenate(parts, axis=-1) for parts in zip(*batches, strict=True))
    chosen = rng.permutation(found)[:wanted]
    chosen = chosen[np.argsort(numbers[chosen], kind="stable")]
    if not meanings:
        return Traits.of(like.languages, cells[:, chosen], like.min_present)
    names = tuple(meanings[number] for number in numbers[chosen])
    ranks = np.arange(wanted) - np.searchsorted(numbers[chosen], numbers[chosen])
    labels = numbered(f"{name}_{rank + 1}" for name, rank in zip(names, ranks, strict=True))
    return Traits(like.languages, cells[:, chosen].astype(np.int8), labels, names, like.min_present)


def recorded_characters(
    cells: Int[np.ndarray, "languages characters"],
    like: Characters,
    shown: Float[np.ndarray, " languages"],
    rng: np.random.Generator,
) -> Characters:
    """Declared homoplastic states are `0`, `h1`, `h2`, …, and the others are numbered from 1."""
    cells = np.where(rng.random(cells.shape) < shown[:, None], cells, MISSING)

    def character(index: int) -> Character:
        known, column = like.homoplastic[index], cells[:, index].tolist()
        special: Sequence[str] = (
            () if known is None else ["0", *(f"h{k}" for k in range(1, len(known)))]
        )
        others = dict.fromkeys(state for state in column if state >= len(special))
        names = dict(enumerate(special)) | {x: str(rank) for rank, x in enumerate(others, 1)}
        row = [() if state == MISSING else (names[state],) for state in column]
        return Character(like.labels[index], like.types[index], row, tuple(special) or None)

    return Characters.build(like.languages, map(character, range(len(like.labels))))
