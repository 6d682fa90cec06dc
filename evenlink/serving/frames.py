"""Ids in and frames out, for the methods of `Recommender` that go by ids."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Literal

import narwhals as nw
import numpy as np
import pyarrow as pa

from evenlink.arrays import Ints
from evenlink.errors import InvalidInput, NotFound
from evenlink.graph.filters import Filter
from evenlink.graph.ids import text_array
from evenlink.graph.live_side import LiveSide
from evenlink.options import Scoring
from evenlink.readers.frames import Frame, python_ids
from evenlink.serving.bulk import NONE_MADE, list_rows
from evenlink.serving.exporting import with_fitted_prices
from evenlink.serving.live_model import LiveModel
from evenlink.serving.request import ListRequest, Repeating, checked_repeats
from evenlink.serving.surface import Surface

Library = Literal["pandas", "polars", "pyarrow"]

_COLUMNS = "node", "rank", "target", "score"


def list_batches(
    live: LiveModel,
    side: int,
    nodes: Iterable[str | int] | None,
    k: int,
    scoring: Scoring,
    filter: Mapping[str, Any] | None = None,
    fields: Sequence[str] = (),
    repeats: Repeating = "exclude",
) -> Iterator[pa.RecordBatch]:
    """The rows of `Recommender.lists_frame` in batches, of which there is at least one."""
    if k < 1:
        raise InvalidInput("`k` must be at least 1", "k")
    if taken := set(_COLUMNS) & set(fields):
        raise InvalidInput(f"the lists have a column `{min(taken)}` of their own", "fields")
    owners = live.graph.sides[side]
    indices = np.flatnonzero(owners.degrees) if nodes is None else _required(owners, nodes)
    filters = [Filter.model_validate(filter)] if filter else []
    shares = live.model.options.aims.shares
    request = ListRequest(
        k, scoring, filters=filters, shares=shares, repeats=checked_repeats(repeats)
    )
    made = NONE_MADE
    if nodes is None and not scoring.reads_attributes:
        request, made = with_fitted_prices(Surface(live), side, indices, request)
    for rows in list_rows(live, side, indices, request, fields, made):
        properties = {name: rows["properties"].field(name) for name in fields}
        yield pa.record_batch({name: rows[name] for name in _COLUMNS} | properties)


def _required(side: LiveSide, nodes: Iterable[str | int]) -> Ints:
    if isinstance(nodes, str | int) or nw.dependencies.is_into_dataframe(nodes):
        raise InvalidInput("`nodes` must be a list or a column of ids", "nodes")
    ids = text_array(python_ids(nodes))
    indices = indices_of(side, ids)
    if (unknown := np.flatnonzero(indices < 0)).size:
        first = ids[unknown[0]].as_py()
        raise NotFound(f"{len(unknown):,} of the nodes have no edge, such as {first!r}", "nodes")
    return indices


def indices_of(side: LiveSide, ids: pa.Array) -> Ints:
    """Each id's index, or -1 if it has no edge."""
    indices = side.ids().find(ids)
    return np.where(side.degrees[indices] > 0, indices, -1)


def as_frame(
    table: pa.Table, ids: Sequence[str], integer_ids: bool, to: Library | None, given: object
) -> Frame:
    """A table whose columns `ids` hold ids, in the library `to` or else in that of `given`."""
    for name in ids if integer_ids else ():
        table = table.set_column(table.column_names.index(name), name, _integers(table[name]))
    libraries: dict[str, Library] = {"polars": "polars", "pyarrow": "pyarrow"}
    library = to or libraries.get(type(given).__module__.partition(".")[0], "pandas")
    try:
        return nw.from_arrow(table, backend=library).to_native()
    except ModuleNotFoundError as error:
        raise InvalidInput(f"{library} is not installed: install it, or set `to`", "to") from error


def _integers(ids: pa.ChunkedArray) -> pa.ChunkedArray:
    try:
        integers = ids.cast(pa.int64())
    except pa.ArrowInvalid:
        integers = None
    # "007" and "7" are two nodes.
    if integers is None or not integers.cast(ids.type).equals(ids):
        raise InvalidInput("some ids are not integers: leave `integer_ids` out", "integer_ids")
    return integers
