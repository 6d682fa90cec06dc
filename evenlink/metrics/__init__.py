"""The measures: what each is called and asks for, and its value from sums over lists.

Training fits its targets with these, and audits put intervals around them.

Throughout, `lists` has the shape (lists, k) and holds node indices, best first, with -1 in empty
places. A node's group is a code, as in `Attribute.codes`, with -1 for a node without a value. An
array over groups has one entry for each label, and a last one for the nodes without a value.
"""

from evenlink.metrics.definition import Better, Definition, Needs
from evenlink.metrics.exposure import (
    ExposureRatio,
    Shares,
    due_by_size,
    due_shares,
    exposure_ratio,
    require_groups,
)
from evenlink.metrics.fullness import FullnessRatio, fullness_ratio
from evenlink.metrics.held_out import Auc, Ndcg, QualityRatio, RelativeDp, ndcg, recall
from evenlink.metrics.impact import ImpactRatio, impact_ratio, possible_pairs
from evenlink.metrics.list_gap import ListGap, list_gaps
from evenlink.metrics.segregation import Segregation, graph_segregation, segregation, segregation_of
from evenlink.metrics.sums import (
    LARGE_GROUP,
    LEAST_SHOWN,
    Membership,
    group_sums,
    place_table,
    place_weights,
)

__all__ = [
    "LARGE_GROUP",
    "LEAST_SHOWN",
    "Auc",
    "Better",
    "Definition",
    "ExposureRatio",
    "FullnessRatio",
    "ImpactRatio",
    "ListGap",
    "Membership",
    "Ndcg",
    "Needs",
    "QualityRatio",
    "RelativeDp",
    "Segregation",
    "Shares",
    "due_by_size",
    "due_shares",
    "exposure_ratio",
    "fullness_ratio",
    "graph_segregation",
    "group_sums",
    "impact_ratio",
    "list_gaps",
    "ndcg",
    "place_table",
    "place_weights",
    "possible_pairs",
    "recall",
    "require_groups",
    "segregation",
    "segregation_of",
]
