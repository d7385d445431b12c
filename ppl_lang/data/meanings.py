"""Which binary traits are the cognate classes of one meaning."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

# A language has about one word for a meaning. Groups with more on average are something else.
_MOST_SYNONYMS = 5


def infer_meanings(labels: Sequence[str], cells: NDArray[np.int8]) -> tuple[str, ...] | None:
    """The meanings, if the labels are `meaning_class`, or are the meanings themselves."""
    live = (cells == 1).any(axis=0)
    for names in _readings(labels):
        named = [name for name, is_live in zip(names, live, strict=True) if is_live]
        if 1 < len(set(named)) < len(named) and (meanings := as_meanings(names, cells)):
            return meanings
    return None


def as_meanings(names: Sequence[str], cells: NDArray[np.int8]) -> tuple[str, ...] | None:
    """These names of the traits' groups, if they can be meanings.

    Only a column with no 1, such as BEAST's for ascertainment, may lack one. It joins a neighbour.
    """
    present = (cells == 1).sum(axis=0)
    if not any(names) or any(count and not x for x, count in zip(names, present, strict=True)):
        return None
    if present.sum() > _MOST_SYNONYMS * len(cells) * len(set(names)):
        return None
    neighbour = next(filter(None, names))
    return tuple(neighbour := name or neighbour for name in names)


def _readings(labels: Sequence[str]) -> Iterator[list[str]]:
    """A label that repeats only here and there is a slip, and not a meaning."""
    whole = [label.removesuffix("_ascertainment") for label in labels]
    if 4 * len(set(whole)) <= 3 * len(whole):
        yield whole
    for separator in "_:-":
        stems = (label.rpartition(separator)[0] for label in labels)
        yield [stem.removesuffix("_cognate").removesuffix("_lexeme") for stem in stems]
