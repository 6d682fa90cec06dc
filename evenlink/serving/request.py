"""What a caller asks of lists, whichever source they come from."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple, get_args

from evenlink.arrays import Mask
from evenlink.errors import InvalidInput
from evenlink.graph.filters import Filter
from evenlink.metrics import Shares
from evenlink.options import Scoring
from evenlink.serving.adjustments import Adjuster
from evenlink.serving.popularity import Fallback

OBLIVIOUS = Scoring()
Repeating = Literal["exclude", "include", "only"]
"""Whether a list leaves out its owner's own neighbours, may hold them, or holds nothing else."""


class ListRequest(NamedTuple):
    """How lists are made, whomever they are for."""

    k: int = 10
    scoring: Scoring = OBLIVIOUS
    allowed: Mask | None = None
    """If given, only these nodes of the live graph may be listed. Shape (nodes,)."""
    filters: Sequence[Filter] = ()
    """Every entry must pass all of these."""
    offset: int = 0
    """How many places are skipped."""
    exact: bool = False
    """Whether to scan all nodes, even if the model has an index."""
    at_most: tuple[str, int] | None = None
    """A property, and how many entries of a list may share one of its values."""
    adjusters: Sequence[Adjuster] = ()
    pins: Sequence[Mapping[str, int]] = ()
    """For each side, the rank of each id that is pinned."""
    shown: Sequence[bytes] = ()
    """What `shown_before` gives for a cursor. Those entries are skipped, wherever they now rank."""
    fallback: Fallback | None = None
    """What an unknown owner gets. By default it gets no list."""
    is_capped: bool = False
    """Whether an owner's list depends on its earlier ones, so that two are never made together."""
    repeats: Repeating = "exclude"
    shares: Shares = "members"
    """What `balance` gives each group."""


def checked_repeats(repeats: Repeating) -> Repeating:
    """Raises `InvalidInput` for any other word."""
    if repeats not in get_args(Repeating):
        raise InvalidInput(
            f"`repeats` must be 'exclude', 'include' or 'only', not {repeats!r}", "repeats"
        )
    return repeats
