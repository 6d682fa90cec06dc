"""What is listed to a node that the model cannot place: the popular nodes, or the trending."""

from typing import Literal

import numpy as np

from evenlink.arrays import Floats
from evenlink.graph.live import LiveGraph
from evenlink.graph.live_activity import LiveActivity
from evenlink.serving.live_trend import LiveTrend

Fallback = Literal["popularity", "trending"]

_ONE_SCALE = 1
"""The place in `HALF_LIVES` of the one that trending goes by."""
_OLD_EDGE = 1e-6
"""What an edge weighs however old it is, so that nodes with no recent one go by popularity."""


def popular_shares(graph: LiveGraph, side: int, count: int) -> Floats:
    """For each of a side's first `count` nodes, the share of the other side that links to it."""
    degrees = graph.sides[side].in_degrees[:count]
    return degrees / max(graph.sides[graph.other_side(side)].with_edges, 1)


def trending_shares(
    activity: LiveActivity, side: int, count: int, trend: LiveTrend | None = None
) -> Floats:
    """For each of them, its share of all new edges, which fade by the graph's clock.

    A model's `trend` also says how much a node's age counts.
    """
    own = activity.of_side(side).at(slice(count))
    odds = trend.age_odds[:count] if trend else 1
    weights = own.faded[:, _ONE_SCALE] * odds + _OLD_EDGE * own.pairs
    return np.asarray(weights / max(weights.sum(), _OLD_EDGE))
