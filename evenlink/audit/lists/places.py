"""The places of the judged lists, kept together for each owner.

The owner is the unit that intervals resample, so one person's many lists count as one draw.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from evenlink import metrics
from evenlink.arrays import Floats, Ints, Mask
from evenlink.audit.options import LONGEST_LIST
from evenlink.audit.results import Skipped
from evenlink.compute.kernels import kernel
from evenlink.graph.attributes import Attribute

_WEIGHTS = metrics.place_weights(LONGEST_LIST)


class GroupPlaces(NamedTuple):
    """The places that each owner's lists give to each listed group: shape (owners, groups + 1)."""

    by_rank: sparse.csr_array
    counted: sparse.csr_array


@dataclass(frozen=True, eq=False)
class Places:
    """The node `owners[i]` has `lists[i]` lists, which hold `nodes[indptr[i] : indptr[i + 1]]`."""

    owners: Ints
    lists: Ints
    indptr: Ints
    nodes: Ints
    ranks: Ints
    """For each of `nodes`, from 0."""

    @classmethod
    def of_lists(cls, owners: Ints, lists: Ints) -> "Places":
        """From one list for each owner: shape (owners, k), with -1 in empty places."""
        filled = lists >= 0
        indptr = np.r_[0, filled.sum(axis=1).cumsum()]
        ranks = np.nonzero(filled)[1].astype(np.int16)
        ones = np.ones(len(owners), np.int64)
        return cls(owners, ones, indptr, lists[filled].astype(np.int32), ranks)

    @cached_property
    def lengths(self) -> Ints:
        """Each owner's number of places."""
        return np.diff(self.indptr)

    def shown_nodes(self, listed_nodes: int) -> Mask:
        """Which nodes of the listed side are in some place."""
        return _marked(self.nodes, listed_nodes)

    def take(self, rows: Ints) -> "Places":
        """The places of the owners at these positions."""
        lengths = self.lengths[rows]
        indptr = np.r_[0, lengths.cumsum()]
        places = np.repeat(self.indptr[rows] - indptr[:-1], lengths) + np.arange(indptr[-1])
        return Places(
            self.owners[rows], self.lists[rows], indptr, self.nodes[places], self.ranks[places]
        )

    def where(self, kept: Mask) -> "Places":
        """The same owners, with only the places that a mask over `nodes` keeps."""
        places = np.flatnonzero(kept)
        indptr = places.searchsorted(self.indptr)
        return Places(self.owners, self.lists, indptr, self.nodes[places], self.ranks[places])

    def by_group(self, listed: Attribute) -> GroupPlaces:
        """Sum each owner's places by the group of the listed node."""
        count = listed.count
        indptr, groups, by_rank, counted = _by_group(
            self.indptr, self.nodes, self.ranks, _WEIGHTS, listed.group_of, count
        )
        shape = len(self.owners), count
        # scipy sorts a table's indices in place, which would scramble another that shared them.
        return GroupPlaces(
            sparse.csr_array((by_rank, groups, indptr), shape=shape),
            sparse.csr_array((counted, groups.copy(), indptr.copy()), shape=shape),
        )

    def by_node(self, listed_nodes: int, *, by_rank: bool) -> sparse.csr_array:
        """Shape (owners, listed nodes), with an entry for each place."""
        entries = _WEIGHTS[self.ranks] if by_rank else np.ones(len(self.nodes))
        shape = len(self.owners), listed_nodes
        return sparse.csr_array((entries, self.nodes, self.indptr), shape=shape)


class UsablePlaces(NamedTuple):
    """What can be judged of given lists or impressions."""

    places: Places
    taken_up: Places | None
    """The places that an edge followed, of the same owners. None without times."""
    skipped: dict[Skipped, int]


@kernel
def _marked(nodes: Ints, count: int) -> Mask:
    """Unlike numpy's indexing, this makes no copy of `nodes` in 64 bits."""
    marked = np.zeros(count, np.bool_)
    for node in nodes:
        marked[node] = True
    return marked


@kernel
def _by_group(
    indptr: Ints, nodes: Ints, ranks: Ints, weights: Floats, groups: Ints, count: int
) -> tuple[Ints, Ints, Floats, Floats]:
    """Sparse rows with an entry for each owner and group: its weighted places, and their count."""
    owners = len(indptr) - 1
    room = min(len(nodes), owners * count)
    starts = np.zeros(owners + 1, np.int32)
    columns = np.empty(room, np.int32)
    by_rank = np.zeros(room)
    counted = np.zeros(room)
    entry_of = np.full(count, -1)
    used = 0
    for owner in range(owners):
        first = used
        for place in range(indptr[owner], indptr[owner + 1]):
            group = groups[nodes[place]]
            if entry_of[group] < first:
                entry_of[group] = used
                columns[used] = group
                used += 1
            by_rank[entry_of[group]] += weights[ranks[place]]
            counted[entry_of[group]] += 1
        starts[owner + 1] = used
    return starts, columns[:used], by_rank[:used], counted[:used]
