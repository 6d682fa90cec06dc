"""Amounts that are added to log-odds before a list is selected. They change no score shown."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import kernel
from evenlink.model.score_table import PairTerm, RoughTable, widest_spread
from evenlink.serving.source import Source

WIDEST_INDEXED = 2.0
"""The most log-odds by which adjustments may move one node past another without a scan."""


class Adjustment(NamedTuple):
    """In the i-th list, the pool's node v gets `amounts[i, classes[v]]`."""

    classes: Ints
    """Shape (nodes,), in int32. A node of the class -1 gets the last amount."""
    amounts: Floats
    """Shape (lists, classes), in float32. A single row holds for every list."""


Adjuster = Callable[[Source], Iterable[Adjustment]]
"""Gives the adjustments of a source's lists. `ListRequest.adjusters` holds any number."""


def adjust_table(adjustments: Sequence[Adjustment], node_of: Ints, table: RoughTable) -> None:
    """Add to a table whose rows are those of `node_of`."""
    for classes, amounts in adjustments:
        table.add(
            PairTerm(partial(_add_to_table, classes, amounts, node_of), widest_spread(amounts))
        )


def adjusted(
    adjustments: Sequence[Adjustment], starts: Ints, nodes: Ints, logits: Floats
) -> Floats:
    """The log-odds with the adjustments, where the i-th list has `starts[i] : starts[i + 1]`."""
    if adjustments:
        logits = logits.astype(np.float64)
    for classes, amounts in adjustments:
        _add_to_pairs(classes, amounts, starts, nodes, logits)
    return logits


def spread_of(adjustments: Sequence[Adjustment]) -> float:
    """The most log-odds by which they move one node past another."""
    return sum(widest_spread(each.amounts) for each in adjustments)


def is_indexable(adjustments: Sequence[Adjustment]) -> bool:
    """Whether they are mild enough for an index, which looks where unadjusted scores are high."""
    return sum(float(np.ptp(each.amounts)) for each in adjustments) <= WIDEST_INDEXED


@kernel
def _add_to_table(classes: Ints, amounts: Floats, node_of: Ints, table: Floats) -> None:
    last = amounts.shape[1] - 1
    of_column = np.full(table.shape[1], last + 1, np.uint32)
    for column in range(len(of_column)):
        if 0 <= node_of[column] < len(classes):
            of_column[column] = min(np.uint32(classes[node_of[column]]), last)
    # A spare amount of 0, for columns without a node, keeps branches out of the inner loop.
    own = np.zeros(last + 2, np.float32)
    for row in range(len(table)):
        own[:-1] = amounts[min(row, len(amounts) - 1)]
        scores = table[row]
        for column in range(len(scores)):
            scores[column] += own[of_column[column]]


@kernel
def _add_to_pairs(classes: Ints, amounts: Floats, starts: Ints, nodes: Ints, out: Floats) -> None:
    for row in range(len(starts) - 1):
        own = amounts[min(row, len(amounts) - 1)]
        for i in range(starts[row], starts[row + 1]):
            if 0 <= nodes[i] < len(classes):
                out[i] += own[min(np.uint32(classes[nodes[i]]), len(own) - 1)]
