"""The components that make lists even. Each fades out as the prior turns to the biased one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple, Self

import numpy as np

from evenlink.arrays import Floats, Ints, sums_by
from evenlink.compute.kernels import kernel
from evenlink.graph.graph import Graph
from evenlink.model.component import Component, Placer, Restriction, no_rows, rows_on
from evenlink.model.components.group_terms import GroupTerms
from evenlink.model.components.node_terms import NodeTerms
from evenlink.model.estimated_groups import classes_in
from evenlink.model.model import Model
from evenlink.model.query import Pairs, Query, Rows
from evenlink.model.score_table import PairTerm, ScoreTable


class Prices(NamedTuple):
    """Amounts of log-odds for the lists of one side. Groups are numbered as `Side.columns` is."""

    listed: Floats
    """For each listed group, in every list."""
    pairs: Floats
    """For each listing group and listed group."""
    leanings: Floats
    """For each listing group: how much of a listed node's leaning towards it is taken off."""
    head: Ints
    """The listed nodes that have prices of their own."""
    nodes: Floats
    """For each of `head` and each listing group."""

    @classmethod
    def zeros(cls, graph: Graph, side: int, head: Ints) -> "Prices":
        """Prices that change nothing."""
        mine = graph.sides[side].cells.groups
        theirs = graph.sides[graph.other_side(side)].cells.groups
        nodes = np.zeros((len(head), mine))
        return cls(np.zeros(theirs), np.zeros((mine, theirs)), np.zeros(mine), head, nodes)

    def components(self, model: Model, side: int, likely: Floats | None) -> list[Component]:
        """Those that are needed. `likely` is from `likely_groups`, or None to look groups up."""
        graph = model.graph
        other = graph.other_side(side)
        found: list[Component] = []
        if self.listed.any():
            name = f"exposure_term_{side}"
            listed = _by_class(model, other, self.listed)
            rows = rows_on(graph, other, {name: _summed(listed, classes_in(model.rows[other]))})
            found.append(ExposureTerms(rows, "", name, side, listed))
        if self.pairs.any():
            pairs = self.pairs if likely is None else likely @ self.pairs
            pairs = _by_class(model, side if likely is None else other, pairs)
            pairs = np.ascontiguousarray(_by_class(model, other, pairs.T).T)
            found.append(PairPrices(no_rows(graph), side, likely is None, pairs))
        if self.leanings.any() or self.nodes.any():
            terms = _against_leanings(model.rows[other], self.leanings, len(graph.sides[other]))
            terms[self.head] += self.nodes
            rows = rows_on(graph, other, {"gap_terms": terms})
            found.append(GapTerms(rows, side, likely is None, self.leanings))
        return found


@dataclass(frozen=True, eq=False)
class ExposureTerms(NodeTerms, kind="exposure_terms"):
    """A stored term for each listed node: the sum of its groups' prices when it was placed."""

    is_symmetric = False

    side: int
    prices: Floats
    """By class."""

    def weight(self, query: Query) -> float:
        return _weight(query, self.side)

    def placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> Placer:
        if side != graph.other_side(self.side):
            return lambda newcomers: {}
        return lambda new: {self.listed: _summed(self.prices, classes_in(new.rows))}

    def restricted(self, kept: Restriction) -> Self:
        prices = self.prices[kept.classes(kept.after.other_side(self.side), len(self.prices))]
        return replace(super().restricted(kept), prices=prices)


@dataclass(frozen=True, eq=False)
class PairPrices(GroupTerms, kind="pair_prices"):
    """A price on each listed group, which differs from list to list.

    If it `looks_up` groups, the price goes by the present groups of both nodes. Otherwise it goes
    by the mix of groups in the history, as stored at training, and the owner's group plays no part.
    On a side with `EstimatedGroups`, a node's class stands for its groups.
    """

    is_symmetric = False

    side: int
    looks_up: bool
    prices: Floats
    """The listing side's groups, or else the history's, by the listed side's."""

    def amounts(self, query: Query) -> Floats | None:
        if not (weight := _weight(query, self.side)):
            return None
        shares = group_shares(query, self.looks_up, len(self.prices))
        # Row by row, since a matrix product may round a row differently among other rows.
        return np.array([weight * own @ self.prices for own in shares])

    def listed_groups(self, query: Query) -> Ints:
        return classes_in(query.theirs, self.looks_up)

    def restricted(self, kept: Restriction) -> Self:
        theirs = kept.classes(kept.after.other_side(self.side), self.prices.shape[1])
        mine = kept.classes(self.side, len(self.prices)) if self.looks_up else theirs
        return replace(self, prices=self.prices[np.ix_(mine, theirs)])


@dataclass(frozen=True, eq=False)
class GapTerms(Component, kind="gap_terms"):
    """Takes off what the owner's groups explain: a term for each listed node and listing group.

    Its array is `gap_terms`, shape (nodes, groups). Unless it `looks_up` groups, the owner's are
    those that were stored when it was trained or folded in.
    """

    part = "prior"
    is_symmetric = False

    side: int
    looks_up: bool
    leanings: Floats
    """As in `Prices`. A newcomer's terms come from these."""

    def add_pair_scores(self, query: Query, pairs: Pairs, out: Floats) -> None:
        if weight := _weight(query, self.side):
            groups = query.mine[_groups_name(self.looks_up)]
            ends = pairs.listing, pairs.listed
            _add_entries(query.theirs["gap_terms"], groups, *ends, weight, out)

    def add_all_scores(self, query: Query, table: ScoreTable) -> None:
        if weight := _weight(query, self.side):
            groups = query.mine[_groups_name(self.looks_up)][query.nodes]
            terms = query.theirs["gap_terms"]
            count, low, high = self._trained_range
            if len(terms) > count:
                low, high = terms[count:].min(initial=low), terms[count:].max(initial=high)
            spread = weight * float(high - low) * groups.shape[1]
            whole = PairTerm(partial(_add_columns, terms, groups, weight), spread)
            table.add_by_group(terms, weight, self, groups, whole)

    def placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> Placer:
        if side != graph.other_side(self.side):
            return lambda newcomers: {}
        return lambda new: {"gap_terms": _against_leanings(new.rows, self.leanings, len(new))}

    def restricted(self, kept: Restriction) -> Self:
        groups = kept.groups[self.side]
        rows = tuple(
            {name: terms.take(groups, axis=1) for name, terms in own.items()}
            for own in super().restricted(kept).rows
        )
        return replace(self, rows=rows, leanings=self.leanings[groups])

    @cached_property
    def _trained_range(self) -> tuple[int, float, float]:
        """How many nodes it has terms for, and the least and the greatest of those."""
        (terms,) = (own["gap_terms"] for own in self.rows if own)
        return len(terms), terms.min(initial=0), terms.max(initial=0)


def group_shares(query: Query, looks_up: bool, groups: int) -> Floats:
    """What `PairPrices` goes by, shape (nodes, groups). Each attribute's shares add up to 1."""
    count = len(query.nodes)
    if looks_up:
        owners = np.arange(count)
        members = classes_in(query.mine, looks_up, query.nodes)
        weights = np.ones(count)
    else:
        lengths = query.events.lengths
        owners = np.repeat(np.arange(count), lengths)
        members = classes_in(query.theirs)[query.events.nodes]
        weights = 1 / lengths[owners]
    keys = (owners[:, None] * groups + members).ravel()
    return sums_by(keys, weights.repeat(members.shape[1]), count * groups).reshape(count, groups)


def _weight(query: Query, side: int) -> float:
    return 1 - query.scoring.bias if query.side == side else 0.0


def _groups_name(looks_up: bool) -> str:
    return "groups" if looks_up else "trained_groups"


def _by_class(model: Model, side: int, by_group: Floats) -> Floats:
    """With a row for each class of that side in place of one for each group."""
    estimates = model.estimated_groups(side)
    return estimates.mixtures @ by_group if estimates else by_group


def _summed(prices: Floats, groups: Ints) -> Floats:
    return np.asarray(prices[groups].sum(axis=1), np.float32)


def _against_leanings(rows: Rows, amounts: Floats, count: int) -> Floats:
    if not amounts.any():
        return np.zeros((count, len(amounts)), np.float32)
    return np.asarray(-amounts * rows["leanings"], np.float32)


@kernel
def _add_entries(
    terms: Floats, groups: Ints, listing: Ints, listed: Ints, weight: float, out: Floats
) -> None:
    for i in range(len(out)):
        for attribute in range(groups.shape[1]):
            out[i] += weight * terms[listed[i], groups[listing[i], attribute]]


@kernel
def _add_columns(terms: Floats, groups: Ints, weight: float, out: Floats) -> None:
    # Each group's column is gathered once, for all the rows that have it.
    column = np.empty(out.shape[1], np.float32)
    for attribute in range(groups.shape[1]):
        gathered = -1
        for row in np.argsort(groups[:, attribute].copy(), kind="mergesort"):
            if groups[row, attribute] != gathered:
                gathered = groups[row, attribute]
                for v in range(len(column)):
                    column[v] = weight * terms[v, gathered]
            own = out[row]
            for v in range(len(column)):
                own[v] += column[v]
