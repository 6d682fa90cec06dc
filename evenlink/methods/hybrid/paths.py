"""A path signal is a node's present history times a table, so a new edge moves its list at once.

A component has one or more channels, each a signal s of its own. It adds f(s) to the log-odds for
each, where f is a fitted sum of asinh(s / scale), rises with s, and is 0 at 0.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from evenlink.arrays import Array, Floats, Ints
from evenlink.compute import simd
from evenlink.compute.kernels import inline, kernel
from evenlink.model.component import Candidates, Component
from evenlink.model.query import Events, Pairs, Query
from evenlink.model.score_table import ScoreTable
from evenlink.model.scratch import scratch

MOST_EVENTS = 5000
"""Of a longer history, only this many of the newest events count. It bounds a request's time."""
_LENGTH_POWER = -0.25
"""Signals are scaled by this power of the history's length, which lies between their sum (0) and
their mean (−1). It was set during development: see docs/accuracy.md."""
_FEW_PAIRS = 8
"""With up to so many for each history, looking for each is quicker than following all paths."""
_FRACTION_BITS = 19
"""asinh is slow, so f is looked up by a float32's top 13 bits, and interpolated by these others."""
_PER_LINE = 16
_MOST_PREFETCHED = 128
"""A table's whole row. Along a longer run, the processor fetches ahead by itself."""


class Signals(NamedTuple):
    """The nodes that paths reach. The i-th history reaches `listed[starts[i] : starts[i + 1]]`."""

    starts: Ints
    listed: Ints
    values: Floats
    """Shape (reached, channels)."""


@dataclass(frozen=True, eq=False)
class Paths(Component):
    """A subclass says how a history reaches nodes, in `reach`."""

    is_symmetric = False
    request_cost: ClassVar[float] = 1
    """Its time at a request, over that of a table's paths."""

    side: int
    """The side whose lists it serves."""
    decays: list[float]
    """For each channel, an event's weight over that of the next newer one."""
    weighted: list[bool]
    """For each channel, whether events count by their edge's weight."""
    scales: Floats
    coefficients: Floats
    """f(s) = Σ coefficients · asinh(s / scales). Both have shape (channels, terms)."""

    def reach(self, query: Query, starts: Ints, nodes: Ints, weights: Floats) -> Signals:
        """The signals of histories that are given as in `Events`.

        `weights`, shape (events, channels), is what each event counts for.
        """
        raise NotImplementedError

    def with_response(self, scales: Floats, coefficients: Floats) -> Self:
        """The same signals under another f."""
        return replace(self, scales=scales, coefficients=coefficients)

    def event_weights(self, events: Events) -> Floats:
        """What each event counts for. Shape (events, channels)."""
        decays, weighted = self._channels
        return _event_weights(events.starts, events.times, events.weights, decays, weighted)

    def signals(self, query: Query) -> Signals:
        """The signals of the query's nodes."""
        events = query.events
        return self.reach(query, events.starts, events.nodes, self.event_weights(events))

    def pair_signals(self, query: Query, pairs: Pairs) -> Floats | None:
        """The same for a few pairs, shape (pairs, channels), or None if that is no quicker."""
        return None

    def add_pair_scores(self, query: Query, pairs: Pairs, out: Floats) -> None:
        if query.side != self.side:
            return
        are_few = self not in query.cache and len(pairs.listed) <= _FEW_PAIRS * len(query.nodes)
        if are_few and (values := self.pair_signals(query, pairs)) is not None:
            out += _respond(values.view(np.uint32), self._tabulated)
        else:
            signals, responses = self._responses(query)
            add_at_pairs(signals.starts, signals.listed, responses, query, pairs, out)

    def add_all_scores(self, query: Query, table: ScoreTable) -> None:
        if query.side == self.side:
            signals, responses = self._responses(query)
            table.add_later(partial(_add_to_table, signals.starts, signals.listed, responses))

    def candidates(self, query: Query) -> Candidates | None:
        return Candidates(*self._responses(query)[0][:2]) if query.side == self.side else None

    def contributions(self, query: Query, listed: Ints) -> Floats | None:
        if query.side != self.side:
            return None
        parts = self.signals_by_event(query, listed)
        totals = parts.sum(axis=0)
        responses = (self.coefficients * np.arcsinh(totals[..., None] / self.scales)).sum(axis=2)
        per_unit = np.divide(responses, totals, out=np.zeros_like(responses), where=totals != 0)
        return np.asarray((parts * per_unit).sum(axis=2))

    def signals_by_event(self, query: Query, listed: Ints) -> Floats:
        """For a query of one node, each event's part. Shape (events, listed, channels)."""
        events = query.events
        alone = np.arange(len(events.nodes) + 1)
        signals = self.reach(query, alone, events.nodes, self.event_weights(events))
        pairs = Pairs(alone * len(listed), listed, np.tile(listed, len(events.nodes)))
        values = signals_at(signals, query, pairs)
        return values.reshape(len(events.nodes), len(listed), len(self.decays))

    def _responses(self, query: Query) -> tuple[Signals, Floats]:
        """The query's signals, and for each node that they reach the sum of f over the channels."""
        if self not in query.cache:
            signals = self.signals(query)
            query.cache[self] = signals, _respond(signals.values.view(np.uint32), self._tabulated)
        return query.cache[self]  # type: ignore[no-any-return]

    @cached_property
    def _channels(self) -> tuple[Floats, Floats]:
        return np.array(self.decays, np.float64), np.array(self.weighted, np.float64)

    @cached_property
    def _tabulated(self) -> Floats:
        """For each channel and stretch of floats: f at its start, and f's rise for each step."""
        starts = np.arange(2 ** (32 - _FRACTION_BITS), dtype=np.uint32) << _FRACTION_BITS
        points = np.nan_to_num(starts.view(np.float32)).astype(np.float64)
        terms = np.arcsinh(points[:, None, None] / self.scales) * self.coefficients
        values = terms.sum(axis=2).T
        rises = np.diff(values, append=values[:, -1:]) / 2**_FRACTION_BITS
        return np.ascontiguousarray(np.stack([values, rises], axis=2), np.float32)


def unfitted(channels: int) -> tuple[Floats, Floats]:
    """The scales and coefficients of a component that adds nothing yet."""
    return np.ones((channels, 1)), np.zeros((channels, 1))


def signals_at(signals: Signals, query: Query, pairs: Pairs) -> Floats:
    """Each pair's signals, which are 0 if it is not reached. Shape (pairs, channels)."""
    found = np.zeros((signals.values.shape[1], len(pairs.listed)))
    for values, out in zip(signals.values.T, found, strict=True):
        add_at_pairs(
            signals.starts, signals.listed, np.ascontiguousarray(values), query, pairs, out
        )
    return found.T


def add_at_pairs(
    starts: Ints, reached: Ints, values: Floats, query: Query, pairs: Pairs, out: Floats
) -> None:
    """Add to `out` the value of each pair that is among those reached."""
    by_node = scratch(query.listed_count, np.float32)
    _add_at_pairs(starts, reached, values, pairs.starts, pairs.listed, by_node, out)


@inline
def prefetch_run(values: Array, start: Any, stop: Any) -> None:
    """Start fetching the beginning of `values[0, start:stop]`, whose entries have four bytes."""
    for place in range(start, min(stop + _PER_LINE - 1, start + _MOST_PREFETCHED), _PER_LINE):
        simd.prefetch(values, 0, place)


@kernel
def _event_weights(
    starts: Ints, times: Floats, edge_weights: Floats, decays: Floats, weighted: Floats
) -> Floats:
    weights = np.zeros((len(times), len(decays)), np.float32)
    for row in range(len(starts) - 1):
        oldest = max(starts[row], starts[row + 1] - MOST_EVENTS)
        scale = max(starts[row + 1] - oldest, 1) ** _LENGTH_POWER
        for channel, decay in enumerate(decays):
            stop = starts[row + 1]
            weight = scale if decay == 1 else 1.0
            while stop > oldest:
                # Events at one time have no order, so they share the weights of their places.
                start = stop
                total = 0.0
                while start > oldest and times[start - 1] == times[stop - 1]:
                    start -= 1
                    total += weight
                    weight *= decay
                for event in range(start, stop):
                    # A dislike that was let in as an edge counts for nothing.
                    own = max(edge_weights[event], 0) if weighted[channel] else 1
                    # Denormal numbers would slow every sum that they enter.
                    weights[event, channel] = own * total / (stop - start) * (total > 1e-9)
                stop = start
    return weights


@kernel
def _respond(bits: Ints, tabulated: Floats) -> Floats:
    responses = np.zeros(len(bits), np.float32)
    for channel in range(bits.shape[1]):
        own = tabulated[channel]
        for i in range(len(bits)):
            stretch = bits[i, channel] >> np.uint32(_FRACTION_BITS)
            steps = np.float32(np.int32(bits[i, channel] & np.uint32(2**_FRACTION_BITS - 1)))
            responses[i] += own[np.uint32(stretch), 0] + own[np.uint32(stretch), 1] * steps
    return responses


@kernel
def _add_to_table(starts: Ints, reached: Ints, values: Floats, out: Floats) -> None:
    for row in range(len(out)):
        own = out[row]
        nodes = reached[starts[row] : starts[row + 1]]
        own_values = values[starts[row] : starts[row + 1]]
        for i in range(len(nodes)):
            own[np.uint32(nodes[i])] += own_values[i]


@kernel
def _add_at_pairs(
    starts: Ints,
    reached: Ints,
    values: Floats,
    pair_starts: Ints,
    listed: Ints,
    by_node: Floats,
    out: Floats,
) -> None:
    for row in range(len(starts) - 1):
        nodes = reached[starts[row] : starts[row + 1]]
        own_values = values[starts[row] : starts[row + 1]]
        for i in range(len(nodes)):
            by_node[np.uint32(nodes[i])] = own_values[i]
        for i in range(pair_starts[row], pair_starts[row + 1]):
            out[i] += by_node[np.uint32(listed[i])]
        for i in range(len(nodes)):
            by_node[np.uint32(nodes[i])] = 0
