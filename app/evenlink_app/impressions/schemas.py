"""What the routes for impressions take and give."""

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field

from evenlink.graph.ids import NodeId
from evenlink.options import Options
from evenlink.readers import Reading
from evenlink.readers.times import parse_times
from evenlink_app.schemas import Moment, OnSide, example

MAX_ROWS = 100_000


class Impression(Options):
    request: NodeId
    """Tells one list from every other."""
    node: NodeId
    """Who was shown the list."""
    target: NodeId
    rank: int = Field(ge=1, lt=2**31)
    time: float | str | None = None
    """Unix seconds or milliseconds, or ISO 8601. By default now."""


class ImpressionBatch(OnSide):
    model_config = example(
        rows=[{"request": "r1", "node": "ana", "target": "eli", "rank": 1, "time": 1798795800}]
    )
    rows: list[Impression] = Field(max_length=MAX_ROWS, fail_fast=True)

    def table(self) -> pa.Table:
        """As `evenlink.readers.read_impressions` gives a file."""
        columns = {
            name: pa.array([getattr(row, name) for row in self.rows], pa.string())
            for name in ("request", "node", "target")
        }
        timed = [number for number, row in enumerate(self.rows) if row.time is not None]
        times = np.full(len(self.rows), np.nan)
        if timed:
            cells = pa.array([str(self.rows[number].time) for number in timed])
            times[timed] = parse_times(cells, None, lambda cell: f"`rows.{timed[cell]}.time`")
        ranks = pa.array([row.rank for row in self.rows], pa.int32())
        return pa.table(columns | {"rank": ranks, "time": pa.array(times, from_pandas=True)})


class ImpressionTally(BaseModel):
    model_config = example(stored=9, duplicates=1, erased=0, reading=None)
    stored: int
    duplicates: int
    """Rows whose request and rank had come before."""
    erased: int
    """Rows that were dropped, since they name an erased node."""
    reading: Reading | None = None
    """How a file was read."""


class StoredImpressions(BaseModel):
    model_config = example(
        rows=24_000, first="2027-01-03T00:00:04Z", last="2027-01-04T09:29:58Z", keep_seconds=7776000
    )
    rows: int
    """With those that erasures have since removed."""
    first: Moment | None
    last: Moment | None
    keep_seconds: float
    """How long after their arrival new ones are deleted. The monitor sets it."""
