"""The one way in which a list is made: source, scores, adjustments, selection.

Candidates come from rough scores of all nodes, or from an index. Each is then scored exactly, so
that a list is the same alone, in a batch or in an export. A list's first places never depend on
how many are asked for, so its pages fit together.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Ints, Mask
from evenlink.graph.attributes import Attribute
from evenlink.metrics import Shares, due_shares
from evenlink.model.component import Candidates
from evenlink.model.score_table import RoughTable
from evenlink.serving.adjustments import Adjustment, adjust_table, adjusted, is_indexable, spread_of
from evenlink.serving.candidates import best_among, best_in_table, for_every_list, joined
from evenlink.serving.cursors import checksum
from evenlink.serving.index import FITTED_PLACES, Index
from evenlink.serving.pins import Pins, arranged
from evenlink.serving.pool import Pool
from evenlink.serving.request import ListRequest
from evenlink.serving.rules import NOBODY, Rotation, Rules, rules_for
from evenlink.serving.scores import ModelScores, Scores
from evenlink.serving.selection import Lists, select
from evenlink.serving.source import Source
from evenlink.serving.variety import Variety

_FIRST_VARIED = 40
"""How many nodes a varied list is first offered: four for each place of a top ten."""
_INDEX_DEPTH = 4
"""How many of an index's finds are scored exactly for each place."""


class Served(NamedTuple):
    """Lists, and what they were made from."""

    source: Source
    request: ListRequest
    allowed: Mask
    """The nodes of the pool that the request allowed."""
    lists: Lists
    skipped: Ints
    """The nodes in the places that the request's offset skipped. Shape (lists, offset)."""

    @property
    def first_rank(self) -> int:
        """The rank of the lists' first places, counting those of earlier pages."""
        return len(self.request.shown) + self.request.offset + 1


class ListBlock(NamedTuple):
    """What sets the lists of one source apart, but for their scores. It holds no id."""

    barred: tuple[Ints, Ints]
    seeds: Ints
    adjustments: Sequence[Adjustment]
    was_shown: Callable[[int], bool] | None
    """Whether an earlier page held a node."""

    @classmethod
    def of(cls, source: Source, request: ListRequest) -> "ListBlock":
        """Read it from the live graph."""
        seeds = NOBODY if request.scoring.balance is None else source.owners.seeds()
        adjustments = [each for adjuster in request.adjusters for each in adjuster(source)]
        shown = set(request.shown)

        def was_shown(node: int) -> bool:
            return checksum(source.pool.name(node)) in shown

        return cls(source.barred, seeds, adjustments, was_shown if shown else None)


class Plan(NamedTuple):
    """What a request comes to on a pool, for any owner. It holds no id and no property."""

    allowed: Mask
    tie_order: Ints
    places: int
    """How long lists are, with the places that the offset skips."""
    depth: int
    """How many nodes are ranked: enough to fill them, once pins and earlier pages are taken out."""
    pins: Pins | None
    rotation: Rotation | None
    variety: Variety | None

    @classmethod
    def of(cls, pool: Pool, request: ListRequest) -> "Plan":
        """Raises `InvalidInput` for a property or an attribute that the pool lacks."""
        allowed = pool.listable
        if request.allowed is not None:
            size = min(len(allowed), len(request.allowed))
            allowed = allowed[:size] & request.allowed[:size]
        for filter in request.filters:
            allowed = allowed & pool.passing(filter)[: len(allowed)]
        rotation = variety = None
        if request.scoring.balance is not None:
            # It is copied, so that a change on another thread cannot alter a group's size.
            allowed = allowed.copy()
            rotation = _rotation(pool, request.scoring.balance, request.shares, allowed)
        if request.at_most:
            variety = Variety(*pool.values(request.at_most[0]), request.at_most[1])
        ranks = request.pins[pool.number] if request.pins else None
        pins = Pins.of(ranks, pool, allowed, len(request.shown)) if ranks else None
        places = min(request.offset + request.k, len(allowed))
        depth = min(places + len(request.shown) + len(ranks or ()), len(allowed))
        return cls(allowed, pool.tie_order, places, depth, pins, rotation, variety)

    def lists(self, block: ListBlock, scores: Scores) -> Lists:
        """Make the lists of one block, with the places that the offset skips."""
        rules = rules_for(self.allowed, block.barred, self.tie_order, self.depth)
        if not self.places:
            return Lists.empty(len(rules.turns), 0)
        lists = _Ranking(self, block, scores).lists(rules).between(0, self.places)
        return Lists(lists.nodes, np.where(lists.nodes >= 0, scores.shown(lists), 0))


def _rotation(pool: Pool, name: str, shares: Shares, allowed: Mask) -> Rotation:
    attribute = pool.groups(name)
    attribute = Attribute(attribute.labels, attribute.codes[: len(allowed)])
    rotation = Rotation.of(attribute, allowed)
    if shares == "members" or (shares != "edges" and name not in shares):
        return rotation
    degrees = pool.take(pool.side.in_degrees, 0)[: len(allowed)]
    return rotation._replace(due=due_shares(shares, name, attribute, allowed, degrees))


def serve(source: Source, request: ListRequest) -> Served:
    """Make the lists of a source."""
    plan = Plan.of(source.pool, request)
    lists = plan.lists(ListBlock.of(source, request), source.scores)
    skipped = lists.nodes[:, : request.offset]
    return Served(source, request, plan.allowed, lists.between(request.offset, None), skipped)


@dataclass
class _Ranking:
    """The ways to find one block's lists. Each gives them with their exact log-odds."""

    plan: Plan
    block: ListBlock
    scores: Scores

    def lists(self, rules: Rules) -> Lists:
        if not (self.plan.pins or self.block.was_shown):
            return self._ranked(rules)
        pins = self.plan.pins or Pins(NOBODY, NOBODY)
        pinned = pins.open_to(self.block.barred)
        rows = for_every_list(self.scores.row_of[pins.nodes], len(pinned))
        logits = self.scores.logits(rows).reshape(pinned.shape)
        ranked = self._ranked(rules, np.where(pinned, pins.nodes, -1))
        return arranged(ranked, pins, pinned, logits, self.block.was_shown or (lambda _: False))

    def _ranked(self, rules: Rules, pinned: Ints | None = None) -> Lists:
        rotation = self.plan.rotation
        index = self.scores.vector_index
        if self.plan.variety:
            return self._varied(rules, self.plan.variety, pinned)
        if rotation:
            rules = rotation.over(rules, rotation.open_sizes(rules), self.block.seeds)
        elif index and is_indexable(self.block.adjustments):
            return self._searched(rules, index)
        return self._scanned(rules, self._table())

    def _table(self, places: int = 0) -> RoughTable:
        table = self.scores.table(places or self.plan.depth)
        adjust_table(self.block.adjustments, self.scores.node_of, table)
        return table

    def _scanned(self, rules: Rules, table: RoughTable) -> Lists:
        return self._selected(best_in_table(table, self.scores.node_of, rules), rules)

    def _selected(self, candidates: Candidates, rules: Rules) -> Lists:
        nodes = self.scores.node_of[candidates.listed]
        logits = self.scores.logits(candidates)
        keys = adjusted(self.block.adjustments, candidates.starts, nodes, logits)
        return select(candidates.starts, nodes, keys, logits, rules)

    def _varied(self, rules: Rules, variety: Variety, pinned: Ints | None) -> Lists:
        """Offer each list the best of what can still enter it, until it is full or none can."""
        rotation = self.plan.rotation
        table = self._table(max(self.plan.depth, _FIRST_VARIED))
        lists = Lists.empty(*rules.turns.shape)
        left = rotation.open_sizes(rules) if rotation else np.ones((len(lists.nodes), 1), np.int64)
        if pinned is not None:
            # Pins are there whatever their values, and leave that many fewer places for those.
            Variety(*variety[:2], len(pinned.T)).extend(
                lists, Lists(pinned, np.zeros(pinned.shape))
            )
            left = variety.rule_out(lists.nodes, rules, self.scores.node_of, table.scores, rotation)
        depth = _FIRST_VARIED
        while left.any():
            rules = rules.with_places(depth)
            if rotation:
                rules = rotation.over(rules, left, self.block.seeds)
            rules.turns[~left.any(axis=1)] = -1
            variety.extend(lists, self._scanned(rules, table))
            left = variety.rule_out(lists.nodes, rules, self.scores.node_of, table.scores, rotation)
            depth *= 2
        return lists

    def _searched(self, rules: Rules, index: Index) -> Lists:
        """Find the first ten places, then the next ten, twenty, forty and so on.

        One deep search would find nodes that a shallow one missed, and so shift every page.
        """
        allowed = int(np.count_nonzero(rules.listable))
        if index.is_needless(allowed):
            rows = self.scores.row_of[np.flatnonzero(rules.listable)]
            everyone = for_every_list(rows, len(rules.turns))
            return self._selected(self._best(everyone, rules), rules)
        stages: list[Lists] = []
        filled = 0
        while filled < self.plan.depth:
            if stages:
                rules = rules.barring(stages[-1].nodes)
            places = max(filled, FITTED_PLACES)
            if reads := index.reads_for(allowed, filled + places):
                stages.append(self._stage(index, reads, allowed, rules.with_places(places)))
            else:
                places = self.plan.depth - filled
                stages.append(self._scanned(rules.with_places(places), self._table()))
            filled += places
        return Lists.joined(stages, axis=1).between(0, self.plan.depth)

    def _stage(self, index: Index, reads: int, allowed: int, rules: Rules) -> Lists:
        scores = self.scores
        assert isinstance(scores, ModelScores)
        query = scores.query
        passing = rules.listable if index.is_filtered(allowed) else None
        read, rough = index.read(query, scores.node_of, passing, reads)
        risers = for_every_list(scores.drift.risers if scores.drift else NOBODY, len(query.nodes))
        if scores.drift:
            rough += scores.drift.of(read.listed)
        deeper = rules.with_places(_INDEX_DEPTH * rules.turns.shape[1])
        found = best_among(read, rough, scores.node_of, deeper, spread_of(self.block.adjustments))
        reached = (component.candidates(query) for component in scores.components)
        everyone = joined([found, risers, index.newcomers(query), *filter(None, reached)])
        lists = self._selected(self._best(everyone, rules), rules)
        if (is_short := lists.nodes[:, -1] < 0).any():
            scanned = self._scanned(rules, self._table())
            lists.nodes[is_short] = scanned.nodes[is_short]
            lists.scores[is_short] = scanned.scores[is_short]
        return lists

    def _best(self, found: Candidates, rules: Rules) -> Candidates:
        """Those of the rows that the rules allow, and that could enter the lists."""
        scores = self.scores
        logits = scores.logits(found)
        if self.block.adjustments:
            nodes = scores.node_of[found.listed]
            logits = adjusted(self.block.adjustments, found.starts, nodes, logits)
        return best_among(found, logits, scores.node_of, rules)
