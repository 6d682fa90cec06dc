"""A model of when someone will want a thing again, for lists that may hold known neighbours."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Array, Floats, Ints, Mask
from evenlink.compute.kernels import kernel
from evenlink.graph.edges import EventTimes
from evenlink.model.component import Component

# These were chosen on groceries and on generated logs: see docs/accuracy.md.
_HALF_LIVES = np.array([1 / 16, 0.5, 6.0])
"""In time scales."""
_VISIT_HALF_LIVES = np.array([1.0, 5.0, 25.0])
"""In the owner's visits, which are its distinct times."""
_LEAST_FADED = 0.02
_LEAST_GAP = 0.02
"""In time scales. Shorter waits and gaps are all alike."""
_MOST_OVERDUE = 3.0
"""As a log. A pair is no more than twenty times early or late."""

USUAL_WEIGHTS = {
    "known": 0.0,
    "count": 0.5,
    "count, fading quickly": 0.0,
    "count, fading": 0.0,
    "count, fading slowly": 1.0,
    "the last visit": 0.0,
    "the last few visits": 0.5,
    "the last many visits": 0.5,
    "early": 0.0,
    "late": 0.0,
    "the owner's rate of repeats": 0.0,
    "the owner's degree": 0.0,
    "the node's rate of repeats": 0.5,
}
"""The features of a known pair, in order, with what each counts for where nothing was learned."""
_FEATURES = len(USUAL_WEIGHTS)


@dataclass(frozen=True, eq=False)
class Repeats(Component, kind="repeats"):
    """It adds to no score by itself. Only a list that may repeat asks it about known pairs.

    Such a pair's log-odds are `taste` times the sum of the components before this one, plus its
    weighted `KnownPairs.features`, plus the components after this one, such as prices.
    """

    side: int
    """The side whose lists it serves."""
    scale: float
    """The graph's `time_scale`."""
    has_clock: bool
    """False if times only order each owner's events. Its newest is then the present."""
    taste: float
    weights: list[float]


class KnownPairs(NamedTuple):
    """Some owners' neighbours. The i-th has `nodes[starts[i] : starts[i + 1]]`, ascending."""

    starts: Ints
    nodes: Ints
    features: Floats
    """A column for each of `USUAL_WEIGHTS`. `with_rates` fills the last."""

    @classmethod
    def of(cls, events: EventTimes, clocks: Floats, scale: float) -> "KnownPairs":
        """Each owner's events as of its own of `clocks`, where NaN stands for its newest."""
        return cls(*_features(*events, clocks, _HALF_LIVES * scale, _LEAST_GAP * scale))

    def with_rates(self, rates: Floats) -> "KnownPairs":
        """Fill in the `Activity.repeat_rates` of `nodes`."""
        self.features[:, -1] = rates
        return self

    def where(self, kept: Mask) -> "KnownPairs":
        """The pairs in a mask."""
        starts = np.append(0, kept.cumsum())[self.starts]
        return KnownPairs(starts, self.nodes[kept], self.features[kept])

    @property
    def owners(self) -> Ints:
        """The number of each pair's owner."""
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))


@kernel
def _features(
    indptr: Ints,
    indices: Ints,
    times: Floats,
    is_repeat: Mask,
    clocks: Floats,
    half_lives: Floats,
    least_gap: float,
) -> tuple[Array, Array, Array]:
    count = indptr[-1] - indptr[0] - is_repeat[indptr[0] : indptr[-1]].sum()
    starts = np.zeros(len(indptr), np.int64)
    nodes = np.empty(count, np.int32)
    features = np.zeros((count, _FEATURES))
    pair = 0
    for owner in range(len(indptr) - 1):
        first, end = indptr[owner], indptr[owner + 1]
        visits = np.unique(times[first:end])
        clock = visits[-1] if np.isnan(clocks[owner]) and end > first else clocks[owner]
        while first < end:
            stop = first + 1
            while stop < end and is_repeat[stop]:
                stop += 1
            nodes[pair] = indices[first]
            _describe(times[first:stop], visits, clock, half_lives, least_gap, features[pair])
            pair += 1
            first = stop
        degree = pair - starts[owner]
        features[starts[owner] : pair, 10] = np.log((end - indptr[owner] + 1) / (degree + 1))
        features[starts[owner] : pair, 11] = np.log(degree + 1)
        starts[owner + 1] = pair
    return starts, nodes, features


@kernel
def _describe(
    times: Floats, visits: Floats, clock: float, half_lives: Floats, least_gap: float, out: Floats
) -> None:
    """The features that one pair's times give."""
    for time in times:
        later_visits = len(visits) - 1 - np.searchsorted(visits, time)
        for i in range(3):
            out[2 + i] += np.exp2(min(time - clock, 0) / half_lives[i])
            out[5 + i] += np.exp2(-later_visits / _VISIT_HALF_LIVES[i])
    out[0] = 1
    out[1] = np.log(len(times))
    for i in range(2, 8):
        out[i] = np.log(out[i] + (_LEAST_FADED if i == 4 else 1))
    if len(times) > 1:
        gap = (times[-1] - times[0]) / (len(times) - 1)
        overdue = np.log((max(clock - times[-1], 0) + least_gap) / (gap + least_gap))
        out[8] = min(max(-overdue, 0), _MOST_OVERDUE)
        out[9] = min(max(overdue, 0), _MOST_OVERDUE)
