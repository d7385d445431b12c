"""The one error that a user can mend."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Bad input or usage. The message names the cause and, where it can, the cure."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put a file, a line or a cell in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None
