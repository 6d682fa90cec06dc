"""The service's own errors, beside the library's."""

from evenlink.bundles import Corrupt as Corrupt
from evenlink.errors import EvenlinkError, NotFound


class Unauthorized(EvenlinkError):
    """There is no valid key."""


class Forbidden(EvenlinkError):
    """The key lacks a scope."""


class PreconditionFailed(EvenlinkError):
    """`If-Match` names another revision."""


class Busy(EvenlinkError):
    """Too many jobs are waiting."""


class Unavailable(EvenlinkError):
    """The database or the store is away, and may come back."""


class DiskFull(EvenlinkError):
    def __init__(self) -> None:
        super().__init__("the disk is full, so nothing was stored: free some space and try again")


class NodeErased(NotFound):
    """The node was erased, and uploads drop its rows until it is let back in."""
