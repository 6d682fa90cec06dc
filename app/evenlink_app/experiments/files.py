"""An experiment's logs are Parquet. A file holds lists, their places, or outcomes."""

from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from evenlink_app.impressions.files import ANONYMOUS, IMPRESSIONS, Place
from evenlink_app.records.bundles import Bundle, ProductKind, register_bundles
from evenlink_app.records.erased import Erased
from evenlink_app.schemas import Moment
from evenlink_app.storage import Storage
from evenlink_app.tables.experiments import ExperimentLogRecord

Holds = Literal["lists", "places", "outcomes"]
LISTS = pa.schema(
    {"request": pa.int64(), "node": pa.string(), "arm": pa.int8()}
    | {"time": pa.float64(), "activity": pa.int32()}
)
"""A guest's list has an empty `node`. `activity` is the node's number of edges at the time."""
OUTCOMES = pa.schema(
    {"id": pa.int64(), "request": pa.int64(), "node": pa.string(), "target": pa.string()}
    | {"time": pa.float64(), "weight": pa.float64()}
)
"""`id` is a keyed hash of what tells an event from every other."""
NO_REQUEST = 0
"""The `request` of an event that names none."""
_ROWS = "rows.parquet"


class ListInArm(BaseModel):
    arm: str
    time: Moment
    activity: int
    """The node's number of edges then."""


class EventInExperiment(BaseModel):
    target: str | None
    """Null if that node was erased."""
    time: Moment
    weight: float


class NodeInExperiment(BaseModel):
    experiment: str
    file: str
    lists: list[ListInArm] = []
    was_shown: list[Place] = []
    """Each one's `surface` is the name of the arm."""
    events: list[EventInExperiment] = []
    times_listed: int = 0
    times_taken: int = 0
    """How many of others' events had it as their target."""


class ExperimentLogs(ProductKind[pa.Table]):
    """A file's facts are what it `holds`, its `experiment`, the names of that one's `arms`, and the
    `sides` of its columns `node` and `target`.

    Places are impressions, with the arm's name as their `surface`.
    """

    name = "experiment"
    table = ExperimentLogRecord
    heading = "experiments"
    entry = NodeInExperiment

    def read(self, storage: Storage, bundle: Bundle, columns: list[str] | None = None) -> pa.Table:
        if bundle.facts["holds"] == "places":
            return IMPRESSIONS.read(storage, bundle, columns)
        content = pa.BufferReader(storage.read_file(bundle.path, _ROWS))
        return pq.ParquetFile(content).read(columns, use_threads=False)

    def write(self, storage: Storage, path: str, content: pa.Table) -> None:
        if "rank" in content.column_names:
            IMPRESSIONS.write(storage, path, content)
            return
        sink = pa.BufferOutputStream()
        # Ten million events were read in under half the time of Parquet's defaults.
        packing = {"compression": "lz4", "use_dictionary": ["target"]}
        pq.write_table(content, sink, store_schema=False, write_statistics=False, **packing)
        storage.write(path, [(_ROWS, bytes(sink.getvalue()))])

    def held(self, bundle: Bundle, content: pa.Table, erased: Erased) -> Erased:
        if bundle.facts["holds"] == "places":
            return IMPRESSIONS.held(bundle, content, erased)
        columns = zip(bundle.facts["sides"], ("node", "target"), strict=True)
        present = content.column_names
        return erased.among(*((side, content[name]) for side, name in columns if name in present))

    def without(self, bundle: Bundle, content: pa.Table, erased: Erased) -> pa.Table:
        """An event with an erased target still counts, or an arm that listed it would lose."""
        if bundle.facts["holds"] == "places":
            return IMPRESSIONS.without(bundle, content, erased)
        people, listed = bundle.facts["sides"]
        content = content.filter(pc.invert(erased.mask(people, content["node"])))
        if "target" not in content.column_names:
            return content
        targets = pc.if_else(erased.mask(listed, content["target"]), ANONYMOUS, content["target"])
        return content.set_column(content.column_names.index("target"), "target", targets)

    def describe(
        self, bundle: Bundle, content: pa.Table, side: int, node: str
    ) -> NodeInExperiment | None:
        facts = bundle.facts
        found = NodeInExperiment(experiment=facts["experiment"], file=bundle.id)
        nothing = found.model_copy()
        people, listed = facts["sides"]
        own = content.filter(pc.equal(content["node"], node)).to_pylist() if side == people else []
        if facts["holds"] == "lists":
            found.lists = [ListInArm(**row | {"arm": facts["arms"][row["arm"]]}) for row in own]
        elif facts["holds"] == "outcomes":
            found.events = [
                EventInExperiment(**row | {"target": row["target"] or None}) for row in own
            ]
            if side == listed:
                found.times_taken = len(content.filter(pc.equal(content["target"], node)))
        elif shown := IMPRESSIONS.describe(bundle, content, side, node):
            found.was_shown, found.times_listed = shown.was_shown, shown.times_listed
        return None if dict(found) == dict(nothing) else found


LOGS = register_bundles(ExperimentLogs())
