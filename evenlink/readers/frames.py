"""What a Python program holds, as a table: data frames, dicts, pairs and sparse matrices."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import pyarrow as pa
from scipy import sparse

from evenlink.errors import InvalidInput
from evenlink.readers.cells import clean_ids
from evenlink.readers.convert import column_text, value_text, with_nested
from evenlink.readers.options import Options
from evenlink.readers.reading import Reading
from evenlink.readers.table import Batch, Table

Frame = Any
"""A pandas or Polars data frame, or an Arrow table."""
ByNode = Mapping[str, Mapping[Any, Any]]
"""`{column: {node: value}}`."""

# Few enough that a column of the longest ids fits Arrow's offsets of 32 bits.
BATCH_ROWS = 1 << 20


def frame_table(data: Any, options: Options) -> Table:
    """The cells are those that a Parquet file of the same data would give."""
    has_lists = options.takes_lists
    arrow = _as_arrow(data, has_lists)
    nested = options.nested_fields()

    def cells(column: pa.Array) -> pa.Array:
        # These become text only if a role needs that, since it is slow.
        types = pa.types
        kinds = types.is_integer, types.is_float64, types.is_timestamp, _is_category
        is_typed = any(is_kind(column.type) for is_kind in kinds)
        return column if is_typed else column_text(column, has_lists)

    def batches() -> Iterator[Batch]:
        count = 0
        for rows in arrow.to_batches(BATCH_ROWS):
            yield Batch(
                list(map(cells, with_nested(rows, nested).columns)),
                np.arange(len(rows)) + count + 1,
            )
            count += len(rows)

    names = with_nested(pa.RecordBatch.from_pylist([], arrow.schema), nested).schema.names
    return Table(names, batches(), Reading(), "row", may_be_empty=True)


def _is_category(kind: pa.DataType) -> bool:
    return pa.types.is_dictionary(kind) and kind.value_type in (pa.string(), pa.large_string())


def python_ids(values: Iterable[Any]) -> pa.Array:
    """The ids that these values from Python, NumPy or a frame would be in a table."""
    return clean_ids(_text_array(values, False).fill_null(""), lambda row: f"entry {row + 1}")


def _as_arrow(data: Any, has_lists: bool) -> pa.Table:
    if sparse.issparse(data):
        return _from_matrix(sparse.coo_array(data))
    if isinstance(data, Mapping):
        is_by_node = all(hasattr(column, "items") for column in data.values())
        return _from_dicts(data, has_lists) if is_by_node else _from_columns(data)
    frame = nw.from_native(data, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, nw.DataFrame):
        return _from_pairs(data)
    if frame.implementation.is_pandas_like():
        frame = nw.from_native(_without_index(data))
    try:
        return frame.to_arrow()
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise InvalidInput(f"each column must hold values of one type: {error.args[-1]}") from None


def _without_index(frame: Any) -> Any:
    """A pandas index becomes columns if it has a name or is text. Any other only counts rows."""
    if frame.index.names == [None] and frame.index.inferred_type == "string":
        frame = frame.rename_axis("index")
    named = [name for name in frame.index.names if name is not None and name not in frame]
    with_ids = frame.reset_index(named) if named else frame
    return with_ids.reset_index(drop=True).rename(columns=str)


def _from_matrix(matrix: sparse.coo_array) -> pa.Table:
    matrix.sum_duplicates()
    stored = (matrix.data != 0) & ~np.isnan(matrix.data)
    ends = {"source": matrix.row[stored], "target": matrix.col[stored]}
    weights = matrix.data[stored].astype(np.float64)
    return pa.table(ends if (weights == 1).all() else ends | {"weight": weights})


def _from_pairs(pairs: Iterable[Sequence[Any]]) -> pa.Table:
    rows = list(pairs)
    if any(isinstance(pair, str) or len(pair) != 2 for pair in rows):
        raise InvalidInput(
            "each edge must be a (source, target) pair: for times and weights, pass a frame"
        )
    ends = [_text_array((pair[end] for pair in rows), False) for end in (0, 1)]
    return pa.table(ends, ["source", "target"])


def _from_columns(data: Mapping[str, Sequence[Any]]) -> pa.Table:
    try:
        return pa.table(dict(data))
    except (pa.ArrowInvalid, TypeError) as error:
        raise InvalidInput(
            "each column of a dict must be a list, all of one length, whose values have one type: "
            f"{error.args[-1]}"
        ) from None


def _from_dicts(data: ByNode, has_lists: bool) -> pa.Table:
    # The keys 7, 7.0 and "7" are one node. A pandas series gives its keys only through `items`.
    columns = [
        {value_text(node, False): value for node, value in values.items()}
        for values in data.values()
    ]
    ids = list({node: None for values in columns for node in values})
    cells = [_text_array(map(values.get, ids), has_lists) for values in columns]
    return pa.table([pa.array(ids, pa.string()), *cells], ["node_id", *data])


def _text_array(values: Iterable[Any], has_lists: bool) -> pa.Array:
    cells = [value_text(value, has_lists) for value in values]
    if None in cells:
        raise InvalidInput(
            "a value is a list or a record where there is no room for one: give text"
        )
    return pa.array(cells, pa.string())
