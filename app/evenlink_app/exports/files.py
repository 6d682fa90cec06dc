"""An export is stored as Parquet parts, and converted when it is downloaded."""

from collections.abc import Iterable
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from evenlink import writers
from evenlink_app.records.bundles import Bundle, ProductKind, register_bundles
from evenlink_app.records.erased import Erased
from evenlink_app.storage import Storage
from evenlink_app.tables.exports import ExportRecord

SCHEMA = pa.schema(
    {"node": pa.string(), "rank": pa.int32(), "target": pa.string(), "score": pa.float64()}
)
Rows = Iterable[pa.RecordBatch]


class NodeInExport(BaseModel):
    export: str
    own_list: list[dict[str, Any]]
    times_listed: int


class ExportFiles(ProductKind[Rows]):
    """The rows have `SCHEMA`'s columns, and perhaps more. The fact `sides` gives those of the
    columns `node` and `target`."""

    name = "export"
    table = ExportRecord
    heading = "exports"
    entry = NodeInExport

    def read(self, storage: Storage, bundle: Bundle) -> Rows:
        parts = storage.read(bundle.path)
        tables = (pq.ParquetFile(pa.BufferReader(content)).read() for _, content in parts)
        return (batch for table in tables for batch in table.to_batches())

    def write(self, storage: Storage, path: str, content: Rows) -> None:
        parts = (b"".join(writers.write([rows], schema_of(rows), "parquet")) for rows in content)
        storage.write(path, ((f"part-{n:05}.parquet", part) for n, part in enumerate(parts)))

    def held(self, bundle: Bundle, content: Rows, erased: Erased) -> Erased:
        found: list[set[str]] = [set() for _ in erased.nodes]
        for rows in content:
            for side, node in erased.among(*_id_columns(bundle, rows)):
                found[side].add(node)
        return Erased(found)

    def without(self, bundle: Bundle, content: Rows, erased: Erased) -> Rows:
        """The other rows keep their ranks."""
        for rows in content:
            named = (erased.mask(side, ids) for side, ids in _id_columns(bundle, rows))
            yield rows.filter(pc.invert(pc.or_(*named)))

    def describe(self, bundle: Bundle, content: Rows, side: int, node: str) -> NodeInExport | None:
        found = NodeInExport(export=bundle.id, own_list=[], times_listed=0)
        listing, listed = bundle.facts["sides"]
        for rows in content:
            if side == listing:
                found.own_list += rows.filter(pc.equal(rows["node"], node)).to_pylist()
            if side == listed:
                found.times_listed += pc.sum(pc.equal(rows["target"], node), min_count=0).as_py()
        return found if found.own_list or found.times_listed else None


def schema_of(rows: pa.RecordBatch) -> pa.Schema:
    return pa.schema([*SCHEMA, *(each for each in rows.schema if each.name not in SCHEMA.names)])


def _id_columns(bundle: Bundle, rows: pa.RecordBatch) -> list[tuple[int, pa.Array]]:
    listing, listed = bundle.facts["sides"]
    return [(listing, rows["node"]), (listed, rows["target"])]


EXPORTS = register_bundles(ExportFiles())
