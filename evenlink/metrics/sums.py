"""The sums by group that measures are taken from. Those of different lists can be added up."""

import numpy as np
from scipy import sparse

from evenlink.arrays import Array, Floats, Ints, sums_by
from evenlink.graph.attributes import Attribute

LARGE_GROUP = 30
"""The least nodes of a group that a target or a verdict covers: the textbook size of a sample."""
LEAST_SHOWN = 5
"""The least nodes behind a figure that is shown, so that none describes one person."""

Membership = Attribute | Floats
"""Each node's weight in each group, shape (nodes, groups + 1), with rows that add up to 1. An
`Attribute` is the plain case, in which a node has all of its weight in the group of its label."""


def place_weights(k: int) -> Floats:
    """The weight of each of the first `k` places: 1 / log2(rank + 1), with ranks from 1."""
    return np.asarray(1 / np.log2(np.arange(k) + 2.0))


def group_sums(groups: Membership, values: Array) -> Floats:
    """Sum `values`, shape (nodes,), by group. Gives shape (groups + 1,)."""
    if isinstance(groups, Attribute):
        return sums_by(groups.group_of, values, groups.count)
    return np.asarray(values @ groups)


def place_table(
    owners: Ints, lists: Ints, listing: Membership, listed: Membership, *, by_rank: bool = True
) -> Floats:
    """The places that each listing group gives to each listed group.

    Args:
        owners: Whom each of `lists` is for. Shape (lists,).
        lists: Shape (lists, k).
        listing: The groups of the owners' side.
        listed: The groups of the side that fills the lists.
        by_rank: False makes every place weigh 1.

    Returns:
        Shape (listing groups + 1, listed groups + 1). Its column sums are what each listed group
        was given.

    Example:
        >>> groups = Attribute.of(["a", "b", "b"])
        >>> place_table(np.array([0]), np.array([[1, 2]]), groups, groups).round(2)[0]
        array([0.  , 1.63, 0.  ])
    """
    weights = (lists >= 0) * (place_weights(lists.shape[1]) if by_rank else 1.0)
    if isinstance(listing, Attribute) and isinstance(listed, Attribute):
        shape = listing.count, listed.count
        cells = (listing.group_of[owners] * listed.count)[:, None] + listed.group_of[lists]
        return sums_by(cells.ravel(), weights.ravel(), listing.count * listed.count).reshape(shape)
    by_list = np.einsum("lk,lkg->lg", weights, _weights_of(listed, lists))
    return np.asarray(_weights_of(listing, owners).T @ by_list)


def _weights_of(groups: Membership, nodes: Ints) -> Floats:
    if isinstance(groups, Attribute):
        return np.eye(groups.count)[groups.group_of[nodes]]
    return groups[nodes]


def summing_matrix(codes: Ints, count: int, weights: Floats | None = None) -> sparse.csr_array:
    """Shape (count, len(codes)). Multiply a table by it to sum the table's rows by their codes."""
    entries = np.ones(len(codes)) if weights is None else weights
    return sparse.csr_array((entries, (codes, np.arange(len(codes)))), shape=(count, len(codes)))


def quotient(above: Array, below: Array | float) -> Floats:
    """Elementwise, and 0 where there is nothing to divide by."""
    above, below = np.broadcast_arrays(above, below)
    return np.asarray(np.divide(above, below, out=np.zeros(above.shape), where=below > 0))


def least_over_greatest(totals: Floats, bases: Floats) -> float | None:
    """Of the rates `totals / bases` that have a base. None without two, or if all are 0."""
    rates = totals[bases > 0] / bases[bases > 0]
    if len(rates) < 2 or not rates.any():
        return None
    return float(rates.min() / rates.max())
