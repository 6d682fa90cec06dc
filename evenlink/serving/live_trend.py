"""Keep a model's trend terms up with the live graph."""

from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, with_room
from evenlink.graph.live_activity import LiveActivity
from evenlink.model.components.trend import Trend, paces_of
from evenlink.model.model import Model

_LEAST_RISE = 0.25
"""In log-odds. An index scores four nodes exactly for each place, which covers a smaller rise."""
_MOST_RISERS = 1000
"""Scoring so many exactly takes less time than an index's search."""
_AGE_IN_FALLBACKS = 0.5
"""A count of recent edges already holds some of a node's youth. Half of its weight did better than
none on MovieLens-100k and on generated news, and the whole of it was erratic."""
_AGE_LIMITS = -1.0, 1.0
"""In log-odds, so that a node with many times the count always comes first."""


class Drift(NamedTuple):
    """How the terms of the model's own nodes differ from those that its index was made with."""

    present: Floats
    trained: Floats
    risers: Ints
    """The rows that have risen and now draw most, which are candidates for every list."""

    def of(self, rows: Ints) -> Floats:
        """What these rows have gained."""
        return np.asarray(self.present[rows] - self.trained[rows])


class LiveTrend:
    """The terms of one listed side. Only the thread that changes the graph may call `follow`."""

    def __init__(self, model: Model, trend: Trend, side: int, activity: LiveActivity) -> None:
        self._trend = trend
        self._side = side
        self._activity = activity
        self._degrees = model.graph.listed(model.graph.other_side(side)).degrees
        self._edges = int(self._degrees.sum())
        self._paces: Floats | None = None
        trained = trend.rows[side]["trend"]
        self.drift = Drift(trained, trained, np.empty(0, np.int32))
        self._is_riser = np.zeros(len(self._degrees), bool)
        self.age_odds: Floats = np.empty(0, np.float32)
        """For each node of the live graph, what its age multiplies its trending count by."""

    def follow(self, changed: Ints | None, row_of: Ints, terms: Floats) -> None:
        """Write to `terms` those of the `changed` nodes, or of all. `row_of` has their rows."""
        activity = self._activity
        paces = paces_of(activity.totals(self._side), self._edges)
        if changed is None or self._paces is None or (paces != self._paces).any():
            changed = np.arange(len(row_of))
        self._paces = paces
        age_odds = with_room(self.age_odds, len(row_of))
        rows = row_of[changed]
        if len(rows):
            own = activity.of_side(self._side).at(changed)
            # A newcomer's prior follows its present degree, and a trained node's does not.
            is_trained = rows < len(self._degrees)
            degrees = own.pairs.copy()
            degrees[is_trained] = self._degrees[rows[is_trained]]
            terms[rows], ages = self._trend.terms(self._side, own, degrees, paces, activity.clock)
            age_odds[changed] = np.exp((_AGE_IN_FALLBACKS * ages).clip(*_AGE_LIMITS))
            drift = Drift(terms, self.drift.trained, self.drift.risers)
            self.drift = self._with_risers(drift, rows[is_trained])
        self.age_odds = age_odds

    def _with_risers(self, drift: Drift, changed: Ints) -> Drift:
        has_risen = drift.of(changed) > _LEAST_RISE
        # Most events leave a riser a riser, and any other row none.
        if (has_risen == self._is_riser[changed]).all():
            return drift
        still_risen = drift.risers[drift.of(drift.risers) > _LEAST_RISE]
        rows = np.append(still_risen, changed[has_risen & ~self._is_riser[changed]])
        if len(rows) > _MOST_RISERS:
            draw = np.log(self._degrees[rows] + 1) + drift.present[rows]
            rows = rows[np.lexsort((rows, -draw))[:_MOST_RISERS]]
        self._is_riser[drift.risers] = False
        self._is_riser[rows] = True
        return drift._replace(risers=np.sort(rows))
