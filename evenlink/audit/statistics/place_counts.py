"""How far the places that each group gets could be off, if lists or labels are a sample."""

import numpy as np
from scipy import sparse

from evenlink.arrays import Array, Floats, Ints, sums_by
from evenlink.audit.statistics.intervals import dispersions
from evenlink.metrics.sums import LARGE_GROUP, quotient, summing_matrix

_MOST_LEVERAGE = 0.9
"""Keeps the factor finite where one owner has nearly all of the traffic."""


def leverage_factors(sizes: Floats, totals: Floats | float) -> Floats:
    """What to multiply each owner's squared residual by, given its size and that of all.

    An owner with much of the traffic pulls the estimate towards itself, and so hides its own
    residual. This undoes that, as a jackknife would.
    """
    leverages = np.minimum(quotient(sizes, totals), _MOST_LEVERAGE)
    return np.asarray(1 / (1 - leverages) ** 2)


def owner_dispersions(
    shown: sparse.csr_array, sizes: Floats, lists: Array, rows: Ints, count: int, unjudged: Floats
) -> Floats:
    """The dispersion of each listed group's places when owners are resampled.

    `shown` has shape (owners, listed groups), and the other arrays one entry for each owner: the
    base of its rates, the lists that it stands for, which of `count` sets of owners it is in, and
    the share of owners like it that were not judged. Gives shape (count, listed groups).
    """
    if not unjudged.any():
        return np.zeros((count, shown.shape[1]))
    gather = summing_matrix(rows, count)
    totals = (gather @ shown).toarray()
    bases = sums_by(rows, sizes, count)
    rates = quotient(totals, bases[:, None])
    factors = unjudged * leverage_factors(sizes, bases[rows])
    squares = (summing_matrix(rows, count, factors) @ shown.power(2)).toarray()
    products = (summing_matrix(rows, count, factors * sizes) @ shown).toarray()
    base_squares = sums_by(rows, factors * sizes**2, count)[:, None]
    variances = np.maximum(squares - 2 * rates * products + rates**2 * base_squares, 0)

    # Groups compete for places. Scaled so, their totals can be treated as independent counts.
    all_places = totals.sum(axis=1, keepdims=True)
    variances = quotient(variances, 1 - quotient(totals, all_places))
    found = dispersions(variances, totals, axis=1)

    # A group that few owners were shown has no spread to go by. One owner more could have added a
    # node of it to each of their lists.
    unseen = quotient(sums_by(rows, factors * shown.sum(axis=1) * lists, count), all_places[:, 0])
    few = (gather @ shown.astype(bool).astype(float)).toarray() < LARGE_GROUP
    found = np.where(few, np.maximum(found, unseen[:, None]), found)
    return found * (sums_by(rows, unjudged, count) > 0)[:, None]
