"""Turn typed values into the text of cells, whether they come from Arrow, a sheet or Python.

Run as a script, it streams a Parquet file or a sheet to standard output under limits. It imports
nothing of evenlink, so that it starts at once.
"""

import datetime
import json
import math
import os
import resource
import sys
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

LIMITS = {resource.RLIMIT_CORE: 0, resource.RLIMIT_DATA: 2 << 30, resource.RLIMIT_CPU: 600}
BATCH_CELLS = 1 << 18  # It keeps a batch far under the cap on memory, and was not tuned.
LIST_MARK = "\0"  # It follows each entry of a cell that was a list.


def value_text(value: object, has_lists: bool) -> str | None:
    """Empty for a missing value, and None for one that cannot be a cell."""
    match value:
        case str():
            return value
        case bool():
            return str(value).lower()
        case int():
            return str(value)
        case np.datetime64():
            return value_text(value.astype("datetime64[us]").item(), has_lists)
        case np.generic() | np.ndarray():
            return value_text(value.tolist(), has_lists)
        case float() if math.isnan(value):
            return ""
        case float():
            # 12.0 is "12". Past 15 digits some are lost, and an exponent keeps it from being an id.
            return format(Decimal(repr(value)), "f" if abs(value) < 1e15 else "e").removesuffix(
                ".0"
            )
        case list() | tuple() | set() if has_lists:
            entries = [value_text(entry, False) for entry in value]
            return None if None in entries else LIST_MARK.join(map(str, entries)) + LIST_MARK
        case list() | tuple() | set() | dict():
            return None
        case CellError():
            return value.value
        case _ if value is None or type(value).__name__ in ("NAType", "NaTType"):
            return ""
        case datetime.date() | datetime.time():
            return value.isoformat()
    return str(value)


def column_text(values: pa.Array, has_lists: bool = False) -> pa.Array:
    """Empty where a value is missing, and null where it cannot be a cell."""
    try:
        return _cast_to_text(values, has_lists).fill_null("")
    except (pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return pa.nulls(len(values), pa.string())


def _cast_to_text(values: pa.Array, has_lists: bool) -> pa.Array:
    kind = values.type
    if pa.types.is_dictionary(kind):
        return _cast_to_text(values.dictionary, has_lists).take(values.indices)
    if has_lists and isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        offsets = np.cumsum(np.append(0, values.value_lengths().fill_null(0)), dtype=np.int32)
        entries = _cast_to_text(values.flatten(), False).fill_null("")
        joined = pc.binary_join(pa.ListArray.from_arrays(offsets, entries), LIST_MARK)
        return pc.binary_join_element_wise(joined, "", LIST_MARK)
    if kind == pa.uuid():
        return pa.array([value and str(value) for value in values.to_pylist()], pa.string())
    if pa.types.is_timestamp(kind):
        return values.cast(pa.timestamp("us"), safe=False).cast(pa.string())  # In UTC.
    text = values.cast(pa.string())
    if pa.types.is_decimal(kind):
        return pc.replace_substring_regex(text, r"\.0*$|(\.\d*[1-9])0+$|^(0)E-\d+$", r"\1\2")
    if not pa.types.is_floating(kind):
        return text
    # pandas turns integers into floats once they have a gap. Past the limit they have lost digits,
    # and an exponent then keeps them from serving as ids.
    wide = values.cast(pa.float64())
    exact = pc.less(pc.abs(wide), 2.0 ** (53 if kind == pa.float64() else 24))
    whole = pc.and_(pc.equal(pc.floor(wide), wide), exact)
    digits = pc.if_else(whole, wide, None).cast(pa.int64()).cast(pa.string())
    rounded = pc.replace_substring_regex(pc.if_else(exact, None, text), r"^-?\d+$", r"\0e+0")
    return pc.if_else(pc.is_nan(wide), "", pc.coalesce(digits, rounded, text))


def with_nested(rows: pa.RecordBatch, fields: list[str]) -> pa.RecordBatch:
    """The rows with a column for each dotted name that reaches a field inside a record."""
    for name in fields:
        outer, *inner = name.split(".")
        if name not in rows.schema.names:
            with suppress(
                KeyError, pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError
            ):
                rows = rows.append_column(name, pc.struct_field(rows[outer], inner))
    return rows


def parquet(path: str, has_lists: bool, nested: list[str]) -> Iterator[pa.RecordBatch]:
    import pyarrow.parquet as pq  # It is slow to import, and only the script needs it.

    file = pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True)
    names = with_nested(pa.RecordBatch.from_pylist([], file.schema_arrow), nested).schema.names
    rows = 0
    for batch in file.iter_batches(BATCH_CELLS // (len(names) + 1) + 1, use_threads=False):
        batch.validate(full=True)
        columns = with_nested(batch, nested).columns
        yield pa.record_batch([column_text(column, has_lists) for column in columns], names)
        rows += len(batch)
    if rows != file.metadata.num_rows:
        raise ValueError("the file has fewer rows than it declares")
    yield pa.record_batch([pa.array([], pa.string())] * len(names), names)


def workbook(path: str, wanted: str | None, usual: list[str]) -> Iterator[pa.RecordBatch]:
    """The batches name their sheet. If several could be meant, one without columns names them."""
    # Given a path, calamine would go by its extension.
    with Path(path).open("rb") as file:
        book = CalamineWorkbook.from_filelike(file)
    found = _candidate_sheets(book, wanted, usual)
    metadata = {"sheets": json.dumps(found or book.sheet_names)}
    if len(found) != 1:
        yield pa.record_batch({}, metadata=metadata)
        return
    sheet = book.get_sheet_by_name(found[0])
    if not sheet.start:
        return
    rows = sheet.iter_rows(preserve_errors=True)
    while some := list(islice(rows, BATCH_CELLS // (sheet.start[1] + sheet.width) + 1)):
        # Rows come from the sheet's first, but columns from the first that is used.
        cells: list[list[str | None]] = [[""] * len(some)] * sheet.start[1]
        cells += [
            [value_text(cell, False) for cell in column] for column in zip(*some, strict=True)
        ]
        yield pa.record_batch({str(i): column for i, column in enumerate(cells)}, metadata=metadata)


def _candidate_sheets(book: CalamineWorkbook, wanted: str | None, usual: list[str]) -> list[str]:
    names = book.sheet_names
    if wanted:
        named = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
        return named or [name for i, name in enumerate(names, 1) if str(i) == wanted]
    shown = [
        sheet.name
        for sheet in book.sheets_metadata
        if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
    ]
    named = [name for name in shown if name.strip().casefold() in usual]
    if named or len(shown) == 1:
        return named or shown
    # A sheet of one column is a note, not a table.
    return [name for name in shown if book.get_sheet_by_name(name).width > 1] or shown[:1]


if __name__ == "__main__":
    for limit, value in LIMITS.items():
        with suppress(ValueError):  # A lower limit is in force, or the system takes none.
            resource.setrlimit(limit, (value, resource.getrlimit(limit)[1]))
    read = parquet if sys.argv[1] == "parquet" else workbook
    try:
        for count, batch in enumerate(read(sys.argv[2], **json.loads(sys.argv[3]))):
            if not count:
                stream = pa.ipc.new_stream(sys.stdout.buffer, batch.schema)
            stream.write_batch(batch)
    except Exception as error:
        too_large = isinstance(error, MemoryError) or "limit exceeded" in str(error)
        sys.exit(os.EX_OSERR if too_large else os.EX_DATAERR)
