"""From the verdicts on several surfaces to one."""

from collections.abc import Mapping

from evenlink.audit.results import SurfaceVerdict
from evenlink.audit.verdicts.assessment import worst_first
from evenlink.metrics import LARGE_GROUP

_FEW_LISTS = 1000
"""It was not tuned. With more lists than this, an open verdict may well mean a value near its
limit, which must not be passed over."""


def confidence_for_each(confidence: float, surfaces: int) -> float:
    """Bonferroni's correction: all surfaces together raise as few false alarms as one would."""
    return confidence if surfaces == 1 else 1 - (1 - confidence) / surfaces


def deciding_first(surfaces: Mapping[str, SurfaceVerdict]) -> dict[str, SurfaceVerdict]:
    """The worst first, whose verdict is that of all, and last those that have `too_few` lists.

    The surface that most people saw always counts, so a small one alone cannot earn a pass.
    """
    largest = max(surfaces.values(), key=lambda each: (each.owners, each.lists))
    for each in surfaces.values():
        is_small = each.lists < _FEW_LISTS or each.owners < LARGE_GROUP
        each.too_few = is_small and each.verdict == "insufficient_data" and each is not largest

    def order(name: str) -> tuple[bool, int, int]:
        return surfaces[name].too_few, worst_first(surfaces[name].verdict), -surfaces[name].lists

    return {name: surfaces[name] for name in sorted(surfaces, key=order)}
