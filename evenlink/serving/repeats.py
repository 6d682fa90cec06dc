"""Scores for lists that may hold their owners' own neighbours."""

from dataclasses import dataclass, replace

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.graph.edges import EventTimes
from evenlink.model.component import Candidates, Component, no_rows, pair_scores
from evenlink.model.components.repeats import USUAL_WEIGHTS, KnownPairs, Repeats
from evenlink.model.query import Pairs, Query
from evenlink.model.score_table import ScoreTable
from evenlink.serving.live_model import LiveModel
from evenlink.serving.scores import ModelScores
from evenlink.serving.source import Owners

_OWN_REASON = 1e6
"""A repeat is explained first of all by the owner's having had it."""


@dataclass(frozen=True, eq=False)
class _KnownTerms(Component):
    """What the known pairs of one query get beyond the model's components. It is never stored."""

    known: Candidates
    amounts: Floats

    def add_pair_scores(self, query: Query, pairs: Pairs, out: Floats) -> None:
        keys = _keys(*self.known, query.listed_count)
        if len(keys):
            asked = _keys(pairs.starts, pairs.listed, query.listed_count)
            order = keys.argsort()
            places = order[np.minimum(keys.searchsorted(asked, sorter=order), len(keys) - 1)]
            out += np.where(keys[places] == asked, self.amounts[places], 0)

    def add_all_scores(self, query: Query, table: ScoreTable) -> None:
        def add_to(scores: Floats) -> None:
            scores.reshape(-1)[_keys(*self.known, query.listed_count)] += self.amounts

        table.add_later(add_to)

    def candidates(self, query: Query) -> Candidates:
        return self.known

    def contributions(self, query: Query, listed: Ints) -> Floats:
        return np.asarray(_OWN_REASON * (query.events.nodes[:, None] == listed))


def with_repeats(live: LiveModel, owners: Owners, scores: ModelScores) -> ModelScores:
    """The same scores for new pairs, and for known ones those of the model of repeats.

    A model that has none gets the usual weights, on top of its own scores. Without times there is
    only one event to a pair, so its own scores stand.
    """
    components = list(scores.components)
    fitted = [c for c in components if isinstance(c, Repeats) and c.side == owners.side]
    repeats = fitted[0] if fitted else _usual(live, owners.side)
    known = _known_pairs(live, owners, repeats, len(scores.row_of))
    rows = scores.row_of[known.nodes]
    known = known._replace(nodes=rows).where(rows < scores.query.listed_count)
    candidates = Candidates(known.starts, known.nodes)
    amounts = (known.features * repeats.weights).sum(axis=1)
    if fitted:
        before = components[: components.index(repeats)]
        taste = pair_scores(before, scores.query, scores.query.pairs(*candidates))
        amounts += (repeats.taste - 1) * taste
    terms = _KnownTerms(no_rows(live.model.graph), candidates, amounts)
    return replace(scores, components=[*components, terms])


def _usual(live: LiveModel, side: int) -> Repeats:
    rows = no_rows(live.model.graph)
    if not live.activity:
        return Repeats(rows, side, 1.0, False, 1.0, [0.0] * len(USUAL_WEIGHTS))
    return Repeats(rows, side, live.activity.scale, True, 1.0, [*USUAL_WEIGHTS.values()])


def _known_pairs(live: LiveModel, owners: Owners, repeats: Repeats, count: int) -> KnownPairs:
    """Those with any of the first `count` listed nodes."""
    activity = live.activity
    if activity and (owners.nodes >= 0).all():
        events = live.graph.sides[owners.side].edges.events(owners.nodes)
        clock = activity.clock if repeats.has_clock else np.nan
    else:
        # Each pair is taken to have happened once, and just now.
        indptr, indices = owners.histories[:2]
        events = EventTimes(indptr, indices, np.zeros(len(indices)), np.zeros(len(indices), bool))
        clock = 0
    known = KnownPairs.of(events, np.full(len(owners.nodes), float(clock)), repeats.scale)
    known = known.where(known.nodes < count)
    if not activity:
        return known
    listed = activity.of_side(live.graph.other_side(owners.side))
    return known.with_rates(listed.at(known.nodes).repeat_rates)


def _keys(starts: Ints, rows: Ints, count: int) -> Ints:
    return np.repeat(np.arange(len(starts) - 1) * count, np.diff(starts)) + rows
