"""Terms that depend on the listed node only through its groups."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import kernel
from evenlink.model.component import Component, Restriction
from evenlink.model.query import Pairs, Query
from evenlink.model.score_table import ScoreTable, widest_spread


@dataclass(frozen=True, eq=False)
class GroupTerms(Component):
    """Adds, for each of the listed node's groups, an amount that the listing node gives it."""

    part = "prior"

    def amounts(self, query: Query) -> Floats | None:
        """Shape (the query's nodes, groups of the listed side), or None if it does not apply."""
        raise NotImplementedError

    def listed_groups(self, query: Query) -> Ints:
        """Shape (listed nodes, attributes). By default they are the present ones."""
        return query.theirs["groups"]

    def add_pair_scores(self, query: Query, pairs: Pairs, out: Floats) -> None:
        if (amounts := self._cached_amounts(query)) is not None:
            _add_to_pairs(amounts, self.listed_groups(query), pairs.starts, pairs.listed, out)

    def add_all_scores(self, query: Query, table: ScoreTable) -> None:
        if (amounts := self._cached_amounts(query)) is not None:
            groups = self.listed_groups(query)
            spread = widest_spread(amounts) * groups.shape[1]
            table.add_later(partial(_add_to_table, amounts, groups), spread)

    def _cached_amounts(self, query: Query) -> Floats | None:
        if self not in query.cache:
            amounts = self.amounts(query)
            query.cache[self] = None if amounts is None else np.ascontiguousarray(amounts, "f4")
        return query.cache[self]  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class Parity(GroupTerms, kind="parity"):
    """Under the parity prior, a shift for each pair of groups."""

    shifts: Floats
    """The first side's groups by the last's. The extra last row and column stand for the one
    group of a side that lacks the attribute."""

    def amounts(self, query: Query) -> Floats | None:
        if query.scoring.prior != "parity":
            return None
        shifts = self.shifts.T if query.side else self.shifts
        return np.asarray(shifts[query.mine["groups"][query.nodes]].sum(axis=1) + shifts[-1])

    def listed_groups(self, query: Query) -> Ints:
        extra = self.shifts.shape[0 if query.side else 1] - 1
        return np.pad(query.theirs["groups"], ((0, 0), (0, 1)), constant_values=extra)

    def restricted(self, kept: Restriction) -> Self:
        rows = np.append(kept.groups[0], -1)
        columns = np.append(kept.groups[-1], -1)
        return replace(self, shifts=self.shifts[np.ix_(rows, columns)])


@kernel
def _add_to_pairs(amounts: Floats, groups: Ints, starts: Ints, listed: Ints, out: Floats) -> None:
    for row in range(len(amounts)):
        for i in range(starts[row], starts[row + 1]):
            for attribute in range(groups.shape[1]):
                out[i] += amounts[row, groups[listed[i], attribute]]


@kernel
def _add_to_table(amounts: Floats, groups: Ints, out: Floats) -> None:
    for row in range(len(amounts)):
        own = amounts[row]
        for attribute in range(groups.shape[1]):
            for v in range(out.shape[1]):
                out[row, v] += own[np.uint32(groups[v, attribute])]
