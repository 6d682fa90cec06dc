"""The loop that holds the list gap in the lists of one side of one model.

Its prices and its recent lists are about single nodes. So unlike a ledger they are never stored or
shared: each process finds its own, and they go when the model does.
"""

import threading
from collections.abc import Iterator

import numpy as np

from evenlink.arrays import Ints
from evenlink.graph.attributes import first_columns
from evenlink.labels.everyone import Span
from evenlink.labels.withheld import is_uncertain
from evenlink.metrics.list_gap import SHUFFLES
from evenlink.serving.adjustments import Adjuster, Adjustment
from evenlink.serving.live_model import LiveModel
from evenlink.serving.live_prices.gap_controller import (
    KEPT_LISTS,
    MOST_PRICE,
    GroupGaps,
    NodePrices,
    RecentLists,
)
from evenlink.serving.live_prices.goals import Level
from evenlink.serving.live_prices.pricing import LEAST_JUDGED, Reached
from evenlink.serving.pipeline import Served
from evenlink.serving.priced_groups import PricedGroups
from evenlink.serving.request import ListRequest
from evenlink.serving.source import Source

_LISTS_PER_STEP = 250
"""Each step goes through all the kept lists, so steps are rarer than for the other prices."""
_STEP_SHUFFLES = 8
"""Fewer than for an audit, since the gap is measured again at every step."""
_KEPT_PLACES = 20
"""Of each list. It bounds the memory, and the time of a step."""


class GapPricing:
    """Any number of threads may use it."""

    def __init__(self, live: LiveModel, side: int, levels: dict[str, Level]) -> None:
        """`levels` has the target for each of the owners' attributes that has one."""
        attributes = live.model.graph.sides[side].attributes
        self._live = live
        self.side = side
        self._levels = levels
        limits = {name: level.held for name, level in levels.items()}
        self._firsts = first_columns(attributes)
        names = np.repeat(list(attributes), np.diff(self._firsts))
        self._columns = {name: names == name for name in limits}
        self._group_limits = np.array([limits.get(name, np.nan) for name in names.tolist()])
        self._lock = threading.Lock()
        self._lists: list[RecentLists] = []
        self._counted = self._settled = 0
        self._gaps = GroupGaps(np.full(len(names), np.nan), np.zeros(len(names)))
        withheld = (name for name in levels if live.model.withholds(side, name))
        self._withheld = {name: PricedGroups(live, side, name) for name in withheld}
        self._spans: dict[str, Span | None] = {}
        self.prices = NodePrices.zeros(len(names))
        self._adjust: Adjuster | None = None

    @property
    def is_used(self) -> bool:
        """Whether it has counted a list."""
        return self._counted > 0

    @property
    def widest_move(self) -> float:
        """The most log-odds by which its prices can move one node past another."""
        return 2 * min(float(self.prices.freedoms.sum()), MOST_PRICE)

    def priced(self, request: ListRequest, prices: NodePrices | None = None) -> ListRequest:
        """The request, with these prices or else the present ones."""
        adjust = self._adjuster(prices) if prices else self._adjust
        return request._replace(adjusters=[*request.adjusters, adjust]) if adjust else request

    def count(self, served: Served, moves: bool) -> None:
        """Count lists that were served. Prices answer to them only if it `moves`."""
        self.count_lists(served.source.owners.nodes, served.lists.nodes, moves)

    def count_lists(self, owners: Ints, nodes: Ints, moves: bool) -> None:
        """The same for lists of shape (owners, places). An unknown owner is -1."""
        if -1 in owners.tolist():
            owners, nodes = owners[owners >= 0], nodes[owners >= 0]
        lists = RecentLists(owners, nodes[:, :_KEPT_PLACES].copy())
        if not lists.nodes.size:
            return
        with self._lock:
            self._lists.append(lists)
            self._counted += len(lists.owners)
            if self._counted - self._settled >= _LISTS_PER_STEP:
                self._step(moves)

    def reached(self) -> dict[str, Reached]:
        """By attribute: the widest gap of a group. If chance may explain a miss, `met` is None."""
        gaps, lists = self._gaps, self._settled
        outcomes = {}
        for name, own in self._columns.items():
            outcome = Reached(**self._levels[name]._asdict(), reached=None, met=None, lists=lists)
            if (judged := own & ~np.isnan(gaps.values)).any():
                outcome.reached = max(float(gaps.values[judged].max()), 0.0)
                is_within = outcome.reached <= outcome.asked
                is_clear = is_within or gaps.missed(np.where(own, outcome.asked, np.nan)).any()
                outcome.met = is_within if is_clear and lists >= LEAST_JUDGED else None
            outcomes[name] = outcome
        return outcomes

    def claimed(self) -> dict[str, Reached]:
        """The same, but where labels are few it goes by the lists of the withheld owners."""
        outcomes = self.reached()
        for name, outcome in outcomes.items():
            if self._live.model.withholds(self.side, name):
                outcomes[name] = outcome.by_withheld(
                    "list_gap", self._spans.get(name), self._settled
                )
            elif outcome.met and is_uncertain(
                self._live.model.graph.sides[self.side].attributes[name]
            ):
                outcome.met = None
        return outcomes

    def _step(self, moves: bool) -> None:
        lists = RecentLists.joined(self._lists, KEPT_LISTS)
        new = min(self._counted - self._settled, KEPT_LISTS)
        groups = self._groups(lists.owners)
        limits = self._group_limits
        self._lists = [lists]
        gaps = GroupGaps.of(lists, groups, self._firsts, _STEP_SHUFFLES)
        # So few shuffles now and then understate chance, so a new miss is checked with more.
        if gaps.missed(limits).any() and not self._gaps.missed(limits).any():
            gaps = GroupGaps.of(lists, groups, self._firsts, SHUFFLES)
        self._gaps = gaps
        owners = len(np.unique(lists.owners))
        self._spans = {name: each.list_gap(*lists, owners) for name, each in self._withheld.items()}
        self._settled = self._counted
        if moves and self._settled >= LEAST_JUDGED:
            prices = self.prices.with_freedoms_for(gaps, limits, len(lists.owners), new)
            self.prices = prices.stepped(lists, groups, new)
            self._adjust = self._adjuster(self.prices)

    def _adjuster(self, prices: NodePrices) -> Adjuster | None:
        if not len(prices.head):
            return None
        classes = np.full(prices.head[-1] + 1, -1, np.int32)
        classes[prices.head] = np.arange(len(prices.head))

        def adjust(source: Source) -> Iterator[Adjustment]:
            owners = source.owners.nodes
            amounts = prices.prices[self._groups(owners)].sum(axis=1)
            amounts[owners < 0] = 0
            yield Adjustment(classes, amounts.clip(-MOST_PRICE, MOST_PRICE))

        return adjust

    def _groups(self, owners: Ints) -> Ints:
        """Those that the model's own gap terms go by. Shape (owners, attributes)."""
        side = self._live.sides[self.side]
        name = "groups" if self._live.model.options.groups_at_serving else "trained_groups"
        return side.rows[name][side.row_of[owners]]
