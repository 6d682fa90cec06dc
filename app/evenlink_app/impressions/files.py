"""Impressions are stored as Parquet, beside the sorted hashes of their requests."""

import json
from collections.abc import Callable, Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pydantic import BaseModel

from evenlink.arrays import Ints
from evenlink_app.records.bundles import Bundle, ProductKind, register_bundles
from evenlink_app.records.erased import Erased
from evenlink_app.schemas import Moment
from evenlink_app.storage import Storage
from evenlink_app.tables.monitoring import ImpressionsRecord

_IDS = ["node", "target"]
_TEXT = pa.schema(
    {"request": pa.int64(), "node": pa.string(), "target": pa.string()}
    | {"rank": pa.int32(), "time": pa.float64()}
)
SCHEMA = pa.schema(
    field.with_type(pa.dictionary(pa.int32(), pa.string())) if field.name in _IDS else field
    for field in _TEXT
)
"""A request's id may say who made it, so only a keyed hash of it is kept."""
CONTEXT = {
    "surface": pa.string(),
    "allowed": pa.string(),
    "reranked": pa.bool_(),
    "values_used": pa.string(),
}
"""Further columns, which a file has only if some list needs them. `allowed` is an allowance, as
`evenlink.audit.lists.allowances` has it: it names groups, and no node. Only recorded lists have
`values_used`, as `evenlink.serving.values_used` has it, which names attributes alone."""
_ENCODED = {*_IDS, "surface", "allowed", "values_used"}
ROWS_IN_A_FILE = 1_000_000
ANONYMOUS = ""
"""The node of a list that was made for a history alone."""
NOTHING = ""
"""The target of the one row that stands for a list with no entry."""
_ROWS = "rows.parquet"
_REQUESTS = "requests.int64"


class Place(BaseModel):
    target: str
    """Empty for a list that had no entry."""
    rank: int
    time: Moment
    surface: str | None = None


class NodeInImpressions(BaseModel):
    file: str
    was_shown: list[Place]
    times_listed: int


class ImpressionFiles(ProductKind[pa.Table]):
    """Each file has two facts: the `sides` of its columns `node` and `target`, and whether its
    lists were `recorded` from evenlink's own answers."""

    name = "impressions"
    table = ImpressionsRecord
    heading = "impressions"
    entry = NodeInImpressions

    def read(self, storage: Storage, bundle: Bundle, columns: list[str] | None = None) -> pa.Table:
        content = pa.BufferReader(storage.read_file(bundle.path, _ROWS))
        metadata = pq.read_metadata(content)
        encoded = _ENCODED.intersection(metadata.schema.names)
        file = pq.ParquetFile(content, metadata=metadata, read_dictionary=encoded)
        return file.read(columns, use_threads=False)

    def read_requests(self, storage: Storage, bundle: Bundle) -> Ints:
        """The distinct values of the column `request`, ascending."""
        return np.frombuffer(storage.read_file(bundle.path, _REQUESTS), "<i8")

    def write(self, storage: Storage, path: str, content: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        # The ids are cast to text, since their dictionary may still hold erased ones.
        pq.write_table(
            _as_text(content),
            sink,
            store_schema=False,
            write_statistics=False,
            dictionary_pagesize_limit=2**26,
        )
        requests = np.sort(pc.unique(content["request"]).to_numpy()).astype("<i8")
        storage.write(path, [(_ROWS, bytes(sink.getvalue())), (_REQUESTS, requests.tobytes())])

    def held(self, bundle: Bundle, content: pa.Table, erased: Erased) -> Erased:
        columns = zip(bundle.facts["sides"], content.select(_IDS), strict=True)
        found = erased.among(*((side, c.dictionary) for side, ids in columns for c in ids.chunks))
        has_groups = not _without_groups(content, erased).equals(content)
        return Erased(found.nodes, erased.groups) if has_groups else found

    def without(self, bundle: Bundle, content: pa.Table, erased: Erased) -> pa.Table:
        """The other places of a list keep their ranks."""
        return rows_without(_without_groups(content, erased), bundle.facts["sides"], erased.mask)

    def describe(
        self, bundle: Bundle, content: pa.Table, side: int, node: str
    ) -> NodeInImpressions | None:
        found = NodeInImpressions(file=bundle.id, was_shown=[], times_listed=0)
        listing, listed = bundle.facts["sides"]
        if side == listing:
            own = content.filter(pc.equal(content["node"], node))
            found.was_shown = [Place.model_validate(row) for row in own.to_pylist()]
        if side == listed:
            found.times_listed = pc.sum(pc.equal(content["target"], node), min_count=0).as_py()
        return found if found.was_shown or found.times_listed else None


def rows_without(
    rows: pa.Table, sides: list[int], is_gone: Callable[[int, pa.Array], pa.BooleanArray]
) -> pa.Table:
    """Drops the rows whose node or target is gone. `is_gone` takes a side and distinct ids."""
    for side, name in zip(sides, _IDS, strict=True):
        gone = [is_gone(side, chunk.dictionary).take(chunk.indices) for chunk in rows[name].chunks]
        if any(each.true_count for each in gone):
            rows = rows.filter(pc.invert(pa.chunked_array(gone)))
    return rows


def _without_groups(rows: pa.Table, erased: Erased) -> pa.Table:
    if not erased.groups or "allowed" not in rows.column_names:
        return rows

    def cleaned(allowance: str) -> str:
        stored = {"shares": json.loads(allowance or "{}")}
        clean = erased.without_shares(stored)
        return allowance if clean == stored else json.dumps(clean["shares"], ensure_ascii=False)

    column = rows["allowed"].combine_chunks()
    texts = pa.array(map(cleaned, column.dictionary.to_pylist()), pa.string())
    allowed = pa.DictionaryArray.from_arrays(column.indices, texts)
    return rows.set_column(rows.column_names.index("allowed"), "allowed", allowed)


def as_stored(**columns: object) -> pa.Table:
    """A table of `SCHEMA` and any of `CONTEXT`, from columns whose ids are text."""
    table = _as_text(pa.table(columns))
    names = _ENCODED.intersection(table.column_names)
    encoded = {name: table[name].dictionary_encode().combine_chunks() for name in names}
    return pa.table({name: encoded.get(name, table[name]) for name in table.column_names})


def _as_text(rows: pa.Table) -> pa.Table:
    present = [name for name in CONTEXT if name in rows.column_names]
    context = [(name, CONTEXT[name]) for name in present if rows[name].null_count < len(rows)]
    schema = pa.schema([*_TEXT, *context])
    return rows.select(schema.names).cast(schema)


def joined(parts: Iterable[pa.Table]) -> pa.Table:
    """The rows of several files. A column that one of them lacks is null there."""
    return pa.concat_tables([SCHEMA.empty_table(), *parts], promote_options="default")


IMPRESSIONS = register_bundles(ImpressionFiles())
