"""The errors that a caller can do something about. Each message names the cause and the remedy."""

from collections.abc import Sequence


class EvenlinkError(Exception):
    """`field` is the option that settles the matter, where one does.

    `choices` are values of it to choose among, where they are known.
    """

    def __init__(
        self, message: str, field: str | None = None, choices: Sequence[object] = ()
    ) -> None:
        super().__init__(message)
        self.field = field
        self.choices = choices


class InvalidInput(EvenlinkError, ValueError):
    """The data or the options cannot be used as they are."""


class TooLarge(EvenlinkError):
    """The input is past a stated limit."""


class NotFound(EvenlinkError):
    """The named thing does not exist."""


class Conflict(EvenlinkError):
    """The request is sound, but not in the present state."""


class NotConverged(EvenlinkError):
    """A solver stopped short of its tolerance."""
