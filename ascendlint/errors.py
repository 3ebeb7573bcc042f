"""The error that users are meant to read."""


class InputError(Exception):
    """Bad usage or unusable input. The message names the cause; the exit status is 2."""
