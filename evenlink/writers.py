"""Stream tables as JSON Lines, CSV or Parquet, with no Python for each row."""

import io
import json
from collections.abc import Iterable, Iterator
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Format = Literal["jsonl", "csv", "parquet"]
MEDIA_TYPES: dict[Format, str] = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
}

PIECE_VALUES = 1 << 18  # It bounds the memory of a download, and was not tuned.
# A spreadsheet runs a cell that starts so, quoted or not, unless it is a plain number.
FORMULA = r"^(\s*[=+\-@＝＋－＠]|[\t\r\n])"  # noqa: RUF001
PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"
# Where lists are separated by semicolons or tabs, a spreadsheet starts a cell after those too.
INNER_FORMULA = r"([;\t\r\n][ \x22]*)([=+\-@])"


def write(batches: Iterable[pa.RecordBatch], schema: pa.Schema, format: Format) -> Iterator[bytes]:
    """The file's bytes, a piece at a time. Only CSV alters text, and only to defuse formulas.

    Outside Parquet a timestamp is ISO 8601 text. In CSV a list is JSON, and a struct has a column
    for each field, such as `properties.title`.
    """
    pieces = _pieces(batches, schema)
    if format == "parquet":
        return _parquet(pieces, schema)
    return _csv(pieces, schema) if format == "csv" else _json_lines(pieces)


def _pieces(batches: Iterable[pa.RecordBatch], schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    rows = max(PIECE_VALUES // sum(getattr(kind, "list_size", 1) for kind in schema.types), 1)
    for batch in batches:
        for start in range(0, len(batch), rows):
            yield batch.slice(start, rows).select(schema.names).cast(schema)


def _parquet(pieces: Iterator[pa.RecordBatch], schema: pa.Schema) -> Iterator[bytes]:
    import pyarrow.parquet as pq

    sink = io.BytesIO()

    def drain() -> bytes:
        written = sink.getvalue()
        sink.seek(0)
        sink.truncate()
        return written

    with pq.ParquetWriter(sink, schema) as writer:
        for piece in pieces:
            writer.write_batch(piece)
            yield drain()
    yield drain()


def _json_lines(pieces: Iterator[pa.RecordBatch]) -> Iterator[bytes]:
    for piece in pieces:
        yield _joined([*_json_object(piece.schema.names, piece.columns), "\n"])


def _csv(pieces: Iterator[pa.RecordBatch], schema: pa.Schema) -> Iterator[bytes]:
    names = schema.empty_table().flatten().column_names
    yield (",".join(_csv_cells(pa.array(names)).to_pylist()) + "\n").encode()
    for piece in pieces:
        columns = (each.combine_chunks() for each in pa.table(piece).flatten().columns)
        parts = [part for column in columns for part in (_csv_cells(column), ",")]
        yield _joined([*parts[:-1], "\n"])


def _json_object(names: list[str], columns: list[pa.Array]) -> list[pa.Array | str]:
    """The parts that, side by side, give each row's object."""
    parts: list[pa.Array | str] = ["{"]
    for place, (name, column) in enumerate(zip(names, columns, strict=True)):
        parts += [f"{',' if place else ''}{json.dumps(name)}:", _json_values(column)]
    return [*parts, "}"]


def _json_values(column: pa.Array) -> pa.Array:
    if _is_text(column):
        text = _concatenated('"', _escaped(_text(column)), '"')
    elif pa.types.is_struct(column.type):
        parts = _json_object(column.type.names, column.flatten())
        text = pc.if_else(column.is_valid(), _concatenated(*parts), None)
    elif pa.types.is_nested(column.type):
        offsets = np.cumsum(np.append(0, column.value_lengths().fill_null(0)), dtype=np.int32)
        members = _json_values(column.flatten())
        lists = pa.ListArray.from_arrays(offsets, members, mask=column.is_null())
        text = _concatenated("[", pc.binary_join(lists, ","), "]")
    else:
        text = _numbers(column)
    return text.fill_null("null")


def _escaped(text: pa.Array) -> pa.Array:
    if not _holds(text, r'[\x00-\x1f"\\\x{85}\x{2028}\x{2029}]'):
        return text
    # Some readers end a line at the last three.
    for character in '\\"' + "".join(map(chr, range(32))) + "\x85\u2028\u2029":
        text = pc.replace_substring(text, character, json.dumps(character)[1:-1])
    return text


def _csv_cells(column: pa.Array) -> pa.Array:
    if _is_text(column):
        text = _defused(_text(column))
    elif pa.types.is_nested(column.type):
        text = pc.if_else(column.is_valid(), _json_values(column), None)
        if _is_text(column.values):
            text = _defused(text)
    else:
        return _numbers(column).fill_null("")
    if _holds(text, special := r'[",;\t\r\n]'):
        quoted = _concatenated('"', pc.replace_substring(text, '"', '""'), '"')
        text = pc.if_else(pc.match_substring_regex(text, special), quoted, text)
    return text.fill_null("")


def _defused(text: pa.Array) -> pa.Array:
    if not _holds(text, r"[=+\-@＝＋－＠\t\r\n]"):  # noqa: RUF001
        return text
    runs = pc.and_not(
        pc.match_substring_regex(text, FORMULA), pc.match_substring_regex(text, PLAIN_NUMBER)
    )
    text = pc.if_else(runs, _concatenated("'", text), text)
    return pc.replace_substring_regex(text, INNER_FORMULA, r"\1'\2")


def _numbers(column: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):
        column = pc.if_else(pc.is_finite(column), column, None)
    return column.cast(pa.string())


def _is_text(column: pa.Array) -> bool:
    return column.type in (pa.string(), pa.large_string()) or pa.types.is_timestamp(column.type)


def _text(column: pa.Array) -> pa.Array:
    if not pa.types.is_timestamp(column.type):
        return column.cast(pa.string())
    in_utc = column.cast(pa.timestamp("ms"))
    return pc.replace_substring(pc.strftime(in_utc, "%Y-%m-%dT%H:%M:%SZ"), ".000Z", "Z")


def _holds(text: pa.Array, characters: str) -> bool:
    """One search of all the cells together is many times quicker than a search of each."""
    return bool(pc.match_substring_regex(_whole(text.drop_null()), characters)[0].as_py())


def _concatenated(*parts: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*parts, "")


def _whole(text: pa.Array) -> pa.Array:
    return pc.binary_join(pa.ListArray.from_arrays([0, len(text)], text), "")


def _joined(parts: list[pa.Array | str]) -> bytes:
    return bytes(_whole(_concatenated(*parts))[0].as_buffer())
