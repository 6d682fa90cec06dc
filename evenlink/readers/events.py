"""Rows that name nodes, as edges and impressions do, with their times, weights and ranks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from evenlink.arrays import Floats
from evenlink.limits import latest_time
from evenlink.readers.labelling import MISSING
from evenlink.readers.names import fold
from evenlink.readers.numbers import TRUTHS, parse_numbers
from evenlink.readers.options import EdgeOptions, ImpressionOptions
from evenlink.readers.table import Column, Table
from evenlink.readers.times import IN_THE_FUTURE, find_time_format, parse_times

NUMBERS = {"time": np.float64, "weight": np.float32, "type": np.float32, "rank": np.int32}


def read_events(
    table: Table, roles: dict[str, int], options: EdgeOptions | ImpressionOptions
) -> dict[str, Any]:
    """For each role in `NUMBERS` a NumPy array, and for each other a chunked array of ids."""
    table.reading.columns = {role: table.title(column) for role, column in roles.items()}
    format = options.time_format
    if "time" in roles and not format:
        format = find_time_format(table.sample[roles["time"]], table.title(roles["time"]))
    ids: dict[str, list[pa.Array]] = {role: [] for role in roles if role not in NUMBERS}
    # These grow in place, where joining the batches' arrays would need twice the memory.
    numbers = {role: bytearray() for role in roles if role in NUMBERS}
    for columns in table.read(roles, [*ids, "time"] if options.skip_incomplete else ()):
        for role, column in columns.items():
            if role in ids:
                ids[role].append(column.ids(may_be_empty=role == "node"))
                continue
            if role == "time":
                values = _times(column, format, options)
            elif isinstance(options, EdgeOptions):
                values = _weights(column, options, table.reading.separator)
            else:
                values = _ranks(column, options.first_rank)
            numbers[role] += values.astype(NUMBERS[role], copy=False).data
    found = {role: pa.chunked_array(chunks, pa.string()) for role, chunks in ids.items()}
    return found | {role: np.frombuffer(data, NUMBERS[role]) for role, data in numbers.items()}


def _times(column: Column, format: str | None, options: EdgeOptions | ImpressionOptions) -> Floats:
    remedy = "use `time=none` for no times or `skip_incomplete` for empty ones"
    times = parse_times(column, format, remedy, "time")
    # A counter gives edges their order, but cannot say in which window a list was shown.
    if isinstance(options, ImpressionOptions):
        column.refuse(times > latest_time(), IN_THE_FUTURE, "time")
    elif options.time_format != "counter":
        fault = f"{IN_THE_FUTURE}, or set `time_format=counter` if the numbers only give an order"
        column.refuse(times > latest_time(), fault, "time")
    return times


def _weights(column: Column, options: EdgeOptions, separator: str | None) -> Floats:
    if options.weights:
        weights = _look_up(column.text, options.weights)
        column.refuse(np.isnan(weights), "has a type that is not in `weights`: add it", "weights")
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
