"""What a training holds out, and the cases that it makes of that."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.graph.activity import Activity, clock_of, newest_times, tick_after, time_scale
from evenlink.graph.graph import Graph
from evenlink.graph.holdout import (
    Holdout,
    TooFewEdges,
    last_window,
    pair_keys,
    sampled_split,
    split,
)
from evenlink.graph.window import MOST_SHARE
from evenlink.methods.hybrid.cases import (
    CaseRole,
    Cases,
    Visits,
    cases_at,
    held_out_cases,
    owners_of,
)
from evenlink.model.components.trend import paces_of, trend_features

# These were set during development: see docs/accuracy.md.
_HELD_SHARE = 0.12
_MOST_VISITS = 5
"""No history gives more cases than this."""
_CASES = 2000, 500
"""How many histories the weights are fitted on, for each listing side."""
_VISIT_CASES = 5000
"""How many single visits they are fitted on. After a cut, the window gives half as many, and
so would the absent if everyone were."""
_MOST_IN_WINDOW = 0.1
"""Of a small graph's events. With an audit's fifth, the parts were too stale to weigh the trend:
MovieLens-100k's next 30 days fell from .21 to .19."""
_MOST_LEFT_OUT = 0.005
"""The share of a large graph's edges that its vectors and tables may be built without. Gowalla lost
.001 of nDCG without 1.2%, and two generated graphs nothing without 0.4%."""
_REPLAY_STEPS = 8
"""The window is replayed in so many steps, each with the trend as it stood at its start."""


class CaseBatch(NamedTuple):
    """Cases that share one state of the listed nodes."""

    cases: Cases
    trend: Floats | None = None
    """Each listed node's `trend_features`, in a graph that was cut."""
    repeat_rates: Floats | None = None
    """Each one's, if the cases have a `past`."""


@dataclass(frozen=True, eq=False)
class MixingTrial:
    """Edges held out at random. A graph with none to spare gets the usual weights."""

    whole: Graph
    holdout: Holdout
    train: Graph
    """What the parts are built from, before they are weighed."""
    scale: float | None
    """The whole graph's `time_scale`, if it has times."""

    def batches(self, side: int, rng: np.random.Generator) -> Iterator[CaseBatch]:
        """The cases for the lists of one side."""
        yield CaseBatch(held_out_cases(self.holdout, side, _CASES[side], rng))

    def absent_share(self) -> float:
        """The share of the first side that was not seen after the cut."""
        return 0.0


@dataclass(frozen=True, eq=False)
class HistoryTrial(MixingTrial):
    """Each history's last events are held out, since times that only order them allow no cut."""

    def batches(self, side: int, rng: np.random.Generator) -> Iterator[CaseBatch]:
        if side or not len((visits := self._held_visits(rng)).nodes):
            yield from super().batches(side, rng)
            return
        cases = cases_at(CaseRole.NEXT, self.whole, 0, visits.nodes, visits.times)
        rates = Activity.of_all(self.train.listed(0), 0, 1).repeat_rates if cases.past else None
        yield CaseBatch(cases._replace(clocks=np.full(len(cases.nodes), np.nan)), None, rates)

    def _held_visits(self, rng: np.random.Generator) -> Visits:
        """Some of the first side's visits that came after all of their node's remaining events."""
        graph = self.whole
        train = self.train.sides[0]
        assert train.times is not None
        nodes = rng.permutation(np.flatnonzero(train.degrees))[:_VISIT_CASES]
        visits = Visits.of(graph, 0, nodes)
        is_held = visits.times > newest_times(train.indptr, train.times)[visits.nodes]
        return visits.where(np.flatnonzero(is_held)[:_VISIT_CASES])


@dataclass(frozen=True, eq=False)
class CutTrial(MixingTrial):
    """All from one moment on is held out, and so are the last visits of some who never return.

    Without those, the weights would know little of what follows within a visit or two.
    """

    scale: float
    present: tuple[Ints, ...]
    """For each side, the nodes with an event in the window."""
    last_visits: Visits

    @classmethod
    def of(
        cls, graph: Graph, holdout: Holdout, scale: float, rng: np.random.Generator
    ) -> "CutTrial":
        """For a `cut` of the graph."""
        assert holdout.window
        are_present = []
        for side in graph.sides:
            assert side.times is not None
            are_present.append(newest_times(side.indptr, side.times) >= holdout.window[0])
        absent = np.flatnonzero((graph.sides[0].degrees > 0) & ~are_present[0])
        most = _VISIT_CASES // 2 * len(absent) // len(graph.sides[0])
        visits = _last_visits(graph, rng.permutation(absent)[:_VISIT_CASES], most)
        ends = np.divmod(_pairs_begun(graph, visits), len(graph.sides[-1]))
        train = holdout.train.without_edges(*ends)
        return cls(graph, holdout, train, scale, tuple(map(np.flatnonzero, are_present)), visits)

    def absent_share(self) -> float:
        return 1 - len(self.present[0]) / len(self.whole.sides[0])

    def batches(self, side: int, rng: np.random.Generator) -> Iterator[CaseBatch]:
        assert self.holdout.window
        graph, moment = self.whole, self.holdout.window[0]
        clock = clock_of(self.train, self.scale)
        at_cut = self._state(
            side, Activity.of_all(self.train.listed(side), clock, self.scale), clock
        )
        present = rng.permutation(self.present[side])
        nodes = present[self.holdout.train.sides[side].total_degrees[present] > 0][: _CASES[side]]
        cases = cases_at(CaseRole.HELD_OUT, graph, side, nodes, np.full(len(nodes), moment))
        yield CaseBatch(cases, *at_cut)
        if side == 0:
            last = self.last_visits
            yield CaseBatch(cases_at(CaseRole.LAST, graph, 0, last.nodes, last.times), *at_cut)
            yield from self._replay(present[:_VISIT_CASES], moment, rng)

    def _replay(self, nodes: Ints, start: float, rng: np.random.Generator) -> Iterator[CaseBatch]:
        """Some of the window's visits in turn, each with all that had happened by then."""
        graph = self.whole
        visits = Visits.of(graph, 0, nodes)
        visits = visits.where((visits.times >= start) & (visits.earlier > 0))
        visits = visits.where(np.lexsort((rng.random(len(visits.nodes)), visits.nodes)))
        # Everyone's first pick comes before anyone's second.
        picks = np.arange(len(visits.nodes)) - visits.nodes.searchsorted(visits.nodes)
        order = np.lexsort((rng.random(len(picks)), picks))[: _VISIT_CASES // 2]
        visits = visits.where(order[picks[order] < _MOST_VISITS])
        for step in np.array_split(np.argsort(visits.times, kind="stable"), _REPLAY_STEPS):
            if len(step):
                own = visits.where(step)
                clock = tick_after(own.times[0], self.scale)
                activity = Activity.of_all(graph.listed(0), clock, self.scale, until=own.times[0])
                cases = cases_at(CaseRole.NEXT, graph, 0, own.nodes, own.times)
                yield CaseBatch(cases, *self._state(0, activity, clock))

    def _state(self, side: int, activity: Activity, clock: float) -> tuple[Floats, Floats]:
        degrees = self.train.listed(side).degrees
        paces = paces_of(activity.faded.sum(axis=0), int(degrees.sum()))
        features = trend_features(activity, degrees, paces, clock, self.scale)
        return features.astype(np.float32), activity.repeat_rates


def trial_of(graph: Graph, rng: np.random.Generator) -> MixingTrial:
    """The first way of holding out that the graph allows."""
    scale = None
    if graph.sides[0].times is not None:
        scale = time_scale(graph)
        for share in _MOST_IN_WINDOW, MOST_SHARE:
            with suppress(TooFewEdges):
                return CutTrial.of(graph, last_window(graph, share), scale, rng)
        with suppress(TooFewEdges):
            holdout = split(graph, rng, _HELD_SHARE, "history", _MOST_VISITS)
            return HistoryTrial(graph, holdout, holdout.train, scale)
    sampled = sampled_split(graph, rng.spawn(1)[0], _HELD_SHARE, _CASES, _MOST_LEFT_OUT)
    try:
        holdout = sampled or split(graph, rng, _HELD_SHARE)
    except TooFewEdges:
        holdout = Holdout(graph, np.empty(0, np.int64))
    return MixingTrial(graph, holdout, holdout.train, scale)


def _last_visits(graph: Graph, nodes: Ints, most: int) -> Visits:
    """The last few visits of the first of these nodes, until there are about `most`."""
    visits = Visits.of(graph, 0, nodes)
    held = np.clip(np.rint(_HELD_SHARE * (visits.earlier + 1 + visits.later)), 1, _MOST_VISITS)
    visits = visits.where((visits.later < held) & (visits.earlier > 0))
    # A node's visits are taken or left together.
    return visits.where(np.arange(len(visits.nodes)) + visits.later < most)


def _pairs_begun(graph: Graph, visits: Visits) -> Ints:
    """The ascending `pair_keys` of the pairs whose first event was at one of these visits."""
    events = graph.sides[0].events(visits.nodes)
    visit = owners_of(events)
    begun = (events.times == visits.times[visit]) & ~events.is_repeat
    return np.unique(pair_keys(graph, visits.nodes[visit[begun]], events.indices[begun]))
