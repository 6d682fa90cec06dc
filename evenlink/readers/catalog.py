"""Read each node's properties: text, numbers, truth values, dates and lists of text."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.errors import InvalidInput
from evenlink.readers.cells import SHEET_ERROR, is_blank, matches, normalise, trim
from evenlink.readers.convert import LIST_MARK
from evenlink.readers.dates import is_date
from evenlink.readers.formats import MAX_BYTES, Source, open_table
from evenlink.readers.lists import holds_lists, split_lists, with_entries
from evenlink.readers.names import Side, words
from evenlink.readers.nodes import NodeRows
from evenlink.readers.numbers import CURRENCY_CODES, TRUTHS, parse_numbers, parse_signs
from evenlink.readers.options import CatalogOptions, PropertyType
from evenlink.readers.reading import Reading
from evenlink.readers.table import SAMPLE_ROWS, Column
from evenlink.readers.times import YEAR, find_time_format, parse_times

# Among numbers and dates these mean missing. Among text they may be a title or a code.
NO_VALUE = rf"(?i)^(|\?|-|n/?a|nan|nat|null|none|unknown|<na>|\\n|{SHEET_ERROR})$"
TRUE = "(?i)^(true|yes|t|y)$"
TRUTH = "(?i)^(true|false|yes|no|[tfyn])$"
# A leading zero or a sixteenth digit would be lost in a number.
CODE = r"^(\+|0\d|\d{16})"
MOST = 0.7  # The share of the distinct values that settles a type. It was not tuned.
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
    separators = nodes.by_name(options.separators, "separators")
    types = nodes.by_name(options.types, "types")
    properties = {}
    for name, column in nodes.columns.items():
        cells = normalise(trim(column.cells))
        cells = pc.if_else(pc.is_in(cells, pa.array(options.missing or [""])), "", cells)
        values, codes = replace(column, cells=cells).distinct()
        # A shop's rows for a product's variants leave the product's own cells blank.
        value_of_node = nodes.per_node(name, pa.array(codes), is_blank(cells))
        if name in separators or matches(values.cells, r"\x00").any():
            typed = _lists(values, separators.get(name, LIST_MARK))
        else:
            typed = _typed(values, types.get(name), options, table.reading.separator)
        properties[name] = typed.take(value_of_node)
    rows = len(nodes.key.cells)
    return CatalogFile(nodes.ids, pa.table(properties), rows, table.reading, nodes.side)


def _lists(column: Column, separator: str) -> pa.Array:
    """Each list has an entry once, and one without entries is missing."""
    lists = split_lists(column, separator)
    entries = normalise(lists.flatten())
    codes = entries.dictionary_encode().indices.to_numpy()
    pairs = pc.list_parent_indices(lists).to_numpy() * len(entries) + codes
    is_first = np.zeros(len(entries), bool)
    is_first[np.unique(pairs, return_index=True)[1]] = True
    lists = with_entries(lists, entries, is_first)
    return pc.if_else(pc.equal(lists.value_lengths(), 0), None, lists)


def _typed(
    column: Column, kind: PropertyType | None, options: CatalogOptions, separator: str | None
) -> pa.Array:
    values = column.cells
    missing = matches(values, NO_VALUE)
    known = values.filter(~missing)
    if not kind and holds_lists(known[:SAMPLE_ROWS].to_pylist()):
        return _lists(replace(column, cells=pc.if_else(missing, "", values)), LIST_MARK)
    kind = kind or _kind(column.title, known)
    fault = f"is not a {kind}: correct it, or {REMEDY}"
    if kind == "number":
        numbers = parse_numbers(values, options.decimal, column.place, separator)
        column.refuse(np.isnan(numbers) & ~missing, fault, "types")
        _require_one_currency(column)
        return pa.array(numbers, mask=missing)
    if kind == "boolean":
        column.refuse(~matches(values, TRUTH) & ~missing, fault, "types")
        return pa.array(matches(values, TRUE), mask=missing)
    if kind == "date":
        format = options.time_format or find_time_format(known.to_pylist(), column.title, True)
        dated = replace(column, cells=known, lines=column.lines[~missing])
        milliseconds = np.zeros(len(values), np.int64)
        milliseconds[~missing] = np.round(parse_times(dated, format, REMEDY, "types") * 1000)
        return pa.array(milliseconds, pa.timestamp("ms", "UTC"), mask=missing)
    return pc.if_else(pc.equal(values, ""), None, values)


def _require_one_currency(column: Column) -> None:
    priced = column.cells.filter(matches(column.cells, CURRENCY_CODES))
    codes = pc.unique(pc.extract_regex(priced, f"(?P<code>{CURRENCY_CODES})").field("code"))
    if len(codes) > 1:
        raise InvalidInput(
            f"column '{column.title}' has prices in {codes[0]} and in {codes[1]}: give them in one "
            "currency, or make the column text with `types`",
            field="types",
        )


def _kind(name: str, values: pa.Array) -> PropertyType:
    """What most of the distinct values are. A stray word must not turn prices into text."""
    if not len(values):
        return "text"
    # A letter alone may be a size or a sex, so it takes both of a pair.
    spelt = set(pc.unique(pc.utf8_lower(values[:20])).to_pylist())
    if spelt <= TRUTHS.keys() or spelt in ({"t", "f"}, {"y", "n"}):
        return "boolean"
    sample = values[:SAMPLE_ROWS].to_pylist()
    dates = sum(map(is_date, sample))
    years = sum(bool(re.fullmatch(rf"{YEAR.pattern}(-\d\d)?", cell)) for cell in sample)
    if dates and dates + years >= MOST * len(sample):
        return "date"
    if np.mean(~np.isnan(parse_signs(values))) >= MOST and not matches(values, CODE).any():
        is_moment = words(name)[-1] in DATE_WORDS and matches(values, r"^\d{5}").all()
        return "date" if is_moment else "number"
    return "text"
