"""One attribute's prices on a live graph: as adjustments, and as they answer to lists."""

from dataclasses import replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from evenlink import metrics
from evenlink.arrays import Floats, Ints, Mask
from evenlink.compute.kernels import kernel
from evenlink.graph.attributes import MISSING, Attribute, translation
from evenlink.graph.intersections import present_groups
from evenlink.graph.live import LiveGraph
from evenlink.labels.everyone import Span
from evenlink.labels.withheld import is_uncertain
from evenlink.metrics.exposure import small_group_allowance
from evenlink.metrics.sums import quotient
from evenlink.model.targets import MEASURES, TargetName
from evenlink.serving.adjustments import Adjustment
from evenlink.serving.live_prices.account import LISTS_PER_STEP, RECENT_LISTS, Account, Sums
from evenlink.serving.live_prices.controller import (
    MOST_PRICE,
    Priced,
    exposure_step,
    segregation_step,
    small_group_step,
)
from evenlink.serving.live_prices.goals import Goal, Level
from evenlink.serving.pipeline import Served
from evenlink.serving.rules import NOBODY
from evenlink.serving.source import Owners, Source

_MOST_LISTS_PER_STEP = 100
"""A step counts as no more usual lists than this, however long its own lists were."""
LEAST_JUDGED = 500
"""With fewer lists, a target is neither met nor missed."""
LISTS_PER_CLAIM = 250
"""What withheld labels show is worked out again after so many, as it takes a pass over a side."""
SAMPLED_OWNERS = 5000
"""So many histories tell well enough which groups link to which."""


class Reached(BaseModel):
    """One target for one attribute, over a surface's recent lists."""

    asked: float
    eased_to: float | None = None
    """If the training gave this default target up as too dear: the level that prices hold. `met`
    still goes by `asked`."""
    reached: float | None
    met: bool | None
    """Null until there are 500 lists to judge by, for a list gap that chance may explain, and where
    labels are few and withheld ones do not settle it."""
    low: float | None = None
    high: float | None = None
    """A 95% interval, where under 80% of the nodes have a certain label. It and `reached` are then
    what withheld labels show of all nodes."""
    lists: int
    """How many lists have counted towards it. The older ones have faded."""

    def by_withheld(self, measure: TargetName, span: Span | None, lists: int) -> "Reached":
        """The same target, judged by what withheld labels show in so many lists."""
        if span is None:
            return self.model_copy(update={"reached": None, "met": None})
        met = MEASURES[measure].better.is_met(span.low, span.high, self.asked)
        found = {"reached": span.value, "low": span.low, "high": span.high}
        return self.model_copy(update=found | {"met": met if lists >= LEAST_JUDGED else None})

    def shortfall(self, measure: TargetName) -> float:
        """How far it is on the wrong side of the level that prices hold, or else under 0."""
        badness = MEASURES[measure].better.badness
        held = Level(self.asked, self.eased_to).held
        return -1 if self.reached is None else badness(self.reached) - badness(held)


class Labels(NamedTuple):
    """An attribute's labels on each of the sides that play a part in a list."""

    listed: tuple[str, ...]
    owners: tuple[str, ...] = ()
    neighbours: tuple[str, ...] = ()


class Pricing:
    """A goal on one graph, for as long as the attribute's labels stay the same."""

    def __init__(self, graph: LiveGraph, goal: Goal) -> None:
        self.graph = graph
        self.goal = goal
        self._limits = goal.limits
        self._intersections: dict[int, tuple[object, Attribute]] = {}
        self.labels = self.present_labels()
        self._owners_as_listed = translation(self.labels.owners, self.labels.listed)
        self._trained = np.array(
            [goal.trained.get(each, 0) for each in (*self.labels.listed, None)]
        )

    def present_labels(self) -> Labels:
        """If these differ from `labels`, a new group has come."""
        goal = self.goal
        sides = [goal.listed]
        if "segregation" in goal.limits or goal.trained_pairs:
            sides += goal.side, self.graph.other_side(goal.side)
        return Labels(*(self._attribute(side).labels for side in sides))

    def adjustment(self, account: Account, source: Source) -> Adjustment | None:
        """What takes the trained prices to the live ones. None if they are the same."""
        limits = self.goal.limits
        amounts = account.exposure[:1] if "exposure_ratio" in limits else -self._trained[None]
        on_pairs = account.segregation[0] if "segregation" in limits else -self._trained_on_pairs
        if on_pairs:
            amounts = amounts + on_pairs * self._own_group_chances(source.owners)
        elif not amounts.any():
            return None
        return Adjustment(self._codes(source), amounts.astype(np.float32))

    def count(self, account: Account, served: Served, due: Floats) -> None:
        """Add these lists to the account's pending ones."""
        nodes = served.lists.nodes
        owners = self._owner_codes(served.source.owners)
        weights = rank_weights(served.first_rank, nodes.shape[1])
        account.count(self._codes(served.source), owners, np.ascontiguousarray(nodes), weights, due)

    def due(self, served: Served) -> Floats:
        """The share of each of these lists that each group was due."""
        pool, goal = served.source.pool, self.goal
        degrees = pool.take(pool.side.in_degrees, 0) if goal.shares == "edges" else NOBODY
        sizes = _sizes(self._codes(served.source), served.allowed, degrees, len(self.labels.listed))
        return metrics.due_by_size(goal.shares, goal.attribute, self.labels.listed, sizes)

    def large_groups(self) -> Mask:
        """The listed groups that have enough nodes for a target."""
        codes = self._attribute(self.goal.listed).codes
        listable = self.graph.sides[self.goal.listed].listable_with_new
        return _sizes(codes, listable, NOBODY, len(self.labels.listed)) >= metrics.LARGE_GROUP

    def stepped(self, account: Account, large: Mask) -> Account:
        """The account once its prices have answered to its pending lists."""
        lists = account.pending_lists
        recent = account.recent * np.exp(-lists / RECENT_LISTS) + account.pending
        usual = Sums(*recent)
        # Places are counted in usual lists, so that the gain is the same for any k.
        per_place = usual.lists.sum() / usual.given.sum()
        per_place = min(per_place, _MOST_LISTS_PER_STEP / Sums(*account.pending).given.sum())
        new = Sums(*account.pending * per_place)
        # While many lists are under way, each tells of an error that others are mending too.
        trust = min(LISTS_PER_STEP / (lists + account.overtaken), 1)
        after = replace(
            account.without_pending(),
            exposure=self._exposure_step(account.exposure, new, usual, large, trust),
            segregation=self._segregation_step(account.segregation, new, usual, large, trust),
            recent=recent,
            settled=account.settled + lists,
        )
        return self._with_small_groups(account, after, Sums(*np.multiply(new, trust)), large)

    def reached(self, account: Account) -> dict[TargetName, Reached]:
        """What the account's recent lists reached, for each target that applies."""
        large = self.large_groups()
        sums = Sums(*account.recent + account.pending)
        values: dict[TargetName, float | None] = {}
        if large.sum() > 1:
            values["exposure_ratio"] = metrics.exposure_ratio(sums.given, sums.due, large)
        if large[:-1].sum() > 1:
            values["segregation"] = metrics.segregation_of(sums.same, sums.by_owner, sums.by_listed)
        lists = round(account.settled + account.pending_lists)
        outcomes = {}
        for name in (name for name in values if name in self.goal.limits):
            level = self.goal.levels[name]
            outcome = Reached(**level._asdict(), reached=values[name], met=None, lists=lists)
            if lists >= LEAST_JUDGED and outcome.reached is not None:
                outcome.met = not MEASURES[name].better.is_past(outcome.reached, level.asked)
            outcomes[name] = outcome
        return outcomes

    def claimed(self, account: Account) -> dict[TargetName, Reached]:
        """What may be said of that. Prices that had all of a few labels vouch for no other node."""
        outcomes = self.reached(account)
        for name, outcome in outcomes.items():
            sides = {self.goal.listed, *[self.goal.side] * (name == "segregation")}
            if outcome.met and any(map(self._has_few_labels, sides)):
                outcome.met = None
        return outcomes

    def _has_few_labels(self, side: int) -> bool:
        """Among the nodes that have an edge, which takes a pass over the side to tell."""
        attribute = self._attribute(side)
        if not is_uncertain(attribute):
            return False
        degrees = self.graph.sides[side].degrees[: len(attribute.codes)]
        return is_uncertain(attribute.among(np.flatnonzero(degrees)))

    def _exposure_step(
        self, before: Floats, new: Sums, usual: Sums, large: Mask, trust: float
    ) -> Floats:
        limit = self._limits.get("exposure_ratio")
        compared = large & (usual.due > 0)
        if limit is None or compared.sum() < 2 or not new.due[compared].any():
            return before
        trained = self._trained[compared]
        shares = usual.due[compared] / usual.due[compared].sum()
        sums = new.given[compared], new.due[compared]
        priced = exposure_step(_priced(before[:, compared], trained), *sums, shares, limit, trust)
        after = np.zeros_like(before)
        after[:, compared] = _less_trained(priced, trained)
        return after

    def _with_small_groups(
        self, before: Account, after: Account, new: Sums, large: Mask
    ) -> Account:
        """Keep the groups that are too small for a target from paying for the others' prices.

        One that is under its due is lifted as far as any other group is, and further where that
        costs few places. It follows the others at once, since its own counts come in slowly.
        """
        due = Sums(*after.recent).due
        small = np.append(~large[:-1] & (due[:-1] > 0), False)
        if "exposure_ratio" not in self.goal.limits or not large.any() or not small.any():
            return after
        shares = due[small] / due.sum()
        was, lift = (each.exposure[0, large].max(initial=0) for each in (before, after))
        followed = before.exposure[0, small] + lift - was
        moved = small_group_step(followed, new.given[small], new.due[small], shares)
        trained = self._trained[small]
        most = lift + abs(after.segregation[0])
        if small_group_allowance(shares.sum()) >= 1:
            most = np.maximum(MOST_PRICE - trained, most)
        exposure = after.exposure.copy()
        exposure[0, small] = moved.clip(np.minimum(-trained, 0), most)
        return replace(after, exposure=exposure)

    def _segregation_step(
        self, before: Floats, new: Sums, usual: Sums, large: Mask, trust: float
    ) -> Floats:
        limit = self._limits.get("segregation")
        lists = new.by_owner.sum()
        if limit is None or large[:-1].sum() < 2 or not lists:
            return before
        owners, listed = (each / each.sum() for each in (usual.by_owner, usual.by_listed))
        usual_chance = owners @ listed
        if usual_chance > 1 - 1e-9:
            return before
        # A few lists cannot give their own chance, so it is taken as linear around the usual one.
        chance = new.by_owner @ listed + new.by_listed @ owners - lists * usual_chance
        excess = (new.same.sum() - chance) / (1 - usual_chance)
        trained = self._trained_on_pairs
        priced = segregation_step(_priced(before, trained), excess, lists, limit, trust)
        return _less_trained(priced, trained)

    @cached_property
    def _trained_on_pairs(self) -> float:
        pairs = self.goal.trained_pairs
        return float(quotient(np.array(pairs), self._chances.sum())) if pairs else 0.0

    @cached_property
    def _chances(self) -> Floats:
        """For each group of a neighbour, the chances that the owner is in each listed group.

        If groups are looked up, the rows are the owners' own groups instead.
        """
        count = len(self.labels.listed) + 1
        same = np.asarray(self._owners_as_listed[:, None] == np.arange(count), float)
        if self.goal.looks_up:
            return same
        side = self.graph.sides[self.goal.side]
        codes = self._attribute(self.goal.side).codes
        nodes = np.arange(0, len(codes), len(codes) // SAMPLED_OWNERS + 1, dtype=np.int32)
        starts, neighbours, *_ = side.histories(nodes)
        links = np.zeros((len(self.labels.neighbours) + 1, len(same)))
        owners = _known(codes[nodes], self.labels.owners).repeat(np.diff(starts))
        np.add.at(links, (self._neighbour_codes(neighbours), owners), 1)
        return np.asarray(quotient(links, links.sum(axis=1, keepdims=True)) @ same)

    def _own_group_chances(self, owners: Owners) -> Floats:
        """How likely each owner is to be in each listed group. Shape (owners, groups + 1)."""
        if self.goal.looks_up:
            codes = self._owner_codes(owners)
            return np.asarray(codes[:, None] == np.arange(self._chances.shape[1]), float)
        starts, neighbours, *_ = owners.histories
        return _mean_rows(self._chances, starts, self._neighbour_codes(neighbours))

    def _codes(self, source: Source) -> Ints:
        """The group of each node of the source's pool."""
        return source.pool.take(self._attribute(self.goal.listed).codes, MISSING)

    def _owner_codes(self, owners: Owners) -> Ints:
        """Each owner's group, numbered as the listed groups are."""
        if not self.labels.owners:
            return np.full(len(owners.nodes), MISSING, np.int32)
        codes = self._attribute(self.goal.side).codes[owners.nodes]
        is_known = (owners.nodes >= 0) & (codes < len(self.labels.owners))
        return self._owners_as_listed[np.where(is_known, codes, MISSING)]

    def _neighbour_codes(self, nodes: Ints) -> Ints:
        codes = self._attribute(self.graph.other_side(self.goal.side)).codes[nodes]
        return _known(codes, self.labels.neighbours)

    def _attribute(self, side: int) -> Attribute:
        attributes = self.graph.sides[side].attributes
        if "+" not in self.goal.attribute:
            return attributes[self.goal.attribute]
        # An intersection is worked out again only after a change, which replaces `attributes`.
        source, joint = self._intersections.get(side, (None, None))
        if joint is None or source is not attributes:
            joint = present_groups(attributes, self.goal.attribute)
            assert joint, "a goal has only sides with all of its parts"
            self._intersections[side] = attributes, joint
        return joint


@lru_cache(maxsize=64)
def rank_weights(first_rank: int, places: int) -> Floats:
    """The weights of so many places, from this rank on."""
    return metrics.place_weights(first_rank - 1 + places)[first_rank - 1 :]


def _priced(rows: Floats, trained: Floats | float) -> Priced:
    return Priced(rows[0] + trained, *rows[1:])


def _less_trained(priced: Priced, trained: Floats | float) -> Floats:
    return np.array([priced.prices - trained, *priced[1:]])


def _known(codes: Ints, labels: tuple[str, ...]) -> Ints:
    """A group that another thread has only just added counts as none."""
    return np.where(codes < len(labels), codes, MISSING)


@kernel
def _mean_rows(table: Floats, starts: Ints, rows: Ints) -> Floats:
    means = np.zeros((len(starts) - 1, table.shape[1]))
    for i in range(len(means)):
        for row in rows[starts[i] : starts[i + 1]]:
            for column in range(table.shape[1]):
                means[i, column] += table[row, column] / (starts[i + 1] - starts[i])
    return means


@kernel
def _sizes(codes: Ints, allowed: Mask, degrees: Ints, labels: int) -> Floats:
    """Each group's allowed nodes or, if `degrees` are given, their edges."""
    sizes = np.zeros(labels + 1, np.int64)
    for node in range(min(len(codes), len(allowed))):
        size = degrees[node] if len(degrees) else 1
        sizes[min(int(np.uint32(codes[node])), labels)] += allowed[node] * size
    return sizes.astype(np.float64)
