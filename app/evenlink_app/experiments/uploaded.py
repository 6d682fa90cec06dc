"""The outcomes that came in an upload, and so are in the graph alone."""

import numpy as np
import pyarrow as pa
from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from evenlink.graph.live import LiveGraph
from evenlink_app.experiments.files import NO_REQUEST, OUTCOMES
from evenlink_app.tables.events import EventRecord
from evenlink_app.tables.experiments import ExperimentRecord


def has_uploads(session: Session, experiment: ExperimentRecord) -> bool:
    """Whether the graph's edges were replaced since it began."""
    uploads = exists().where(
        EventRecord.graph_id == experiment.graph_id,
        EventRecord.action == "uploaded_edges",
        EventRecord.at > experiment.created_at,
    )
    return bool(session.scalar(select(uploads)))


def with_uploaded(sent: pa.Table, graph: LiveGraph, experiment: ExperimentRecord) -> pa.Table:
    """The `sent` events, and the graph's events since the start for all other pairs.

    A pair that was sent is left at that, since an upload may give the same event another time.
    """
    people = graph.sides[experiment.side]
    # A unipartite graph does not keep which of two nodes acted.
    if graph.kind == "unipartite" or not people.base.has("time") or people.base.counts_events:
        return sent
    rows = people.edges.rows(np.arange(people.count), every_event=True)
    entries, columns = rows.event_rows()
    # A time in whole seconds may be any moment of that second.
    times = columns["time"] + (columns["time"] % 1 == 0)
    (recent,) = np.nonzero(times >= experiment.created_at)
    pairs = np.arange(len(rows.indices))[entries][recent]
    weights = columns["weight"][recent] if "weight" in columns else np.ones(len(recent))
    listed = graph.sides[graph.other_side(experiment.side)]
    own = {
        "id": np.arange(len(recent)),
        "request": np.full(len(recent), NO_REQUEST),
        "node": people.ids().array.take(np.searchsorted(rows.indptr, pairs, "right") - 1),
        "target": listed.ids().array.take(rows.indices[pairs]),
        "time": times[recent],
        "weight": np.nan_to_num(weights, nan=1),
    }
    pair = ["node", "target"]
    unsent = pa.table(own).cast(OUTCOMES).join(sent.select(pair), pair, join_type="left anti")
    return pa.concat_tables([sent, unsent])
