"""Note which of a monitor's windows have gained impressions since their audit began."""

import time

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from evenlink.arrays import Floats
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.monitoring import WindowRecord


def outdate_windows(
    session: Session, graph: GraphRecord, times: Floats, keep_seconds: float
) -> None:
    """Marks each window that holds one of these times. The graph's row must be locked.

    A window whose impressions may have expired keeps its verdict, which rests on more of them
    than a new one would.
    """
    if not len(times):
        return
    is_whole = (WindowRecord.since > time.time() - keep_seconds) | (WindowRecord.lists == 0)
    overlaps = WindowRecord.since <= float(times.max()), WindowRecord.until > float(times.min())
    query = select(WindowRecord).filter_by(graph_id=graph.id, outdated=False)
    if windows := session.scalars(query.where(is_whole, *overlaps)).all():
        ascending = np.sort(times)
        for window in windows:
            start, stop = ascending.searchsorted([window.since, window.until])
            window.outdated = bool(start < stop)
