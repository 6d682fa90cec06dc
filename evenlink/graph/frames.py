"""Turn what a Python program holds into Arrow: pairs, dicts, data frames and sparse matrices."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from evenlink.arrays import Floats
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import NodeTable
from evenlink.graph.catalog import Catalog
from evenlink.graph.ids import Ids, clean_id
from evenlink.graph.properties import canonical_column, canonical_value, type_of_values
from evenlink.limits import MAX_GROUPS

Frame = Any
"""A pandas or Polars data frame, or an Arrow table."""
ByNode = Mapping[str, Mapping[Any, Any]]
"""`{column: {node: value}}`."""

_USUAL_NAMES = {
    "source": "(source|src|from|user|customer)(_?id)?",
    "target": "(target|dst|to|item|product|movie)(_?id)?",
    "time": "time|timestamp|date|datetime",
    "weight": "weight|rating",
}
# From here on, seconds would be over three thousand years ahead.
_LEAST_MILLISECONDS = 1e11


class EdgeRows(NamedTuple):
    """Clean ids, and a time and a weight for each row if there are any."""

    sources: pa.ChunkedArray
    targets: pa.ChunkedArray
    times: Floats | None = None
    weights: Floats | None = None


def edge_rows(edges: Any, named: Mapping[str, str | None]) -> EdgeRows:
    """From pairs, a frame or a sparse matrix. `named` has the caller's column for each role."""
    table = _as_table(edges)
    if table is None and any(named.values()):
        raise InvalidInput("`source`, `target`, `time` and `weight` name columns of a data frame")
    if sparse.issparse(edges):
        return _matrix_rows(sparse.coo_array(edges))
    if table is None:
        return _pair_rows(edges)
    names = _edge_column_names(table.column_names, named)
    sources, targets = (_clean_ids(names[end], table[names[end]]) for end in ("source", "target"))
    times = _times(names["time"], table[names["time"]]) if "time" in names else None
    weights = _numbers(names["weight"], table[names["weight"]]) if "weight" in names else None
    return EdgeRows(sources, targets, times, weights)


def node_table_from(data: Frame | ByNode, id: str | None) -> NodeTable:
    """Attributes, from a frame with a row for each node or from `{attribute: {node: group}}`."""
    ids, columns = _by_node(data, id)
    labels = {}
    for name, column in columns.items():
        encoded = column.dictionary_encode()
        if len(encoded.dictionary) > MAX_GROUPS and not isinstance(data, Mapping):
            # Most likely a column of names or addresses.
            raise InvalidInput(
                f"{name!r} has over {MAX_GROUPS} groups: leave it out, or use coarser ones"
            )
        texts = [canonical_value(name, "text", each) for each in encoded.dictionary.to_pylist()]
        labels[name] = pa.array(texts, pa.large_string()).take(encoded.indices)
    return NodeTable.of(ids, labels)


def catalog_from(data: Frame | ByNode, id: str | None) -> Catalog:
    """From a frame with a row for each node, or from `{property: {node: value}}`."""
    ids, columns = _by_node(data, id, as_properties=True)
    return Catalog.of(ids, pa.table(columns))


def _as_table(data: Any) -> pa.Table | None:
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return None
    if (index := nw.maybe_get_index(frame)) is not None:
        # A pandas index holds ids if it has a name or is text. Otherwise it only counts rows.
        holds_ids = any(index.names) or index.inferred_type == "string"
        frame = nw.from_native(data.reset_index(drop=not holds_ids).rename(columns=str))
    try:
        return frame.to_arrow()
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InvalidInput(f"each column must hold values of one type: {error.args[-1]}") from None


def _edge_column_names(columns: list[str], named: Mapping[str, str | None]) -> dict[str, str]:
    names = {role: name for role, name in named.items() if name is not None}
    for role, name in names.items():
        _require_column(columns, name, role)
    for role, pattern in _USUAL_NAMES.items():
        free = [name for name in columns if name not in names.values()]
        usual = [name for name in free if re.fullmatch(pattern, name, re.IGNORECASE)]
        if role not in names and len(usual) == 1:
            names[role] = usual[0]
    free = [name for name in columns if name not in names.values()]
    ends = [end for end in ("source", "target") if end not in names]
    if ends and len(free) != len(ends):
        raise InvalidInput(
            f"set `source` and `target` to two of the columns {', '.join(columns)}", ends[0]
        )
    return names | dict(zip(ends, free, strict=False))


def _require_column(columns: list[str], name: str, option: str) -> None:
    if name not in columns:
        raise InvalidInput(f"there is no column {name!r}: there are {', '.join(columns)}", option)


def _pair_rows(edges: Iterable[Sequence[Any]]) -> EdgeRows:
    sources = []
    targets = []
    for pair in edges:
        if isinstance(pair, str) or len(pair) != 2:
            raise InvalidInput(
                "each edge must be a (source, target) pair: for times and weights, pass a frame"
            )
        sources.append(frame_id(pair[0]))
        targets.append(frame_id(pair[1]))
    return EdgeRows(*(pa.chunked_array([ids], pa.string()) for ids in (sources, targets)))


def _matrix_rows(matrix: sparse.coo_array) -> EdgeRows:
    matrix.sum_duplicates()
    stored = (matrix.data != 0) & ~np.isnan(matrix.data)
    ends = (pa.chunked_array([end[stored]]).cast(pa.string()) for end in matrix.coords)
    weights = matrix.data[stored].astype(np.float32)
    return EdgeRows(next(ends), next(ends), None, None if (weights == 1).all() else weights)


def _by_node(
    data: Frame | ByNode, id: str | None, as_properties: bool = False
) -> tuple[pa.Array, dict[str, pa.Array]]:
    """The distinct ids, and the other columns."""
    table = _as_table(data)
    if table is None:
        return _from_dicts(data, as_properties)
    id = id or ("id" if "id" in table.column_names else table.column_names[0])
    _require_column(table.column_names, id, "id")
    ids = Ids(_clean_ids(id, table[id])).array
    counts = pc.value_counts(ids)
    if len(counts) < len(ids):
        repeated = counts.field("values")[int(np.argmax(counts.field("counts")))]
        raise InvalidInput(f"the id '{repeated}' has several rows in {id!r}: keep one", "id")
    names = [name for name in table.column_names if name != id]
    return ids, {name: canonical_column(name, table[name]) for name in names}


def _from_dicts(data: ByNode, as_properties: bool) -> tuple[pa.Array, dict[str, pa.Array]]:
    cleaned = {
        name: {frame_id(node): _plain(value) for node, value in values.items()}
        for name, values in data.items()
    }
    ids = list({node: None for values in cleaned.values() for node in values})
    columns = {}
    for name, values in cleaned.items():
        kind = type_of_values(values.values()) if as_properties else "text"
        column = pa.array([canonical_value(name, kind, values.get(node)) for node in ids])
        if kind == "date":
            column = column.cast(pa.timestamp("ms", "UTC"))
        columns[name] = canonical_column(name, column)
    return Ids(ids).array, columns


def _plain(value: Any) -> Any:
    """NumPy's values as Python's, and None for the missing values of pandas."""
    if type(value).__name__ in ("NAType", "NaTType"):
        return None
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else value


def frame_id(value: Any) -> str:
    """The clean id of a value from Python, NumPy or a frame."""
    value = _plain(value)
    if isinstance(value, float):
        # A column of integers becomes floats as soon as one is missing.
        if not value.is_integer() or abs(value) >= 2**53:
            raise InvalidInput(f"{value} cannot be an id: give text or integers")
        value = int(value)
    return clean_id("" if value is None else value)


def _clean_ids(name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Dictionary-encoded, so that each distinct id is cleaned once."""
    missing = column.is_null(nan_is_null=True)
    if pc.any(missing).as_py():
        row = pc.index(missing, True).as_py()
        raise InvalidInput(f"row {row} has no id in the column {name!r}: fill it in, or drop it")
    encoded = column.combine_chunks().dictionary_encode()
    if pa.types.is_integer(encoded.dictionary.type):
        distinct = encoded.dictionary.cast(pa.string())
    else:
        distinct = pa.array(map(frame_id, encoded.dictionary.to_pylist()), pa.string())
    return pa.chunked_array([pa.DictionaryArray.from_arrays(encoded.indices, distinct)])


def _numbers(name: str, column: pa.ChunkedArray) -> Floats:
    column = canonical_column(name, column)
    if column.type not in (pa.float64(), pa.bool_()) and column.null_count < len(column):
        raise InvalidInput(f"the column {name!r} must hold numbers", "weight")
    return np.asarray(column.cast(pa.float64()).fill_null(np.nan))


def _times(name: str, column: pa.ChunkedArray) -> Floats:
    if isinstance(first := next(iter(column.drop_null()[:1].to_pylist()), None), str):
        with suppress(ValueError):
            zone = "UTC" if datetime.fromisoformat(first).tzinfo else None
            column = column.cast(pa.timestamp("us", zone))
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        microseconds = column.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
        seconds = pc.divide(microseconds.cast(pa.float64(), safe=False), 1e6)
        return np.asarray(seconds.fill_null(np.nan))
    try:
        times = _numbers(name, column)
    except InvalidInput:
        raise InvalidInput(
            f"the column {name!r} must hold dates, ISO 8601, or Unix seconds or milliseconds",
            "time",
        ) from None
    return times / 1000 if (np.abs(times) >= _LEAST_MILLISECONDS).any() else times
