"""One attribute's live prices where the model goes by chances, and what withheld labels show.

Claims rest on recent lists, which are about single nodes. So those are never stored or shared:
each process keeps its own, and they go when the model does.
"""

from collections import deque
from functools import cached_property

import numpy as np

from evenlink import metrics
from evenlink.arrays import Floats, Ints, Mask
from evenlink.labels.estimates import with_margin
from evenlink.labels.everyone import Due, Everyone, Span
from evenlink.labels.known import KnownGroups
from evenlink.metrics.sums import quotient, summing_matrix
from evenlink.model.targets import MEASURES, TargetName
from evenlink.serving.adjustments import Adjustment
from evenlink.serving.live_model import LiveModel
from evenlink.serving.live_prices.account import RECENT_LISTS, Account, Sums
from evenlink.serving.live_prices.goals import Goal
from evenlink.serving.live_prices.pricing import (
    LISTS_PER_CLAIM,
    SAMPLED_OWNERS,
    Pricing,
    Reached,
    rank_weights,
)
from evenlink.serving.pipeline import Served
from evenlink.serving.priced_groups import PricedGroups, places_of
from evenlink.serving.source import Owners, Source

_KEPT_PLACES = 100
"""Of each list. It bounds the memory."""
_SAME_DUE = 0.02
"""Groups whose dues are this near their shares of all nodes are taken to have met no filter."""


class ChancePricing(Pricing):
    """A node's price is the mean of its groups' prices, by the chances of its class."""

    def __init__(self, live: LiveModel, goal: Goal) -> None:
        super().__init__(live.graph, goal)
        self._live = live
        self._limits = {
            name: with_margin(limit, MEASURES[name].better) for name, limit in goal.limits.items()
        }
        sides = goal.listed, goal.side, live.graph.other_side(goal.side)
        used = sides if self.labels.owners else sides[:1]
        self._groups = {s: PricedGroups(live, s, goal.attribute, self.labels.listed) for s in used}
        self._listed = self._groups[goal.listed]
        self._indices = np.empty(0, np.int32)
        self._recent: deque[tuple[int, Ints, int]] = deque(maxlen=RECENT_LISTS)
        """Each list's owner, its nodes and its first rank."""
        self._counted = 0
        self._claims: tuple[int, dict[TargetName, Span | None]] = 0, {}

    @staticmethod
    def suits(live: LiveModel, goal: Goal) -> bool:
        """Whether the model has the attribute wherever the graph does, and chances for it."""
        model, name = live.model, goal.attribute
        sides = zip(live.graph.sides, model.graph.sides, strict=True)
        is_whole = all(name in then.attributes for now, then in sides if name in now.attributes)
        return is_whole and any(model.withholds(s, name) for s in range(len(model.graph.sides)))

    def adjustment(self, account: Account, source: Source) -> Adjustment | None:
        if not (by_group := super().adjustment(account, source)):
            return None
        amounts = by_group.amounts @ self._listed.mixtures.T
        return Adjustment(by_group.classes, amounts.astype(np.float32))

    def count(self, account: Account, served: Served, due: Floats) -> None:
        nodes, owners = served.lists.nodes, served.source.owners.nodes
        listed = np.where(nodes >= 0, self._in_graph(served.source)[nodes], -1)
        weights = (nodes >= 0) * rank_weights(served.first_rank, nodes.shape[1])
        given = np.einsum("lk,lkg->lg", weights, self._listed.counted(listed))
        sums = Sums(*account.pending)
        sums.lists[:] += due * weights.any(axis=1).sum()
        sums.given[:] += given.sum(axis=0)
        sums.due[:] += due * weights.sum()
        if self.labels.owners:
            own = self._groups[self.goal.side].counted(owners) * (owners >= 0)[:, None]
            table = own[:, :-1].T @ given[:, :-1]
            sums.by_owner[:-1] += table.sum(axis=1)
            sums.by_listed[:-1] += table.sum(axis=0)
            sums.same[:-1] += table.diagonal()
        for owner, kept in zip(owners.tolist(), listed[:, :_KEPT_PLACES].copy(), strict=True):
            self._recent.append((owner, kept, served.first_rank))
        self._counted += len(owners)

    def due(self, served: Served) -> Floats:
        nodes = self._in_graph(served.source)[np.flatnonzero(served.allowed)]
        degrees = np.where(nodes >= 0, served.source.pool.side.in_degrees[nodes], 0)
        loads = degrees if self.goal.shares == "edges" else np.ones(len(nodes))
        return self._shares((loads @ self._listed.counted(nodes)).clip(0))

    def large_groups(self) -> Mask:
        nodes = np.flatnonzero(self._live.listable(self.goal.listed))
        return np.asarray(self._listed.counted(nodes).sum(axis=0) >= metrics.LARGE_GROUP)

    def claimed(self, account: Account) -> dict[TargetName, Reached]:
        outcomes = self.reached(account)
        counted, spans = self._claims
        if self._counted - counted >= min(LISTS_PER_CLAIM, counted + 1):
            everyone = self._everyone(account)
            spans = {"exposure_ratio": everyone.exposure_ratio(metrics.LARGE_GROUP)}
            spans["segregation"] = everyone.segregation() if self.labels.owners else None
            self._claims = counted, _ = self._counted, spans
        return {
            name: each.by_withheld(name, spans.get(name), counted)
            for name, each in outcomes.items()
        }

    def _everyone(self, account: Account) -> Everyone:
        """The recent lists, with each known owner's together."""
        goal, listed = self.goal, self._listed.known()
        owners, rows, first_ranks = zip(*self._recent.copy(), strict=True)
        lists = np.full((len(rows), max(map(len, rows))), -1)
        for row, nodes in zip(lists, rows, strict=True):
            row[: len(nodes)] = nodes
        ranks = np.add.outer(first_ranks, np.arange(lists.shape[1])) - 1
        weights = metrics.place_weights(int(ranks.max(initial=0)) + 1)[ranks]
        count = len(listed.sample)
        distinct, row_of = np.unique(owners, return_inverse=True)
        places = summing_matrix(row_of, len(distinct)) @ places_of(lists, weights, count)

        listing = listed
        if not self.labels.owners:
            listing = KnownGroups.of_everyone(int(distinct.max()) + 1)
        elif goal.side != goal.listed:
            listing = self._groups[goal.side].known()
        members = self._live.listable(goal.listed)[:count]
        degrees = self.graph.sides[goal.listed].in_degrees[:count]
        loads = members * (degrees if goal.shares == "edges" else 1)
        of_all = self._shares((loads @ self._listed.counted(np.arange(count))).clip(0))
        owed = Sums(*account.recent + account.pending).due
        availability = quotient(owed, owed.sum() * of_all)
        is_narrowed = np.abs(availability - 1)[of_all > 0].max() > _SAME_DUE
        due = Due.of(
            goal.shares,
            goal.attribute,
            self.labels.listed,
            members,
            degrees,
            availability if is_narrowed else None,
        )
        return Everyone(places, distinct, listing, listed, due)

    def _shares(self, sizes: Floats) -> Floats:
        return metrics.due_by_size(self.goal.shares, self.goal.attribute, self.labels.listed, sizes)

    def _in_graph(self, source: Source) -> Ints:
        """The index of each node of the source's pool, or -1."""
        if len(self._indices) < source.pool.side.count:
            self._indices = np.arange(2 * source.pool.side.count, dtype=np.int32)
        return source.pool.take(self._indices, -1)

    def _codes(self, source: Source) -> Ints:
        return source.pool.take(self._listed.classes, -1)

    @cached_property
    def _chances(self) -> Floats:
        count = len(self.labels.listed) + 1
        if self.goal.looks_up:
            return np.diag(np.arange(count) < count - 1).astype(float)
        side = self.graph.sides[self.goal.side]
        nodes = np.arange(0, side.count, side.count // SAMPLED_OWNERS + 1, dtype=np.int32)
        starts, neighbours, *_ = side.histories(nodes)
        links = self._summed_neighbours(starts, neighbours).T @ self._groups[self.goal.side].priced(
            nodes
        )
        chances = quotient(links, links.sum(axis=1, keepdims=True))
        chances[:, -1] = 0
        return chances

    def _own_group_chances(self, owners: Owners) -> Floats:
        if self.goal.looks_up:
            return np.asarray(self._groups[self.goal.side].priced(owners.nodes) @ self._chances)
        starts, neighbours, *_ = owners.histories
        mixes = quotient(self._summed_neighbours(starts, neighbours), np.diff(starts)[:, None])
        return np.asarray(mixes @ self._chances)

    def _summed_neighbours(self, starts: Ints, neighbours: Ints) -> Floats:
        """For each history, its nodes' weights in each group. Shape (histories, labels + 1)."""
        weights = self._groups[self.graph.other_side(self.goal.side)].priced(neighbours)
        return np.diff(np.pad(weights.cumsum(axis=0), ((1, 0), (0, 0)))[starts], axis=0)
