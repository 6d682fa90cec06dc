"""Findings on groups that are too small to judge, or to judge closely."""

from collections.abc import Iterator

from evenlink.audit.results import Fairness, GroupRow
from evenlink.audit.wording import listed, members, quoted, some_of
from evenlink.metrics import LARGE_GROUP

_MOST_NAMED = 5
_NARROW_ENOUGH = 200
"""From this size on, a group is not offered for merging. It was not tuned."""


def about_small_groups(fairness: Fairness) -> Iterator[str]:
    """Whom the verdict leaves out, and who is far under their due although it may pass."""
    if small := fairness.small_groups:
        merging = ""
        if sum(row.nodes for row in small) >= LARGE_GROUP:
            merging = " Giving them one label would bring them in, as one group."
        yield (
            f"the verdict does not cover {some_of(small, _MOST_NAMED)}, with fewer than "
            f"{LARGE_GROUP} members{' each' if small[1:] else ''}.{merging}"
        )
    limit = fairness.limits.get("exposure_ratio", 0)
    if short := sorted((row for row in small if _exposure(row) < limit), key=_exposure):
        others = f" So are {some_of(short[1:], _MOST_NAMED)}, by less." if short[1:] else ""
        yield (
            f"{members(short[0].label)} are under their due, and get {_exposure(short[0]):.0%} of "
            f"it in these lists.{others}"
        )
    covered = [_exposure(row) for row in fairness.groups if row.exposure and not row.small]
    if covered and max(covered) < limit:
        yield (
            f"no group that the verdict covers gets more than {max(covered):.0%} of its due, since "
            "small groups take the rest."
        )


def about_merging(fairness: Fairness) -> Iterator[str]:
    """For an open verdict, if the attribute has more than two groups and some are small."""
    covered = [row for row in fairness.groups if row.label and row.lists and not row.small]
    smallest = sorted(covered, key=lambda row: row.nodes)[:2]
    if len(covered) > 2 and smallest[0].nodes < _NARROW_ENOUGH:
        sizes = listed([f"{quoted(row.label)} has {row.nodes:,}" for row in smallest])
        yield (
            f"intervals are wide where groups have few members, and {sizes}. With fewer, larger "
            "groups uploaded in their place, an audit may decide, though only about those."
        )


def _exposure(row: GroupRow) -> float:
    """A figure that is withheld counts as the group's due, so that nothing is said of it."""
    return row.exposure.value if row.exposure else 1.0
