"""What some lists gave the groups of one attribute, and how far that has moved its prices."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import kernel
from evenlink.graph.attributes import MISSING, translation
from evenlink.serving.live_prices.controller import Priced

LISTS_PER_STEP = 50
"""Prices move after this many lists."""
RECENT_LISTS = 4000
"""After this many more lists, a list counts for 1/e among the recent ones."""
_SETTLING_LISTS = 70
"""About how many lists it takes a process to correct a wrong price by itself."""
_NO_LABEL = ""
_PRICE_ROWS = len(Priced._fields)


class Sums(NamedTuple):
    """Sums over lists, each with shape (groups + 1,). Places are weighted by their rank."""

    lists: Floats
    """Each list's shares of what is due, so that all add up to the number of lists."""
    given: Floats
    due: Floats
    by_owner: Floats
    """This and the next two count the places where both the owner and the entry have a group."""
    by_listed: Floats
    same: Floats


@dataclass(frozen=True, eq=False)
class Account:
    """Its arrays have a column for each label, and a last one for the nodes without a value."""

    labels: tuple[str, ...]
    exposure: Floats
    """The rows of `Priced`, but with each price less the trained one. So it suits any model."""
    segregation: Floats
    """The same for the one price on segregation."""
    recent: Floats
    """The `Sums` of the lists that prices have answered to, the older ones faded."""
    pending: Floats
    """The `Sums` of the lists since. It is the one array that is written to."""
    settled: float = 0.0
    """How many lists prices have answered to."""
    overtaken: float = 0.0
    """How many of those were answered to elsewhere, since the pending lists began."""

    @classmethod
    def empty(cls, labels: tuple[str, ...] = ()) -> "Account":
        """Before the first list."""
        columns = len(labels) + 1
        recent, pending = np.zeros((2, len(Sums._fields), columns))
        return cls(labels, np.zeros((_PRICE_ROWS, columns)), np.zeros(_PRICE_ROWS), recent, pending)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Account":
        """The reverse of `to_json`."""
        labels = tuple(label for label in stored["groups"] if label != _NO_LABEL)
        table = np.array([stored["groups"][label] for label in (*labels, _NO_LABEL)]).T
        exposure, recent, pending = (
            each.copy() for each in np.split(table, [_PRICE_ROWS, -len(Sums._fields)])
        )
        segregation = np.array(stored["segregation"])
        return cls(labels, exposure, segregation, recent, pending, *stored["counts"])

    def to_json(self) -> dict[str, Any]:
        """It holds the groups' labels, as the keys of `groups`, and no node."""
        columns = np.vstack((self.exposure, self.recent, self.pending)).T.tolist()
        groups = dict(zip((*self.labels, _NO_LABEL), columns, strict=True))
        return {
            "groups": groups,
            "segregation": self.segregation.tolist(),
            "counts": [self.settled, self.overtaken],
        }

    @property
    def pending_lists(self) -> float:
        """How many lists prices have yet to answer to."""
        return round(float(self.pending[0].sum()), 6)

    @property
    def widest_move(self) -> float:
        """The most that its prices can move one node past another, beyond the trained ones."""
        return float(np.ptp(self.exposure[0]) + abs(self.segregation[0]))

    def count(self, groups: Ints, owners: Ints, lists: Ints, weights: Floats, due: Floats) -> None:
        """Add lists to `pending`.

        `groups` has each node's code, `owners` that of each list's owner, `weights` each place's
        weight, and `due` each group's share of a list.
        """
        _count(groups, owners, lists, weights, due, self.pending)

    def with_labels(self, labels: tuple[str, ...]) -> "Account":
        """With the columns of these groups. A new group starts at 0."""
        if labels == self.labels:
            return self
        columns = translation(labels, self.labels)
        is_kept = np.append(columns[:-1] != MISSING, True)
        exposure, recent, pending = (
            np.ascontiguousarray(each[:, columns] * is_kept)
            for each in (self.exposure, self.recent, self.pending)
        )
        return replace(self, labels=labels, exposure=exposure, recent=recent, pending=pending)

    def merged(self, base: "Account", theirs: "Account") -> "Account":
        """This account and another's, where both went on from `base`.

        After a few lists here, both moves of a price count. After many, this process has found
        the right price itself, and to add the other's move would overshoot.
        """
        labels = tuple(dict.fromkeys((*self.labels, *theirs.labels)))
        mine, base, theirs = (each.with_labels(labels) for each in (self, base, theirs))
        lists = mine.settled - base.settled
        kept = np.exp(-lists / _SETTLING_LISTS)
        recent = mine.recent + (theirs.recent - base.recent) * np.exp(-lists / RECENT_LISTS)
        return Account(
            labels,
            mine.exposure + (theirs.exposure - base.exposure) * kept,
            mine.segregation + (theirs.segregation - base.segregation) * kept,
            recent.clip(0),
            mine.pending + theirs.pending,
            theirs.settled + lists,
            max(
                mine.overtaken + theirs.settled - base.settled if mine.pending_lists else 0,
                theirs.overtaken + lists if theirs.pending_lists else 0,
            ),
        )

    def without_pending(self) -> "Account":
        """Once another account has taken those lists over."""
        return replace(self, pending=np.zeros_like(self.pending), overtaken=0)


@kernel
def _count(
    groups: Ints, owners: Ints, lists: Ints, weights: Floats, due: Floats, sums: Floats
) -> None:
    shares, given, owed, by_owner, by_listed, same = sums
    for row, owner in enumerate(owners):
        total = 0.0
        for place, node in enumerate(lists[row]):
            if node < 0:
                break
            # A group that another thread has only just added counts as none.
            group = groups[node] if groups[node] < len(due) - 1 else MISSING
            given[group] += weights[place]
            total += weights[place]
            if group != MISSING and owner != MISSING:
                by_owner[owner] += weights[place]
                by_listed[group] += weights[place]
                same[group] += weights[place] * (group == owner)
        for group, share in enumerate(due):
            shares[group] += share * (total > 0)
            owed[group] += share * total
