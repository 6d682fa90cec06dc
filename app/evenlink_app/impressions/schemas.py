"""What the routes for impressions take and give."""

from typing import Annotated

import pyarrow as pa
from pydantic import AfterValidator, BaseModel, Field

from evenlink.graph.ids import NodeId
from evenlink.limits import latest_time
from evenlink.options import Options
from evenlink.readers import Reading
from evenlink.readers.times import IN_THE_FUTURE, Time
from evenlink_app.impressions.files import ANONYMOUS, NOTHING
from evenlink_app.schemas import NAME, Moment, OnSide, example

MAX_ROWS = 100_000


def _not_ahead(time: float) -> float:
    if time > latest_time():
        raise ValueError(f"the time {IN_THE_FUTURE}")
    return time


class Impression(Options):
    request: NodeId
    """Tells one list from every other."""
    node: NodeId | None
    """Who was shown the list. It is null for a guest."""
    target: NodeId | None
    """What was shown. A list with no entry is one row, where this is null and `rank` is 1."""
    rank: int = Field(ge=1, lt=2**31)
    time: Annotated[Time, AfterValidator(_not_ahead)] | None = None
    """Unix seconds or milliseconds, or ISO 8601. By default now."""


class ImpressionBatch(OnSide):
    model_config = example(
        rows=[{"request": "r1", "node": "ana", "target": "eli", "rank": 1, "time": 1798795800}]
    )
    rows: list[Impression] = Field(max_length=MAX_ROWS, fail_fast=True)
    surface: str | None = Field(None, pattern=NAME)
    """Where the lists were shown. They are judged apart, and are due by its filter."""

    def table(self) -> pa.Table:
        """As `evenlink.readers.read_impressions` gives a file."""
        types = dict.fromkeys(("request", "node", "target"), pa.string())
        schema = pa.schema(types | {"rank": pa.int32(), "time": pa.float64()})
        rows = pa.Table.from_pylist(list(map(vars, self.rows)), schema)
        rows = rows.set_column(2, "target", rows["target"].fill_null(NOTHING))
        return rows.set_column(1, "node", rows["node"].fill_null(ANONYMOUS))


class KnownIds(BaseModel):
    """How many of a file's distinct ids have an edge or properties in the graph."""

    nodes: int
    of_nodes: int
    targets: int
    of_targets: int


class ImpressionTally(BaseModel):
    model_config = example(stored=9, duplicates=1, erased=0, reading=None, known=None, upload=None)
    stored: int
    duplicates: int
    """Rows that had come before, with the same request, rank, node and target."""
    erased: int
    """Rows that were dropped, since they name an erased node."""
    reading: Reading | None = None
    """How a file was read."""
    known: KnownIds | None = None
    upload: str | None = None
    """The id by which a file that was stored can be taken back, for a day."""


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
