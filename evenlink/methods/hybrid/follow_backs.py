"""In a directed graph: whom a list's owner has yet to follow back."""

from dataclasses import dataclass

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import kernel
from evenlink.graph.graph import Graph
from evenlink.methods.hybrid.paths import Paths, Signals, unfitted
from evenlink.model.component import no_rows
from evenlink.model.query import Events, Query
from evenlink.model.scratch import scratch

_DECAYS = [1.0, 0.5]
_RETURNED = 1
_TRAINED = 2


@dataclass(frozen=True, eq=False)
class FollowBacks(Paths, kind="follow_backs"):
    """Its history is the owner's followers, each of whom leads to itself alone.

    The newest count most, and those that the model has not seen are newer than all that it has.
    """

    @classmethod
    def of(cls, graph: Graph) -> "FollowBacks":
        """For a directed graph."""
        return cls(no_rows(graph), 0, _DECAYS, [False] * len(_DECAYS), *unfitted(len(_DECAYS)))

    def signals(self, query: Query) -> Signals:
        trained = query.graph.listed(0)
        marks = scratch(query.listed_count, np.uint8)
        starts, nodes, times = _unreturned(
            *query.followers[:3], *query.events[:2], query.nodes.astype(np.int32),
            trained.indptr, trained.indices, marks,
        )  # fmt: skip
        followers = Events(starts, nodes, times, np.ones(len(nodes), np.float32))
        return Signals(starts, nodes, self.event_weights(followers))

    def contributions(self, query: Query, listed: Ints) -> None:
        """None of the owner's own edges has a part in it."""


@kernel
def _unreturned(
    starts: Ints,
    followers: Ints,
    times: Floats,
    own_starts: Ints,
    followed: Ints,
    owners: Ints,
    trained_indptr: Ints,
    trained_indices: Ints,
    marks: Ints,
) -> tuple[Ints, Ints, Floats]:
    """Each owner's followers that it does not follow, with the trained ones first.

    `marks` are zeros, and end as zeros.
    """
    kept_starts = np.zeros(len(starts), np.int64)
    kept = np.empty(len(followers), np.int32)
    kept_times = np.empty(len(followers))
    count = 0
    for row, owner in enumerate(owners):
        trained = trained_indices[:0]
        if owner < len(trained_indptr) - 1:
            trained = trained_indices[trained_indptr[owner] : trained_indptr[owner + 1]]
        returned = followed[own_starts[row] : own_starts[row + 1]]
        for node in trained:
            marks[node] = _TRAINED
        for node in returned:
            marks[node] = _RETURNED
        for mark in (_TRAINED, 0):
            for entry in range(starts[row], starts[row + 1]):
                if marks[followers[entry]] == mark:
                    kept[count] = followers[entry]
                    # Only ties matter, and without times a new follow would tie with the old.
                    kept_times[count] = times[entry] + (mark != _TRAINED)
                    count += 1
        for node in trained:
            marks[node] = 0
        for node in returned:
            marks[node] = 0
        kept_starts[row + 1] = count
    return kept_starts, kept[:count], kept_times[:count]
