"""Rows that name nodes, as edges and impressions do, with their times, weights and ranks."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Floats
from evenlink.errors import InvalidInput
from evenlink.limits import latest_time
from evenlink.readers.cells import are_clean_ids
from evenlink.readers.labelling import MISSING
from evenlink.readers.lists import holds_lists, split_lists, with_blank_if_empty
from evenlink.readers.names import fold
from evenlink.readers.numbers import TRUTHS, parse_numbers
from evenlink.readers.options import EdgeOptions, ImpressionOptions
from evenlink.readers.table import Column, Table, require_within
from evenlink.readers.times import IN_THE_FUTURE, MIDNIGHT, find_time_format, parse_times

NUMBERS = {"time": np.float64, "weight": np.float32, "type": np.float32, "rank": np.int32}
# The roles that every row must fill. A guest has no `node`.
NEEDED = ("source", "target", "request", "time")
_PARTS_OF_TIME = ("time of day", "earlier times")
# A few edges that are dated a little ahead, as orders can be by their delivery, are no reason to
# refuse a whole log. More of them, or a later one, show a wrong clock or format.
_MOST_SHARE_AHEAD = 0.001
_MOST_SECONDS_AHEAD = 30 * 86_400

Options = EdgeOptions | ImpressionOptions


def read_events(
    table: Table, roles: dict[str, int], options: Options, max_bytes: int
) -> dict[str, Any]:
    """For each role in `NUMBERS` a NumPy array, and for each other a chunked array of ids.

    Where the targets are lists, each entry becomes a row. In a log of what was shown, so does an
    empty list, with an empty target. Each of a row's earlier times becomes a row too.
    """
    table.note_columns(roles)
    time_format = options.time_format
    if "time" in roles and not time_format:
        time_format = find_time_format(table.sample[roles["time"]], table.title(roles["time"]))
    has_lists = holds_lists(table.sample[roles["target"]])
    keeps_empty_lists = has_lists and isinstance(options, ImpressionOptions)
    filled = {*NEEDED} - ({"target"} if keeps_empty_lists else set())
    ids: dict[str, list[pa.Array]] = {
        role: [] for role in roles if role not in NUMBERS and role not in _PARTS_OF_TIME
    }
    # These grow in place, where joining the batches' arrays would need twice the memory.
    numbers = {role: bytearray() for role in roles if role in NUMBERS}
    size = 0
    first_ahead: InvalidInput | None = None
    for columns in table.read(roles, NEEDED if options.skip_incomplete else ()):
        if clock := columns.pop("time of day", None):
            days = pc.replace_substring_regex(columns["time"].text, MIDNIGHT, "")
            both = pc.binary_join_element_wise(days, clock.text, " ")
            columns["time"] = replace(columns["time"], cells=both)
        if has_lists:
            lists = split_lists(columns["target"])
            lists = with_blank_if_empty(lists) if keeps_empty_lists else lists
            size += _size_as_rows(columns, "target", lists)
            require_within(size, max_bytes)
            columns = _as_rows(columns, "target", lists)
        earlier = columns.pop("earlier times", None)
        cells = list(columns.items())
        if earlier and len((lists := split_lists(earlier)).flatten()):
            size += _size_as_rows(columns, "time", lists)
            require_within(size, max_bytes)
            cells += _as_rows(columns | {"time": earlier}, "time", lists).items()
        for role, column in cells:
            if role in ids:
                # An audit numbers a log's ids, so it needs no text for each row.
                as_given = isinstance(options, ImpressionOptions) and are_clean_ids(column.cells)
                ids[role].append(column.cells if as_given else column.ids(role not in filled))
                continue
            if role == "time":
                values = _times(column, time_format)
                ahead = _check_ahead(column, values, options)
                first_ahead = first_ahead or ahead
            elif isinstance(options, EdgeOptions):
                values = _weights(column, options, table.reading.separator)
            else:
                values = _ranks(column, options.first_rank)
            numbers[role] += values.astype(NUMBERS[role], copy=False).data
    found = {role: np.frombuffer(data, NUMBERS[role]) for role, data in numbers.items()}
    if first_ahead and (found["time"] > latest_time()).mean() > _MOST_SHARE_AHEAD:
        raise first_ahead
    return {role: _chunked(chunks) for role, chunks in ids.items()} | found


def _chunked(chunks: list[pa.Array]) -> pa.ChunkedArray:
    if len({chunk.type for chunk in chunks}) == 1:
        return pa.chunked_array(chunks)
    return pa.chunked_array([chunk.cast(pa.string()) for chunk in chunks], pa.string())


def _size_as_rows(columns: dict[str, Column], listed: str, lists: pa.ListArray) -> int:
    """The bytes that the other cells take, once each is repeated for every entry of its row."""
    others = (column.text for role, column in columns.items() if role != listed)
    widths = sum(pc.binary_length(cells).to_numpy().astype(np.int64) for cells in others)
    return int(np.dot(widths, lists.value_lengths().to_numpy()))


def _as_rows(columns: dict[str, Column], listed: str, lists: pa.ListArray) -> dict[str, Column]:
    rows = pc.list_parent_indices(lists).to_numpy()
    return {
        role: replace(
            column,
            cells=lists.flatten() if role == listed else column.cells.take(rows),
            lines=column.lines[rows],
        )
        for role, column in columns.items()
    }


def _times(column: Column, format: str | None) -> Floats:
    remedy = "use `time=none` for no times or `skip_incomplete` for empty ones"
    return parse_times(column, format, remedy, "time")


def _check_ahead(column: Column, times: Floats, options: Options) -> InvalidInput | None:
    """Refuses a time in the future. For an edge a little ahead, it only gives the refusal."""
    # A counter gives edges their order, but cannot say in which window a list was shown.
    if isinstance(options, ImpressionOptions):
        column.refuse(times > latest_time(), IN_THE_FUTURE, "time")
    elif options.time_format != "counter":
        fault = f"{IN_THE_FUTURE}, or set `time_format=counter` if the numbers only give an order"
        column.refuse(times > latest_time() + _MOST_SECONDS_AHEAD, fault, "time")
        try:
            column.refuse(times > latest_time(), fault, "time")
        except InvalidInput as refusal:
            return refusal
    return None


def _weights(column: Column, options: EdgeOptions, separator: str | None) -> Floats:
    if options.weights:
        weights = _look_up(column.text, options.weights)
        if (is_unknown := np.isnan(weights)).any():
            row = int(is_unknown.argmax())
            raise InvalidInput(
                f"{column.place(row)} has the type '{column.text[row].as_py()[:40]}', which is not "
                "in `weights`: add it",
                field="weights",
            )
    else:
        weights = parse_numbers(column.cells, options.decimal, column.place, separator)
        if (is_word := np.isnan(weights)).any():
            # An edge without a weight weighs 1, but that cannot be held against `min_weight`.
            unweighted = [*MISSING, "na", "nan", "\\n"] if options.min_weight is None else []
            known = dict.fromkeys(unweighted, 1) | TRUTHS
            weights[is_word] = _look_up(column.text.filter(is_word), known)
        fault = "is not a number: correct it, or set `weight` to another column or to `none`"
        column.refuse(~(np.abs(weights) < 1e38), fault, "weight")
    if options.min_weight is None:
        fault = "weighs 0 or less, which may mean no edge: set `min_weight`, or `weight=none`"
        column.refuse(weights <= 0, fault, "min_weight")
    return weights


def _look_up(cells: pa.Array, weights: Mapping[str, float]) -> Floats:
    folded = {fold(word): weight for word, weight in weights.items()}
    encoded = cells.dictionary_encode()
    known = [folded.get(fold(text), np.nan) for text in encoded.dictionary.to_pylist()]
    return np.asarray(np.array(known, np.float64)[encoded.indices.to_numpy()])


def _ranks(column: Column, first: int) -> Floats:
    ranks = parse_numbers(column.cells, ".", column.place) + 1 - first
    column.refuse(ranks == 0, "is 0: set `first_rank=0` if lists count from it", "first_rank")
    is_rank = (ranks > 0) & (ranks < 2**31) & (ranks == np.floor(ranks))
    column.refuse(~is_rank, "is no place in a list: correct it, or set `rank`", "rank")
    return ranks
