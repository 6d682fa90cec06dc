"""In a directed graph: whom a list's owner has yet to follow back."""

from dataclasses import dataclass

import numpy as np

from evenlink.arrays import Floats, Ints, Mask
from evenlink.compute.kernels import kernel
from evenlink.graph.graph import Graph
from evenlink.methods.hybrid.paths import Paths, Signals, unfitted
from evenlink.model.component import no_rows
from evenlink.model.query import Events, Query
from evenlink.model.scratch import scratch

_DECAYS = [1.0, 0.5]
"""In the first channel all followers count alike. In the second they share about one weight, most
of which goes to the newest few. The half is a guess, and training weighs the two."""
_RETURNED = 1
_TRAINED = 2


@dataclass(frozen=True, eq=False)
class FollowBacks(Paths, kind="follow_backs"):
    """Its history is the owner's followers, each of whom leads to itself alone.

    The newest count most, and those that the model has not seen are newer than all that it has.
    The vectors know nothing of those follows, so they are also spared their distance.
    """

    affinity: float
    """The weight of the embedding, which is taken off again for them."""

    @classmethod
    def of(cls, graph: Graph) -> "FollowBacks":
        """For a directed graph."""
        return cls(no_rows(graph), 0, _DECAYS, [False] * len(_DECAYS), *unfitted(len(_DECAYS)), 0.0)

    def signals(self, query: Query) -> Signals:
        starts, nodes, times, _ = _unreturned_in(query)
        followers = Events(starts, nodes, times, np.ones(len(nodes), np.float32))
        return Signals(starts, nodes, self.event_weights(followers))

    def contributions(self, query: Query, listed: Ints) -> None:
        """None of the owner's own edges has a part in it."""

    def _responses(self, query: Query) -> tuple[Signals, Floats]:
        if self not in query.cache:
            signals, responses = super()._responses(query)
            if len(new := np.flatnonzero(_unreturned_in(query)[-1])):
                owners = query.nodes[signals.starts.searchsorted(new, "right") - 1]
                gaps = query.mine["vectors"][owners] - query.theirs["vectors"][signals.listed[new]]
                responses[new] += self.affinity / 2 * (gaps**2).sum(axis=1)
        return super()._responses(query)


def _unreturned_in(query: Query) -> tuple[Ints, Ints, Floats, Mask]:
    if FollowBacks not in query.cache:
        trained = query.graph.listed(0)
        query.cache[FollowBacks] = _unreturned(
            *query.followers[:3],
            *query.events[:2],
            query.nodes.astype(np.int32),
            trained.indptr,
            trained.indices,
            scratch(query.listed_count, np.uint8),
        )
    return query.cache[FollowBacks]  # type: ignore[no-any-return]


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
) -> tuple[Ints, Ints, Floats, Mask]:
    """Each owner's followers that it does not follow, as in `Events`, and which are new.

    The new ones come last. `marks` are zeros, and end as zeros.
    """
    kept_starts = np.zeros(len(starts), np.int64)
    kept = np.empty(len(followers), np.int32)
    kept_times = np.empty(len(followers))
    is_new = np.empty(len(followers), np.bool_)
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
                    is_new[count] = mark != _TRAINED
                    # Only ties matter, and without times a new follow would tie with the old.
                    kept_times[count] = times[entry] + is_new[count]
                    count += 1
        for node in trained:
            marks[node] = 0
        for node in returned:
            marks[node] = 0
        kept_starts[row + 1] = count
    return kept_starts, kept[:count], kept_times[:count], is_new[:count]
