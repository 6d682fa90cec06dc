"""Sums by group."""

import numpy as np
from scipy import sparse

from evenlink.arrays import Array, Floats, Ints, sums_by
from evenlink.graph.attributes import Attribute

LARGE_GROUP = 30
"""The least nodes of a group that a target or a verdict covers."""


def group_sums(attribute: Attribute, values: Array) -> Floats:
    """Sum `values`, shape (nodes,), by group. Gives shape (groups + 1,)."""
    return sums_by(attribute.group_of, values, attribute.count)


def membership(codes: Ints, count: int, weights: Floats | None = None) -> sparse.csr_array:
    """Shape (count, codes). Multiply a table by it to sum the table's rows by code."""
    entries = np.ones(len(codes)) if weights is None else weights
    return sparse.csr_array((entries, (codes, np.arange(len(codes)))), shape=(count, len(codes)))
