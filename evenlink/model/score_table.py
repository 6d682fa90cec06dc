"""The log-odds of a few lists with all listed nodes, in full or roughly."""

import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import simd
from evenlink.compute.coarse import CoarseVectors, block_scores, factors_of, product
from evenlink.compute.kernels import kernel
from evenlink.model.query import Query
from evenlink.sharing import shared

_NODES_PER_PLACE = 100
_MOST_LEFT_OUT = 2.0
"""On generated shops, each unit of slack lets about e² times as many nodes through, and one of
those costs about as much as adding a term to a hundred. So the more nodes, the more is left out."""
_MOST_KEPT_GROUPS = 4
"""For so few groups of owners, each has its own kept sum of the listed nodes' terms."""
_BLOCKS_PER_TILE = 32
"""So many blocks of coarse vectors stay in the nearest cache while all the lists read them."""


class PairTerm(NamedTuple):
    """A term that is added to a table only when it must be."""

    add_to: Callable[[Floats], None]
    spread: float = np.inf
    """The most by which it moves one node past another, in any of the lists."""


class RoughTable:
    """Scores that tell which few nodes could enter each list."""

    def __init__(self, scores: Floats, errors: Floats | None = None, places: int = 1) -> None:
        """`errors` bounds each list's, and `places` is about how long the lists are."""
        self.scores = scores
        """Shape (lists, rows), in float32. It may be written to."""
        self._errors = np.zeros(len(scores), np.float32) if errors is None else errors
        self._left_out: list[PairTerm] = []
        self._spread = 0.0
        nodes = max(scores.shape[1] / (_NODES_PER_PLACE * places), 1)
        self._most_spread = min(math.log(nodes) / 2, _MOST_LEFT_OUT)

    @property
    def slack(self) -> Floats:
        """For each list, how far a node may lie below another here and still be the better."""
        return 2 * self._errors + float(self._spread)

    def add(self, term: PairTerm) -> None:
        """A mild term is left out, and only widens the slack."""
        if self._spread + term.spread <= self._most_spread:
            self._left_out.append(term)
            self._spread += term.spread
        else:
            term.add_to(self.scores)

    def sharpen(self) -> bool:
        """Add the terms that were left out. Gives whether there were any."""
        terms, self._left_out, self._spread = self._left_out, [], 0.0
        for term in terms:
            term.add_to(self.scores)
        return bool(terms)


class _NodeTerm(NamedTuple):
    terms: Floats
    """Shape (nodes,), or (nodes, groups of owners)."""
    weight: float
    name: Hashable | None


@dataclass(eq=False)
class TrainedVectors:
    """One side's vectors in a model, and what every scan of them would otherwise work out again."""

    vectors: Floats
    _kept_sum: tuple[list[Hashable], Floats | None] = field(default_factory=lambda: ([], None))

    @cached_property
    def coarse(self) -> CoarseVectors:
        """Those that fill whole blocks."""
        rows = np.arange(len(self.vectors) // simd.LANES * simd.LANES, dtype=np.int32)
        return shared(CoarseVectors.of(self.vectors, rows))

    def summed(self, terms: list[_NodeTerm], groups: int) -> Floats:
        """The sum of named terms, shape (groups, nodes). It is kept, and may not be changed."""
        names: list[Hashable] = [each[1:] for each in terms]
        kept_names, kept = self._kept_sum
        if kept is None or kept_names != names:
            kept = _added(terms, np.zeros((groups, len(self.vectors)), np.float32))
            self._kept_sum = names, kept
        return kept


class ScoreTable:
    """The terms of the log-odds of a query's nodes with all listed nodes, until they are summed.

    One that depends on one node alone then costs no pass over the whole table. It can be summed
    once, by `total` or by `rough`.
    """

    def __init__(self, query: Query) -> None:
        self._nodes = query.nodes
        self._own_terms: list[_NodeTerm] = []
        self._shape = len(query.nodes), query.listed_count
        self._node_terms: list[_NodeTerm] = []
        self._pair_terms: list[PairTerm] = []
        self._product: tuple[Floats, Floats, TrainedVectors] | None = None
        self._by_group: tuple[_NodeTerm, Ints, PairTerm] | None = None
        self._by_pair: Floats | None = None

    @cached_property
    def by_listing(self) -> Floats:
        """More terms of the query's nodes alone. It may be added to in place."""
        return np.zeros(len(self._nodes), np.float32)

    @property
    def by_listed(self) -> Floats:
        """The terms of the listed nodes alone. It may be added to in place."""
        self.by_listed = summed = _added(self._node_terms, np.zeros(self._shape[1], np.float32))
        return summed

    @by_listed.setter
    def by_listed(self, terms: Floats) -> None:
        self._node_terms = [_NodeTerm(terms, 1.0, None)]

    @property
    def by_pair(self) -> Floats:
        """Shape (nodes, listed nodes). It may be added to in place."""
        if self._by_pair is None:
            self._by_pair = np.zeros(self._shape, np.float32)
        return self._by_pair

    def add(self, by_pair: Floats) -> None:
        """Add a whole table, which the caller gives up."""
        if self._by_pair is None:
            self._by_pair = np.ascontiguousarray(by_pair, np.float32)
        else:
            self._by_pair += by_pair

    def add_by_listing(self, terms: Floats, weight: float) -> None:
        """Add a multiple of a term for each row of the listing side."""
        self._own_terms.append(_NodeTerm(terms, weight, None))

    def add_by_listed(self, terms: Floats, weight: float, name: Hashable | None = None) -> None:
        """Add a multiple of a term for each listed node.

        A `name` promises that under it the model's own nodes always have these same terms.
        """
        if weight:
            self._node_terms.append(_NodeTerm(terms, weight, name))

    def add_later(self, add_to: Callable[[Floats], None], spread: float = np.inf) -> None:
        """Add a `PairTerm`."""
        self._pair_terms.append(PairTerm(add_to, spread))

    def add_by_group(
        self, terms: Floats, weight: float, name: Hashable, groups: Ints, whole: PairTerm
    ) -> None:
        """As `add_by_listed`, with a column of terms for each of the owners' `groups`.

        Those have shape (nodes, attributes). `whole` is the same thing as a term of pairs.
        """
        are_few = groups.shape[1] == 1 and terms.shape[1] <= _MOST_KEPT_GROUPS
        if are_few and self._product and not self._by_group:
            self._by_group = _NodeTerm(terms, weight, name), groups.reshape(-1), whole
        else:
            self._pair_terms.append(whole)

    def add_products(self, mine: Floats, theirs: Floats, trained: TrainedVectors | None) -> None:
        """Add those of two sets of padded rows. The first of `theirs` may be `trained`."""
        if trained and not self._product:
            self._product = mine, theirs, trained
        else:
            self.add(mine @ theirs.T)

    def rough(self, places: int) -> RoughTable:
        """What finds lists of about so many places. It lacks the owners' own terms."""
        if self._product:
            mine, theirs, trained = self._product
            scores = np.empty(self._shape, np.float32)
            errors = _fill(mine, theirs, *trained.coarse, *self._summed(trained), scores)
            if self._by_pair is not None:
                scores += self._by_pair
        else:
            scores, errors = self._with_listed(), None
        table = RoughTable(scores, errors, places)
        for term in self._pair_terms:
            table.add(term)
        return table

    def total(self) -> Floats:
        """The sum of all terms, shape (nodes, listed nodes)."""
        if self._product:
            self.add(self._product[0] @ self._product[1].T)
        scores = self._with_listed()
        for term in [*self._pair_terms, *(self._by_group[2:] if self._by_group else ())]:
            term.add_to(scores)
        own = sum(weight * terms[self._nodes] for terms, weight, _ in self._own_terms)
        scores += (self.by_listing + own)[:, None]
        return scores

    def _with_listed(self) -> Floats:
        scores = self.by_pair
        scores += self.by_listed
        return scores

    def _summed(self, trained: TrainedVectors) -> tuple[Floats, Ints]:
        """The listed nodes' terms for some groups of owners, and each owner's row of those.

        It takes no pass over the nodes if all are trained and no term is live.
        """
        named = [each for each in self._node_terms if each.name]
        live = [each for each in self._node_terms if not each.name]
        if self._by_group:
            term, groups, _ = self._by_group
            named.append(term)
            sums = trained.summed(named, term.terms.shape[1])
        else:
            groups = np.zeros(self._shape[0], np.int32)
            sums = trained.summed(named, 1)
        if not (newcomers := self._shape[1] - sums.shape[1]) and not live:
            return sums, groups
        more = _added(named, np.zeros((len(sums), newcomers), np.float32), sums.shape[1])
        if len(groups) == 1:
            own = slice(groups[0], groups[0] + 1)
            sums, more, groups = sums[own], more[own], np.zeros_like(groups)
        return _added(live, np.concatenate((sums, more), axis=1)), groups


def _added(terms: list[_NodeTerm], out: Floats, start: int = 0) -> Floats:
    for own, weight, _ in terms:
        own = own[start : start + out.shape[-1]].T
        out += own if weight == 1 else weight * own
    return out


@kernel
def widest_spread(amounts: Floats) -> float:
    """The greatest difference between two amounts of one row, or between one and 0."""
    widest = 0.0
    for row in amounts:
        low = high = 0.0
        for amount in row:
            low = min(low, amount)
            high = max(high, amount)
        widest = max(widest, high - low)
    return widest


@kernel
def _fill(
    mine: Floats,
    theirs: Floats,
    codes: Ints,
    unit: float,
    error: float,
    terms: Floats,
    groups: Ints,
    out: Floats,
) -> Floats:
    """Write the products plus each group's `terms`, and give how far off each row may be."""
    factors = factors_of(mine, unit)
    for first in range(0, len(codes), _BLOCKS_PER_TILE):
        for row in range(len(out)):
            for block in range(first, min(first + _BLOCKS_PER_TILE, len(codes))):
                scores = block_scores(factors, row, codes, block, terms, groups[row])
                simd.store(out, row, block * simd.LANES, scores)
    errors = np.empty(len(out), np.float32)
    for row in range(len(out)):
        for node in range(len(codes) * simd.LANES, out.shape[1]):
            out[row, node] = product(mine, row, theirs, node) + terms[groups[row], node]
        errors[row] = error * np.sqrt(product(mine, row, mine, row))
    return errors
