"""DP, EO and ARP: how a mean over pairs of nodes differs between pairs of groups.

Nodes are resampled by giving each a random weight (a multiplier bootstrap). A node that stands for
many in a sample moves the means by that much more, so the sampling is in the interval.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from evenlink.arrays import Floats, Ints, Mask
from evenlink.audit.lists.groups import Grouping, ranks_within
from evenlink.audit.measures.held_out.pair_grid import PairGrid
from evenlink.audit.results import Measure
from evenlink.audit.statistics.intervals import TAIL, z_score
from evenlink.graph.attributes import Attribute
from evenlink.graph.graph import Kind
from evenlink.metrics.sums import LEAST_SHOWN, quotient, summing_matrix

_RESAMPLES = 400
"""Ten of them then lie past each end of a 95% interval."""
_UNITS_PER_GROUP = 256
"""Bounds the work of a resample, whatever the size of a group."""


class Means(NamedTuple):
    """By listing group and listed group."""

    values: Floats
    counts: Floats
    compared: Mask
    """Each pair of groups once, without the nodes that have no value."""
    errors: Floats
    """For each resample, how far it moves each compared mean."""

    def shown(self, grouping: Grouping, a: int, b: int) -> float | None:
        """The mean of listing group a and listed group b, unless it describes too few nodes."""
        # A unipartite pair within one group is counted from both ends.
        pairs = self.counts[a, b] / (2 if grouping.graph.kind == "unipartite" and a == b else 1)
        least = min(grouping.listing.sizes[a], grouping.listed.sizes[b], pairs)
        return float(self.values[a, b]) if least >= LEAST_SHOWN else None

    def gap(self) -> Measure | None:
        """The greatest mean less the least. The low end allows for having picked those two."""
        values = self.values[self.compared]
        if len(values) < 2:
            return None
        z = z_score(TAIL / (len(values) * (len(values) - 1)))
        # Any two will do for the low end, and two sure means can say more than the extremes.
        reach = z * self.errors.std(axis=0)
        low = max(
            values[i] - values[j] - z * (self.errors[:, i] - self.errors[:, j]).std()
            for i in (values.argmax(), (values - reach).argmax())
            for j in (values.argmin(), (values + reach).argmin())
        )
        high = np.quantile(np.ptp(values + self.errors, axis=1), 1 - TAIL)
        return Measure.of(float(np.ptp(values)), low, high)

    def relative_gap(self) -> Measure | None:
        """The gap over the mean of all pairs."""
        gap = self.gap()
        mean = float(np.average(self.values, weights=self.counts))
        if gap is None or mean <= 0:
            return None
        return Measure.of(gap.value / mean, gap.low / mean, gap.high / mean, np.inf)

    def variance(self) -> Measure | None:
        """Of the compared means."""
        values = self.values[self.compared]
        if len(values) < 2:
            return None
        # Errors cannot add more to a standard deviation than their own.
        low = max(values.std() - np.quantile(self.errors.std(axis=1), 1 - TAIL), 0) ** 2
        high = np.quantile((values + self.errors).var(axis=1), 1 - TAIL)
        return Measure.of(values.var(), low, high)


class _Units(NamedTuple):
    """What is resampled: the nodes of a small group, or batches of those of a large one."""

    members: sparse.csr_array
    codes: Ints
    groups: int

    @classmethod
    def of(cls, groups: Attribute, nodes: Ints, weights: Floats | None = None) -> "_Units":
        codes = groups.group_of[nodes]
        sizes = np.minimum(np.bincount(codes, minlength=groups.count), _UNITS_PER_GROUP)
        unit = (sizes.cumsum() - sizes)[codes] + ranks_within(codes) % _UNITS_PER_GROUP
        members = summing_matrix(unit, int(sizes.sum()), weights)
        return cls(members, np.repeat(np.arange(groups.count), sizes), groups.count)

    def by_group(self, table: Any) -> Floats:
        """Sum the columns, one for each unit, by group."""
        sums = table @ summing_matrix(self.codes, self.groups).T
        return np.asarray(sums.toarray() if sparse.issparse(sums) else sums)


def grid_means(
    grid: PairGrid, table: Floats, grouping: Grouping, rng: np.random.Generator
) -> Means:
    """Over all possible pairs."""
    mine = _Units.of(grouping.listing, *grid.rows)
    theirs = _Units.of(grouping.listed, *grid.columns)
    sums = (mine.members.astype(np.float32) @ table) @ theirs.members.T
    counts = np.outer(mine.members.sum(axis=1), theirs.members.sum(axis=1))
    if grid.one_sided:
        counts[np.diag_indices_from(counts)] -= mine.members.power(2).sum(axis=1)
    return _means(sums, counts, mine, theirs, grouping.graph.kind, rng)


def edge_means(
    us: Ints, vs: Ints, values: Floats, grouping: Grouping, rng: np.random.Generator
) -> Means:
    """Over these pairs of a listing node and a listed one."""
    if grouping.graph.kind == "unipartite":
        us, vs = np.r_[us, vs], np.r_[vs, us]
        values = np.tile(values, 2)
    rows, us = np.unique(us, return_inverse=True)
    columns, vs = np.unique(vs, return_inverse=True)
    mine = _Units.of(grouping.listing, rows)
    theirs = _Units.of(grouping.listed, columns)
    sums, counts = (
        mine.members @ sparse.csr_array((entries, (us, vs))) @ theirs.members.T
        for entries in (values, np.ones(len(values)))
    )
    return _means(sums, counts, mine, theirs, grouping.graph.kind, rng)


def _means(
    sums: Any, counts: Any, mine: _Units, theirs: _Units, kind: Kind, rng: np.random.Generator
) -> Means:
    """From dense or sparse tables of listing units by listed units."""
    values, totals, errors = _resample(theirs.by_group(sums), theirs.by_group(counts), mine, rng)
    across = errors
    if kind != "unipartite":
        across = _resample(mine.by_group(sums.T), mine.by_group(counts.T), theirs, rng)[2]
    compared = totals > 1e-9
    compared[-1] = compared[:, -1] = False
    if kind == "unipartite":
        compared = np.triu(compared)
    errors = errors[:, compared] + across.transpose(0, 2, 1)[:, compared]
    if kind == "directed":
        # A person is sampled for both roles at once, so the two errors may add up.
        errors *= np.sqrt(2)
    return Means(values, totals, compared, errors)


def _resample(
    sums: Floats, counts: Floats, units: _Units, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """The means, their counts, and the errors that are due to one side's units."""
    gather = summing_matrix(units.codes, units.groups)
    totals = gather @ counts
    values = quotient(gather @ sums, totals)
    residuals = quotient(sums - values[units.codes] * counts, totals[units.codes])
    # One or two nodes show no spread of their own, so each mean gets a unit of the usual spread.
    away = quotient(sums, counts) - sums.sum() / counts.sum()
    usual = quotient(np.sqrt(np.average(away**2, weights=counts)), gather @ (counts > 0))
    errors = rng.standard_normal((_RESAMPLES, *values.shape), np.float32)
    errors *= usual
    for group in range(units.groups):
        own = residuals[units.codes == group]
        errors[:, group] += rng.standard_normal((_RESAMPLES, len(own))) @ own
    return values, totals, errors
