"""The one error that a user can mend."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause and, where it can, the cure."""


class located:
    """Put a file, a line or a cell in front of any InputError raised inside.

    Readers enter it once a row, and a class does that several times as fast as a generator.
    """

    def __init__(self, place: object) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if isinstance(error, InputError):
            raise InputError(f"{self._place}: {error}") from None
