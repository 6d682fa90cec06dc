"""How many more labels would decide the measures that few labels leave open."""

import math

from evenlink.audit.lists.evidence import Evidence
from evenlink.audit.measures import measure_named
from evenlink.audit.measures.among_everyone import AmongEveryone
from evenlink.audit.results import Fairness
from evenlink.labels.withheld import LEAST_KNOWN
from evenlink.metrics import LARGE_GROUP

_LEAST_REACH = 0.02
"""A value nearer its limit than this is planned for as if it lay this far away."""


def labels_wanted(evidence: Evidence, fairness: Fairness) -> int | None:
    """If the values stay as they are. None where labels are not what is lacking.

    It is never more than it takes for a verdict to need no withheld labels.
    """
    confirming = fairness.withheld or Fairness()
    undecided = [
        name
        for name, verdict in fairness.verdicts.items()
        if verdict == "insufficient_data" and confirming.verdicts.get(name) != "no_disparity_found"
    ]
    if not undecided:
        return None
    population = evidence.population
    nodes = int(population.owners.sum()), int(population.listable.sum())
    ends = list(zip(evidence.certain_shares, nodes, strict=True))
    most = max(math.ceil((LEAST_KNOWN - share) * count) for share, count in ends)
    labelled = min(share * count for share, count in ends if share < LEAST_KNOWN)
    counts = (_for_measure(evidence, confirming, name, labelled) for name in undecided)
    return max(min(count or most, most) for count in counts)


def _for_measure(
    evidence: Evidence, confirming: Fairness, name: str, labelled: float
) -> int | None:
    if not (found := confirming.among_large(name)):
        return None
    kind = measure_named(name)
    limit = confirming.limits[name]
    reach = max(abs(kind.better.badness(found.value) - kind.better.badness(limit)), _LEAST_REACH)
    measure = kind(evidence)
    if isinstance(measure, AmongEveryone) and evidence.uncertain_ends[1]:
        return measure.labels_to_narrow(LARGE_GROUP, reach)
    # Owners count alike, so an interval narrows with the root of their number.
    growth = (max(found.high - found.value, found.value - found.low) / reach) ** 2
    return max(math.ceil(labelled * (growth - 1)), 0)
