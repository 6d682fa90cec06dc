"""Gather the lists that come from no model here: given ones, and impressions."""

from contextlib import suppress
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink import metrics
from evenlink.arrays import Array, Floats, Ints, Mask, sums_by
from evenlink.audit.lists.allowances import EVERYTHING, Allowed
from evenlink.audit.lists.evidence import Evidence, Population
from evenlink.audit.lists.given import index_lists
from evenlink.audit.lists.groups import Grouping, groupings
from evenlink.audit.lists.impressions import STAND_IN, Impressions, runs_of, usable_places
from evenlink.audit.lists.places import UsablePlaces
from evenlink.audit.lists.withholding import with_withheld_nodes
from evenlink.audit.options import LONGEST_LIST, AuditOptions
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import MISSING, NodeTable
from evenlink.graph.filters import Filter
from evenlink.graph.graph import Graph
from evenlink.graph.live import LiveGraph
from evenlink.graph.live_side import LiveSide
from evenlink.labels.withheld import LEAST_KNOWN
from evenlink.readers import ImpressionLog, read_impressions
from evenlink.readers.formats import Source
from evenlink.serving.values_used import Used, from_texts


class OutsideLists(NamedTuple):
    """Another recommender's lists, and the nodes that they are judged among."""

    graph: Graph
    usable: UsablePlaces
    population: Population
    groupings: dict[str, Grouping]
    coverage: float
    owner_ids: pa.Array
    tables: list[NodeTable]
    used: Used | None = None
    """Of which attributes evenlink used every value in making the lists. None if it made none."""
    is_all_own: bool = False
    """Whether no other recommender had a hand in any of them."""

    def evidence(self, grouping: Grouping, options: AuditOptions) -> tuple[Evidence, bool]:
        """For one attribute, and whether a recommender may have had all of its labels.

        One from outside is taken not to have had chances, which are made for audits.
        """
        found = Evidence(grouping, self.usable.places, self.population, options)
        is_vouched_for = self.is_all_own or options.labels_withheld
        if not found.few_labels or not (is_vouched_for or min(found.known_shares) >= LEAST_KNOWN):
            return found, True
        if self.used is None:
            return found, False
        return with_withheld_nodes(found, self.tables, self.used), True


def given_lists(
    graph: LiveGraph, options: AuditOptions, side: int, filter: Filter | None
) -> OutsideLists:
    """`options.lists`, taken as all or as a random sample of the lists of that side."""
    live = graph.rules_over(graph.snapshot())
    usable = index_lists(options.lists or {}, live, side, options.k)
    tables = [each.node_table() for each in live.sides]
    owners = live.sides[side].degrees[: live.sides[side].count] > 0
    listed = live.other_side(side)
    allowed = _allowed(live.sides[listed], tables[listed], filter, {None: 1.0})
    return _gathered(live, tables, usable, owners, options, side, allowed)


def shown_lists(
    graph: LiveGraph,
    live: LiveGraph,
    options: AuditOptions,
    side: int,
    log: pa.Table,
    filter: Filter | None,
) -> OutsideLists:
    """Every request as one list, whoever it was for. `live` is a snapshot of `graph`.

    Rows with no allowance in the column `allowed` are due by the `filter` of their surface.
    """
    listed = live.other_side(side)
    runs, ids = runs_of(log, [each.ids() for each in live.sides], side)
    tables = [
        NodeTable(own, each.groups_of(own.array))
        for own, each in zip(ids, graph.sides, strict=True)
    ]
    known = _known(live.sides[listed], tables[listed])
    one_sided = live.kind != "bipartite"
    usable = usable_places(runs, live.base.sides[side], known, options.k, one_sided)
    owners = np.zeros(len(ids[side]), bool)
    owners[usable.places.owners] = True
    owners &= ~np.asarray(pc.starts_with(ids[side].array, STAND_IN))
    places: dict[str | None, float] = {None: 1.0}
    if "allowed" in log.column_names and log["allowed"].null_count < len(log):
        weights = np.zeros(LONGEST_LIST + 1)
        weights[: options.k or LONGEST_LIST] = metrics.place_weights(options.k or LONGEST_LIST)
        places = _sums_by_text(log["allowed"], weights[runs.ranks] * known[runs.targets])
    allowed = _allowed(live.sides[listed], tables[listed], filter, places)
    lists = _gathered(live, tables, usable, owners, options, side, allowed)
    if "values_used" not in log.column_names or log["values_used"].null_count == len(log):
        return lists
    used = from_texts(pc.unique(log["values_used"]).drop_null().to_pylist())
    is_reranked = "reranked" in log.column_names and pc.any(log["reranked"]).as_py()
    return lists._replace(used=used, is_all_own=not (log["values_used"].null_count or is_reranked))


def _sums_by_text(column: pa.ChunkedArray, weights: Floats) -> dict[str | None, float]:
    encoded = column.dictionary_encode().combine_chunks()
    texts = [*encoded.dictionary.to_pylist(), None]
    sums = sums_by(encoded.indices.fill_null(len(texts) - 1).to_numpy(), weights, len(texts))
    return {text: total for text, total in zip(texts, sums.tolist(), strict=True) if total}


def _allowed(
    side: LiveSide, table: NodeTable, filter: Filter | None, places: dict[str | None, float]
) -> Allowed | None:
    count = len(table.ids)
    passing = np.ones(count, bool)
    if filter is not None:
        with suppress(InvalidInput):  # The lists are older than the loss of a property.
            passing = _padded(side.catalog.passing(filter), side, count)
    elif places.keys() <= {None, EVERYTHING}:
        return None
    return Allowed(_padded(side.listable_with_new, side, count), passing, places)


def _gathered(
    live: LiveGraph,
    tables: list[NodeTable],
    usable: UsablePlaces,
    owners: Mask,
    options: AuditOptions,
    side: int,
    allowed: Allowed | None,
) -> OutsideLists:
    listed = live.sides[live.other_side(side)]
    count = len(tables[live.other_side(side)].ids)
    shown = usable.places.shown_nodes(count)
    population = Population(
        owners=owners,
        listable=shown | _padded(listed.listable_with_new, listed, count),
        degrees=_padded(listed.in_degrees, listed, count),
        sampling="stream" if options.mode == "impressions" else "uniform",
        strangers=int((owners & ~_known(live.sides[side], tables[side])).sum()),
        allowed=allowed,
    )
    audited = groupings(live.base, side, options.attributes, tables)
    coverage = float(shown.sum() / max(population.listable.sum(), 1))
    owner_ids = tables[side].ids.array.filter(owners)
    return OutsideLists(live.base, usable, population, audited, coverage, owner_ids, tables)


def _known(side: LiveSide, table: NodeTable) -> Array:
    """Which nodes of the table have an edge, a property or a label."""
    known = _padded(side.degrees > 0, side, len(table.ids))
    known |= _padded(side.catalog.catalogued(), side, len(table.ids))
    for attribute in table.attributes.values():
        known |= attribute.codes != MISSING
    return known


def as_table(rows: Source | ImpressionLog | Impressions, graph: LiveGraph, side: int) -> pa.Table:
    """A log with ids. The indices of `Impressions` are into the sides of `graph`."""
    if not isinstance(rows, Impressions):
        return (rows if isinstance(rows, ImpressionLog) else read_impressions(rows)).table
    if (rows.ranks < 1).any():
        raise InvalidInput("an impression's `rank` must be a whole number from 1", "impressions")

    def named(indices: Ints, of: LiveSide) -> pa.Array:
        if len(indices) and (indices.min() < 0 or indices.max() >= of.count):
            raise InvalidInput("an impression's index lies outside the graph", "impressions")
        return pa.DictionaryArray.from_arrays(indices, of.ids().array, safe=False)

    columns = {
        "request": rows.requests,
        "node": named(rows.nodes, graph.sides[side]),
        "target": named(rows.targets, graph.sides[graph.other_side(side)]),
        "rank": rows.ranks,
    }
    return pa.table(columns if rows.times is None else columns | {"time": rows.times})


def _padded(values: Array, side: LiveSide, count: int) -> Array:
    """The side's values, and zeros for the nodes that only the impressions name."""
    return np.pad(values[: side.count], (0, count - side.count))
