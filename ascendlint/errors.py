"""The error that users are meant to read."""

from ascendlint.messages import msg


class InputError(Exception):
    """Bad usage or unusable input. The message names the cause; the exit status is 2."""


def cause_of(error: Exception) -> str:
    """What an error says, to be quoted in a message. The system's text leaves out the path."""
    return msg(getattr(error, "strerror", None) or str(error))
