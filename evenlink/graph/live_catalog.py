"""One side's catalogue at one moment, in the numbering of its `LiveSide`.

A change makes a new `LiveCatalog`, which shares almost everything with the old one. So a request
that takes `side.catalog` once filters by the very values that it shows.
"""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Array, Ints, Mask
from evenlink.errors import InvalidInput
from evenlink.graph.catalog import Catalog
from evenlink.graph.edges import ranges
from evenlink.graph.filters import MAX_CONDITIONS, Condition, Filter
from evenlink.graph.ids import Ids
from evenlink.graph.properties import ARROW_TYPES, PropertyType, Value
from evenlink.graph.property_columns import PropertyColumn, arrow_values, property_column

# Three of the largest filters fit. A mask takes a byte for each node.
_MASKS_KEPT = 3 * MAX_CONDITIONS
# Masks and codes cover this many nodes to come, so that a new node rarely outdates them.
_SPARE_NODES = 1024
# A patch copies all earlier patches, and a merge copies the column. The sum of the two is least
# when merges come after about the root of the column's length.
_PATCHES_PER_ROOT = 4
_FEWEST_PATCHES_MERGED = 1000


class _PatchedColumn:
    """A column, and the values that some nodes have been given since. Later nodes have none."""

    def __init__(self, base: PropertyColumn, patches: Mapping[int, Value]) -> None:
        self.base = base
        self.version = object()
        """Stands for this column in a cache, without keeping its values alive."""
        self._patches = patches
        self._base_count = len(base.values)
        self._value_lists: tuple[Ints, Ints] | None = None

    def patched(self, values: Mapping[int, Value], count: int) -> "_PatchedColumn":
        column = _PatchedColumn(self.base, {**self._patches, **values})
        most = max(_PATCHES_PER_ROOT * math.isqrt(count), _FEWEST_PATCHES_MERGED)
        if len(column._patches) <= most:
            return column
        merged = property_column(self.base.name, column.take(np.arange(count)))
        return _PatchedColumn(merged, {})

    def get(self, node: int) -> Value:
        if node in self._patches:
            return self._patches[node]
        return self.base.get(node) if node < self._base_count else None

    def take(self, nodes: Ints) -> pa.Array:
        values = self.base.values.take(pa.array(nodes, mask=nodes >= self._base_count))
        if not self._patches:
            return values
        found = pc.index_in(nodes.astype(np.int64), pa.array(self._patched_nodes))
        patch = np.asarray(found.fill_null(-1))
        rows = np.where(patch < 0, np.arange(len(nodes)), len(nodes) + patch)
        return pa.concat_arrays([values, self._recent.values]).take(rows)

    def mask(self, test: Callable[[PropertyColumn], Mask], count: int) -> Mask:
        return self._by_node(test(self.base), test(self._recent), count)

    def value_lists(self, count: int) -> tuple[Ints, Ints]:
        lists = self._value_lists
        if lists is None or len(lists[0]) <= count:
            lists = self._value_lists = self._coded(count + _SPARE_NODES)
        starts, codes = lists
        return starts[: count + 1], codes[: starts[count]]

    def _coded(self, count: int) -> tuple[Ints, Ints]:
        lengths, codes, values = self.base.coded
        recent_lengths, recent_codes, recent_values = self._recent.coded
        recoded = np.array(pc.index_in(recent_values, values).fill_null(-1))
        is_new = recoded < 0
        recoded[is_new] = len(values) + np.arange(is_new.sum())
        starts = lengths.cumsum() - lengths
        recent_starts = len(codes) + recent_lengths.cumsum() - recent_lengths
        starts, places = ranges(
            self._by_node(starts, recent_starts, count),
            self._by_node(lengths, recent_lengths, count),
        )
        return starts, np.concatenate((codes, recoded[recent_codes]))[places]

    @cached_property
    def _patched_nodes(self) -> Ints:
        return np.fromiter(self._patches, np.int64)

    @cached_property
    def _recent(self) -> PropertyColumn:
        """A row for each patch, and a last one without a value."""
        values = arrow_values(self.base.kind, [*self._patches.values(), None])
        return property_column(self.base.name, values)

    def _by_node(self, of_base: Array, of_recent: Array, count: int) -> Array:
        """Join an array over the base's rows and one over the recent rows."""
        joined = np.full(count, of_recent[-1])
        joined[: self._base_count] = of_base
        joined[self._patched_nodes] = of_recent[:-1]
        return joined


class _MaskCache:
    """The masks of the conditions that were used last, shared by a catalogue and its successors."""

    def __init__(self) -> None:
        self._masks: OrderedDict[tuple[str, bytes], tuple[object, Mask]] = OrderedDict()
        self._lock = threading.Lock()

    def find(self, column: _PatchedColumn, condition: Condition, count: int) -> Mask | None:
        version, mask = self._masks.get((column.base.name, condition.key), (None, None))
        is_current = mask is not None and version is column.version and len(mask) >= count
        return mask if is_current else None

    def passing(self, column: _PatchedColumn, condition: Condition, count: int) -> Mask:
        mask = self.find(column, condition, count)
        if mask is None:
            mask = column.mask(lambda rows: rows.passing(condition), count + _SPARE_NODES)
            mask.flags.writeable = False
        key = column.base.name, condition.key
        with self._lock:
            self._masks[key] = column.version, mask
            self._masks.move_to_end(key)
            if len(self._masks) > _MASKS_KEPT:
                self._masks.popitem(last=False)
        return mask[:count]


@dataclass(frozen=True, eq=False)
class LiveCatalog:
    """The properties of one side's nodes. A node that came later has none."""

    count: int
    """How many nodes the side had. It is the length of each mask."""
    _columns: Mapping[str, _PatchedColumn]
    _masks: _MaskCache = field(default_factory=_MaskCache)

    @classmethod
    def of(cls, catalog: Catalog | None, ids: Ids) -> "LiveCatalog":
        """`ids` are the side's, and include all of the catalogue's."""
        if catalog is None:
            return cls(len(ids), {})
        rows = catalog.ids.find(ids.array)
        aligned = catalog.properties.take(pa.array(rows, mask=rows < 0))
        columns = {
            name: _PatchedColumn(property_column(name, aligned[name].combine_chunks()), {})
            for name in aligned.column_names
        }
        return cls(len(ids), columns)

    @property
    def types(self) -> dict[str, PropertyType]:
        """The type of each property. It is empty if the side has no catalogue."""
        return {name: column.base.kind for name, column in self._columns.items()}

    def require(self, names: Iterable[str], field: str | None = None) -> None:
        """Refuse a name that is no property. `field` is the option that gave the names."""
        for name in names:
            self._column(name, field)

    def passing(self, filter: Filter | Mapping[str, Any]) -> Mask:
        """Which nodes pass a filter. Shape (count,), and not to be written to."""
        conditions = (filter if isinstance(filter, Filter) else Filter.model_validate(filter)).root
        passing = None
        for name, condition in conditions.items():
            mask = self._masks.passing(self._column(name, "filter"), condition, self.count)
            passing = mask if passing is None else passing & mask
        return np.ones(self.count, bool) if passing is None else passing

    def is_at_hand(self, filter: Filter) -> bool:
        """Whether `passing` would only join masks that it has kept, and read no column."""
        return all(
            self._masks.find(self._column(name, "filter"), condition, self.count) is not None
            for name, condition in filter.root.items()
        )

    def properties(self, index: int, fields: Iterable[str] | None = None) -> dict[str, Value]:
        """One node's values of these properties, by default of all, as JSON holds them."""
        names = self._columns if fields is None else fields
        return {name: self._column(name, "fields").get(index) for name in names}

    def value_lists(self, name: str) -> tuple[Ints, Ints]:
        """Each node's distinct values of a property as codes from 0, not to be written to.

        Node i has `codes[starts[i] : starts[i + 1]]`. Shapes (count + 1,) and (values,).
        """
        return self._column(name).value_lists(self.count)

    def table(self, nodes: Ints, fields: Iterable[str] | None = None) -> pa.Table:
        """A row of properties for each of these nodes, with the types of `Catalog.properties`."""
        names = self._columns if fields is None else fields
        return pa.table({name: self._column(name, "fields").take(nodes) for name in names})

    def catalogued(self) -> Mask:
        """Which nodes have a value for some property. Shape (count,)."""
        mask = np.zeros(self.count, bool)
        for column in self._columns.values():
            mask |= column.mask(PropertyColumn.known, self.count)
        return mask

    def is_catalogued(self, index: int) -> bool:
        """Whether one node has a value for some property."""
        return any(column.get(index) is not None for column in self._columns.values())

    def with_property(self, name: str, kind: PropertyType) -> "LiveCatalog":
        """With a new property, for which no node has a value yet."""
        empty = _PatchedColumn(property_column(name, pa.array([], ARROW_TYPES[kind])), {})
        return replace(self, _columns={**self._columns, name: empty})

    def with_values(self, values: Mapping[str, Mapping[int, Value]]) -> "LiveCatalog":
        """With these canonical values, given as `{property: {index: value}}`."""
        patched = {name: self._columns[name].patched(of, self.count) for name, of in values.items()}
        return replace(self, _columns={**self._columns, **patched})

    def with_count(self, count: int) -> "LiveCatalog":
        """With new nodes, up to this many in all."""
        return LiveCatalog(count, self._columns, self._masks)

    def _column(self, name: str, field: str | None = None) -> _PatchedColumn:
        # Uploads fold the case of names, so `Title` finds `title` too.
        column = self._columns.get(name) or self._columns.get(name.casefold())
        if column is None:
            has = ", ".join(self._columns) or "none, so upload a catalogue"
            raise InvalidInput(f"there is no property {name[:80]!r}: there are {has}", field)
        return column
