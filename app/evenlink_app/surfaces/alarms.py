"""Raise an alert when a surface cannot meet a target, and another once it does again."""

from collections.abc import Mapping

from sqlalchemy.orm import Session

from evenlink.model.targets import TargetName
from evenlink.serving.live_prices.pricing import Reached
from evenlink_app.records.alerts import raise_alert
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.surfaces import SurfaceRecord

_LEAST_LISTS = 2000
"""Prices may need this many to catch up with a surface's traffic."""
_TOLERANCE = 0.05
"""A target that is missed by less is within the swing of chance, and raises no alert."""
_BY = "surface"


def sound_alarms(
    session: Session,
    graph: GraphRecord,
    surface: SurfaceRecord,
    targets: Mapping[str, Mapping[TargetName, Reached]],
) -> None:
    """The graph's row must be locked. An alarm also ends if its target is dropped."""
    unmet = []
    for attribute, outcomes in targets.items():
        for measure, outcome in outcomes.items():
            target = {"attribute": attribute, "measure": measure}
            is_settled = outcome.lists >= _LEAST_LISTS
            # A list gap that chance may explain is neither met nor missed, however many lists came.
            is_missed = outcome.met is False or (outcome.met is None and not is_settled)
            if target in surface.unmet and is_missed:
                unmet.append(target)
            elif is_settled and is_missed and outcome.shortfall(measure) > _TOLERANCE:
                unmet.append(target)
                details = target | outcome.model_dump(include={"asked", "reached"})
                raise_alert(session, graph, _BY, "target_unmet", surface=surface.name, **details)
    for target in surface.unmet:
        if target not in unmet:
            raise_alert(session, graph, _BY, "target_met", surface=surface.name, **target)
    surface.unmet = unmet
