"""A term for how much and how lately a listed node has been taken up."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.graph.activity import HALF_LIVES, Activity, clock_of
from evenlink.graph.graph import Graph
from evenlink.model.component import Placer
from evenlink.model.components.node_terms import NodeTerms
from evenlink.model.query import Rows

_YOUTHS = np.array([2.0, 8.0])
"""The half-lives of a node's youth, in time scales. One or three did as well on MovieLens-100k."""
LIFTS = len(HALF_LIVES)
_PACES_PER_DOUBLING = 8
"""The graph's pace is rounded so, and most events then leave the other nodes' terms alone."""


@dataclass(frozen=True, eq=False)
class Trend(NodeTerms, kind="trend"):
    """Its array `trend` has the terms at the time of training. A served model keeps them up."""

    is_symmetric = False
    is_fixed = False

    scale: float
    """The graph's `time_scale`, the unit of all half-lives."""
    weights: list[list[float]]
    """For each listed side, the weights of `trend_features`."""
    records: list[list[float]]
    """For each side, the highest of the quickest faded counts at training, and that one's pace."""

    @classmethod
    def of(cls, graph: Graph, scale: float, weights: list[list[float]]) -> "Trend":
        """The terms of all the graph's nodes under these weights."""
        clock = clock_of(graph, scale)
        rows, records = [], []
        for side, own in enumerate(weights):
            listed = graph.listed(graph.other_side(side))
            activity = Activity.of_all(listed, clock, scale)
            paces = paces_of(activity.faded.sum(axis=0), len(listed.indices))
            features = trend_features(activity, listed.degrees, paces, clock, scale)
            rows.append({"trend": _weighed(features, own).astype(np.float32)})
            records.append([float(activity.faded[:, 0].max()), float(paces[0])])
        return cls(tuple(rows), "", "trend", scale, weights, records)

    def terms(
        self, side: int, activity: Activity, degrees: Ints, paces: Floats, clock: float
    ) -> tuple[Floats, Floats]:
        """The present terms of some nodes of this side, and the part that their ages give.

        No weight was fitted to a hit that outdoes all that training saw. Past that record, which
        grows with the graph's pace, a node's odds grow in proportion to its count.
        """
        features = trend_features(activity, degrees, paces, clock, self.scale)
        count, pace = self.records[side]
        record = count * max(paces[0] / pace, 1) + 1
        surges = np.log(np.maximum(activity.faded[:, 0] / record, 1))
        weights = self.weights[side]
        ages = _weighed(features[:, LIFTS:-1], weights[LIFTS:-1])
        return np.asarray(_weighed(features, weights) + surges, np.float32), ages

    def placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> Placer:
        # A newcomer's term comes from the live graph, as every other node's does.
        return lambda newcomers: {}


def _weighed(features: Floats, weights: list[float]) -> Floats:
    # This is no matrix product, since one may round a row differently among other rows.
    return np.asarray((features * weights).sum(axis=1))


def paces_of(totals: Floats, edges: int) -> Floats:
    """For each half-life, the faded count that a usual node has for each of its trained edges."""
    paces = np.maximum(totals / max(edges, 1), 1e-12)
    return np.asarray(np.exp2(np.rint(np.log2(paces) * _PACES_PER_DOUBLING) / _PACES_PER_DOUBLING))


def trend_features(
    activity: Activity, degrees: Ints, paces: Floats, clock: float, scale: float
) -> Floats:
    """Each node's lifts, its youths and its rate of repeats. Shape (nodes, features).

    A lift is the log of a faded count over what is usual for the degree that the model knows the
    node by. Lifts and youths go to 0 when nothing happens for long, so the rest of the score is
    then left to order the lists.
    """
    lifts = np.log((activity.faded + 1) / (degrees[:, None] * paces + 1))
    return np.column_stack([lifts, _youths(activity, clock, scale), activity.repeat_rates])


def _youths(activity: Activity, clock: float, scale: float) -> Floats:
    ages = np.where(activity.pairs > 0, np.maximum(clock - activity.births, 0), np.inf)
    return np.asarray(np.exp2(-ages[:, None] / (_YOUTHS * scale)))
