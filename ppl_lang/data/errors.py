"""The one error that a user can mend."""


class InputError(ValueError):
    """Bad input or usage. The message names the cause and, where it can, the cure."""
