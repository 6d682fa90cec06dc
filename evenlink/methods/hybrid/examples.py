"""What the weights are fitted on: strong candidates for some nodes, and which were held out."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, Mask, ragged
from evenlink.compute import threads
from evenlink.graph.holdout import among
from evenlink.methods.hybrid.cases import Cases
from evenlink.methods.hybrid.degree_terms import degree_features, degrees_of
from evenlink.methods.hybrid.paths import Paths, Signals, signals_at
from evenlink.methods.hybrid.trials import CaseBatch
from evenlink.model.component import Candidates, pair_scores
from evenlink.model.components.priors import Priors, listed_prior, listing_prior
from evenlink.model.components.repeats import USUAL_WEIGHTS, KnownPairs
from evenlink.model.components.trend import LIFTS
from evenlink.model.model import Model
from evenlink.model.query import Events, Query
from evenlink.options import Scoring
from evenlink.serving.candidates import best_among, best_of, distinct, for_every_list, joined
from evenlink.serving.rules import Rules, rules_for

_CANDIDATES_PER_SIGNAL = 20
"""Twice a top ten, so that the fit sees the nodes that compete for its places."""
_KNOWN_CANDIDATES = 40
"""On groceries, 30 gave better lists than 100."""
# These two bound the memory of a thread.
_LISTS_PER_BLOCK = 64
_SCORES_PER_BLOCK = 4_000_000
_OBLIVIOUS = Scoring()
_BIASED = Scoring(prior="biased")


class Examples(NamedTuple):
    """Pairs of a case and a candidate, case by case. Every field has a row for each pair."""

    case: Ints
    role: Ints
    """The case's `CaseRole`."""
    is_held_out: Mask
    own_prior: Floats
    """The listing node's oblivious prior."""
    listed_prior: Floats
    groups: Floats
    """What the biased prior adds to the oblivious one."""
    affinity: Floats
    degrees: Floats
    """The listed node's `degree_features`."""
    trend: Floats
    """Its `trend_features`. Without a cut there are none."""
    signals: Floats
    """The channels of all path components, side by side."""
    repeats: Floats
    """The `KnownPairs.features`, or zeros for a new pair. Without repeats there are none."""

    @property
    def is_known(self) -> Mask:
        """Whether the case's history holds the candidate."""
        return np.asarray(self.repeats[:, :1].any(axis=1))


def examples(
    model: Model,
    side: int,
    paths: Sequence[Paths],
    batches: Iterable[CaseBatch],
    scale: float | None,
) -> Examples:
    """`model` has the priors and the embedding, fitted like `paths` without the held-out edges."""
    count = len(model.graph.listed(side))
    size = min(_SCORES_PER_BLOCK // count + 1, _LISTS_PER_BLOCK)
    blocks: list[Examples] = []
    first = 0
    for batch in batches:
        maker = _Maker(model, side, paths, batch, scale)
        made = threads.each(maker.block, threads.spans(len(batch.cases.nodes), size))
        blocks += [each._replace(case=first + each.case) for each in made]
        first += len(batch.cases.nodes)
    return Examples(*map(np.concatenate, zip(*blocks, strict=True)))


class _Maker:
    """Makes the examples of one batch."""

    def __init__(
        self, model: Model, side: int, paths: Sequence[Paths], batch: CaseBatch, scale: float | None
    ) -> None:
        self._model, self._side, self._paths = model, side, paths
        self._batch, self._cases, self._scale = batch, batch.cases, scale
        other = model.graph.other_side(side)
        priors = model.find(Priors)
        assert priors
        self._priors = priors
        self._oblivious = listed_prior(priors.rows[other])
        self._degrees = degrees_of(model.graph, other)
        self._listable = np.asarray(self._degrees.any(axis=0))
        self._everyone = np.arange(len(self._listable), dtype=np.int32)
        self._tie_order = np.arange(len(self._listable))
        self._trend = np.empty((len(self._listable), 0), np.float32)
        self._trending: list[tuple[Ints, Floats]] = []
        """Nodes that the trend may raise, enough for any history to leave some, with their draw."""
        if batch.trend is not None:
            self._trend = batch.trend
            most = batch.cases.events.lengths.max(initial=0) + _CANDIDATES_PER_SIGNAL + 1
            for draws in _draws(self._oblivious, batch.trend):
                best = np.argsort(-np.where(self._listable, draws, -np.inf), kind="stable")[:most]
                self._trending.append((best, draws))

    def block(self, start: int, stop: int) -> Examples:
        """The examples of these cases. Each has its new candidates, and then its known ones."""
        query = _query(self._model, self._side, self._cases, start, stop, _OBLIVIOUS)
        signals = [each.signals(query) for each in self._paths]
        rules = rules_for(self._listable, _barred(query), self._tie_order, _CANDIDATES_PER_SIGNAL)
        new = self._new_candidates(query, signals, rules)
        if self._cases.past is None:
            return self._rows(query, start, signals, new, np.empty((len(new.listed), 0), "f4"))
        known = self._known_candidates(start, stop)
        both = joined([new, Candidates(known.starts, known.nodes)])
        repeats = np.zeros((len(both.listed), len(USUAL_WEIGHTS)), np.float32)
        repeats[np.arange(len(known.nodes)) + new.starts[known.owners + 1]] = known.features
        return self._rows(query, start, signals, both, repeats)

    def _new_candidates(self, query: Query, signals: list[Signals], rules: Rules) -> Candidates:
        everyone = self._everyone
        sources = [best_of(self._model.components, query, everyone, [rules])]
        for best, draws in self._trending:
            trending = for_every_list(best, len(query.nodes))
            sources.append(best_among(trending, draws[trending.listed], everyone, rules))
        for starts, reached, values in signals:
            # `best_among` also keeps near ties, by a margin meant for log-odds. Signals are far
            # smaller, so they are scaled up.
            for column in np.ascontiguousarray(values.T):
                scaled = column * (1e4 / np.abs(column).max(initial=1e-20))
                sources.append(best_among(Candidates(starts, reached), scaled, everyone, rules))
        return distinct(joined(sources), len(everyone))

    def _known_candidates(self, start: int, stop: int) -> KnownPairs:
        """Each case's best under the usual weights."""
        past, clocks, rates = self._cases.past, self._cases.clocks, self._batch.repeat_rates
        assert past and self._scale and clocks is not None and rates is not None
        own = past._replace(indptr=past.indptr[start : stop + 1])
        known = KnownPairs.of(own, clocks[start:stop], self._scale)
        known = known.with_rates(rates[known.nodes]).where(self._listable[known.nodes])
        usual = (known.features * [*USUAL_WEIGHTS.values()]).sum(axis=1)
        owners = known.owners
        ranks = np.empty(len(usual), int)
        ranks[np.lexsort((-usual, owners))] = np.arange(len(usual)) - known.starts[owners]
        return known.where(ranks < _KNOWN_CANDIDATES)

    def _rows(
        self, query: Query, start: int, signals: list[Signals], chosen: Candidates, repeats: Floats
    ) -> Examples:
        stop = start + len(query.nodes)
        biased = _query(self._model, self._side, self._cases, start, stop, _BIASED)
        pairs = query.pairs(*chosen)
        case = np.repeat(np.arange(start, stop), np.diff(pairs.starts))
        oblivious = self._oblivious[pairs.listed]
        priors = [self._priors]
        return Examples(
            case,
            np.full(len(case), self._cases.role, np.int8),
            among(case * len(self._listable) + pairs.listed, self._cases.answers),
            listing_prior(query.mine)[pairs.listing],
            oblivious,
            pair_scores(priors, biased, pairs) - pair_scores(priors, query, pairs),
            pair_scores([self._model.embedding], query, pairs),
            degree_features(oblivious, self._degrees[:, pairs.listed]),
            self._trend[pairs.listed],
            np.hstack([signals_at(each, query, pairs) for each in signals]),
            repeats,
        )


def _draws(prior: Floats, trend: Floats) -> tuple[Floats, Floats]:
    """Two rough orders of the listed nodes: the much taken of late, and the young and rising.

    Without the second, the fit would never see how obscure young nodes fare, and overrate youth.
    """
    lifts, youths = trend[:, :LIFTS], trend[:, LIFTS:-1]
    return prior + lifts[:, 1], lifts[:, 1:].mean(axis=1) + 2 * youths.sum(axis=1)


def _query(model: Model, side: int, cases: Cases, start: int, stop: int, scoring: Scoring) -> Query:
    query = model.query(side, cases.nodes[start:stop], scoring)
    query.events = _between(cases.events, start, stop)
    if cases.followers:
        query.followers = _between(cases.followers, start, stop)
    return query


def _between(events: Events, start: int, stop: int) -> Events:
    starts = events.starts[start : stop + 1]
    return events.at(starts - starts[0], slice(starts[0], starts[-1]))


def _barred(query: Query) -> tuple[Ints, Ints]:
    """What each case's list may not hold: its history and, between people, the node itself."""
    events = query.events
    if query.graph.kind == "bipartite":
        return events.starts, events.nodes
    histories = np.split(events.nodes, events.starts[1:-1])
    return ragged([np.append(*each) for each in zip(histories, query.nodes, strict=True)])
