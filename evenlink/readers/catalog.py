"""Read each node's properties: text, numbers, truth values, dates and lists of text."""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.readers.cells import SHEET_ERROR, as_mask, matches, normalise, trim
from evenlink.readers.convert import LIST_MARK
from evenlink.readers.formats import MAX_BYTES, Source, open_table
from evenlink.readers.names import Side, words
from evenlink.readers.nodes import NodeRows
from evenlink.readers.numbers import parse_numbers, parse_signs
from evenlink.readers.options import CatalogOptions, PropertyType
from evenlink.readers.reading import Reading
from evenlink.readers.table import Column
from evenlink.readers.times import find_time_format, is_date, parse_times

# Among numbers and dates these mean missing. Among text they may be a title or a code.
NO_VALUE = rf"(?i)^(|\?|-|n/?a|nan|nat|null|none|unknown|<na>|\\n|{SHEET_ERROR})$"
TRUTH = "(?i)^(true|false)$"
# A leading zero or a sixteenth digit would be lost in a number.
CODE = r"^(\+|0\d|\d{16})"
REMEDY = "list it in `missing`, or make the column text with `types`"
DATE_WORDS = {"date", "timestamp", "at", "released", "published", "created", "added"}


@dataclass(frozen=True)
class CatalogFile:
    """Distinct ids, and a row of `properties` for each, with null where a value is missing."""

    ids: pa.Array
    properties: pa.Table
    rows: int
    reading: Reading
    side: Side | None  # What the name of the id column says, if anything.


def read_catalog(
    source: Source,
    options: CatalogOptions | None = None,
    *,
    filename: str | None = None,
    max_bytes: int = MAX_BYTES,
) -> CatalogFile:
    """Read a table with a row for each node, and a column for each property.

    Args:
        source: A file's path, a frame, or `{property: {node: value}}`.
        options: How to read it. `docs/files.md` gives the defaults.
        filename: The file's own name, where its path has another.
        max_bytes: The most that a file may hold, counted unpacked.

    Raises `InvalidInput` or `TooLarge`.

    >>> from evenlink.readers import read_catalog
    >>> read_catalog({"Price": {"mug": "9,50", "cap": "n/a"}}).properties.to_pydict()
    {'price': [9.5, None]}
    """
    options = options or CatalogOptions()
    with open_table(source, options, filename, max_bytes) as table:
        nodes = NodeRows(table, options)
    table.reading.columns["id"] = nodes.key.title
    separators = nodes.by_name(options.separators, "separators")
    types = nodes.by_name(options.types, "types")
    properties = {}
    for name, column in nodes.columns.items():
        cells = normalise(trim(column.cells))
        cells = pc.if_else(pc.is_in(cells, pa.array(options.missing or [""])), "", cells)
        values, codes = replace(column, cells=cells).distinct()
        value_of_node = nodes.per_node(name, pa.array(codes))
        if name in separators or matches(values.cells, r"\x00").any():
            typed = _lists(values.cells, separators.get(name, LIST_MARK))
        else:
            typed = _typed(values, types.get(name), options, table.reading.separator)
        properties[name] = typed.take(value_of_node)
    rows = len(nodes.key.cells)
    return CatalogFile(nodes.ids, pa.table(properties), rows, table.reading, nodes.side)


def _lists(values: pa.Array, separator: str) -> pa.Array:
    lists = pc.split_pattern(pc.replace_substring(values, LIST_MARK, separator), separator)
    entries = trim(lists.flatten())
    # A list keeps the first of each entry that is not empty.
    codes = entries.dictionary_encode().indices.to_numpy()
    pairs = pc.list_parent_indices(lists).to_numpy() * len(entries) + codes
    kept = np.zeros(len(entries), bool)
    kept[np.unique(pairs, return_index=True)[1]] = True
    kept &= as_mask(pc.not_equal(entries, ""))
    kept_before = np.cumulative_sum(kept, dtype=np.int32, include_initial=True)
    offsets = kept_before[lists.offsets.to_numpy()]
    is_empty = pa.array(np.diff(offsets) == 0)
    return pa.ListArray.from_arrays(offsets, entries.filter(kept), mask=is_empty)


def _typed(
    column: Column, kind: PropertyType | None, options: CatalogOptions, separator: str | None
) -> pa.Array:
    values = column.cells
    missing = matches(values, NO_VALUE)
    known = values.filter(~missing)
    kind = kind or _kind(column.title, known)
    fault = f"is not a {kind}: correct it, or {REMEDY}"
    if kind == "number":
        numbers = parse_numbers(values, options.decimal, column.place, separator)
        column.refuse(np.isnan(numbers) & ~missing, fault, "types")
        return pa.array(numbers, mask=missing)
    if kind == "boolean":
        column.refuse(~matches(values, TRUTH) & ~missing, fault, "types")
        return pa.array(matches(values, "(?i)true"), mask=missing)
    if kind == "date":
        format = options.time_format or find_time_format(known.to_pylist(), column.title)
        dated = replace(column, cells=known, lines=column.lines[~missing])
        milliseconds = np.zeros(len(values), np.int64)
        milliseconds[~missing] = np.round(parse_times(dated, format, REMEDY, "types") * 1000)
        return pa.array(milliseconds, pa.timestamp("ms", "UTC"), mask=missing)
    return pc.if_else(pc.equal(values, ""), None, values)


def _kind(name: str, values: pa.Array) -> PropertyType:
    """What most of the distinct values are. A stray word must not turn prices into text."""
    if not len(values):
        return "text"
    if matches(values, TRUTH).all():
        return "boolean"
    if np.mean(~np.isnan(parse_signs(values))) >= 0.7 and not matches(values, CODE).any():
        is_moment = words(name)[-1] in DATE_WORDS and matches(values, r"^\d{5}").all()
        return "date" if is_moment else "number"
    return "date" if np.mean(list(map(is_date, values[:1000].to_pylist()))) >= 0.7 else "text"
