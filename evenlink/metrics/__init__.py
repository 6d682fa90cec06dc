"""Point values of the measures of lists, on plain arrays.

Training fits its targets with these functions, and audits put intervals around them.

Throughout, `lists` has the shape (lists, k) and holds node indices, best first, with -1 in empty
places. A node's group is a code, as in `Attribute.codes`, with -1 for a node without a value. An
array over groups has one entry for each label, and a last one for the nodes without a value.
"""

from evenlink.metrics.accuracy import ndcg, recall
from evenlink.metrics.exposure import (
    Shares,
    due_shares,
    exposure,
    exposure_ratio,
    impact_ratio,
    possible_pairs,
)
from evenlink.metrics.groups import LARGE_GROUP, group_sums, membership
from evenlink.metrics.list_gap import list_distances, list_gaps
from evenlink.metrics.places import place_table, place_weights
from evenlink.metrics.segregation import graph_segregation, segregation

__all__ = [
    "LARGE_GROUP",
    "Shares",
    "due_shares",
    "exposure",
    "exposure_ratio",
    "graph_segregation",
    "group_sums",
    "impact_ratio",
    "list_distances",
    "list_gaps",
    "membership",
    "ndcg",
    "place_table",
    "place_weights",
    "possible_pairs",
    "recall",
    "segregation",
]
