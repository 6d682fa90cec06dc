"""Audits of lists that come from no model here: given ones, and impressions."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Array, Ints
from evenlink.audit.lists.evidence import Evidence, Population, Sampling
from evenlink.audit.lists.given import index_lists
from evenlink.audit.lists.groups import Grouping, groupings
from evenlink.audit.lists.impressions import STAND_IN, Impressions, runs_of, usable_places
from evenlink.audit.lists.places import Places
from evenlink.audit.measures.uptake import add_uptake
from evenlink.audit.options import AuditOptions
from evenlink.audit.results import Fairness, Measure, Skipped, System
from evenlink.audit.verdicts.assessment import verdict_on
from evenlink.compute import threads
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import MISSING, NodeTable
from evenlink.graph.graph import Graph
from evenlink.graph.live import LiveGraph
from evenlink.graph.live_side import LiveSide
from evenlink.readers import ImpressionLog, read_impressions
from evenlink.readers.formats import Source


class Judged(NamedTuple):
    """The system `lists`, and what it was measured on."""

    system: System
    graph: Graph
    groupings: dict[str, Grouping]
    places: Places
    owner_count: int
    skipped: dict[Skipped, int]


def judge_lists(graph: LiveGraph, options: AuditOptions, side: int) -> Judged:
    """Judge `options.lists`, as all or as a random sample of the lists of that side."""
    live = graph.rules_over(graph.snapshot())
    given = index_lists(options.lists or {}, live, side, options.k)
    places = Places.of_lists(given.nodes, given.lists)
    tables = [each.node_table() for each in live.sides]
    owners = live.sides[side].degrees[: live.sides[side].count] > 0
    system, audited = _measure(live, tables, places, None, owners, "uniform", options, side)
    return Judged(system, live.base, audited, places, int(owners.sum()), given.skipped)


def judge_impressions(
    graph: LiveGraph, options: AuditOptions, side: int, rows: Source | ImpressionLog | Impressions
) -> Judged:
    """Judge every request as one list. Indices are into the sides of `graph`.

    A list counts whoever it was for. A shown node counts if it has an edge, a property or a label.
    """
    live = graph.rules_over(graph.snapshot())
    listed = live.other_side(side)
    ids = [each.ids() for each in live.sides]
    runs, ids = runs_of(_as_table(rows, graph, side), ids, side)
    tables = [
        NodeTable(own, each.groups_of(own.array))
        for own, each in zip(ids, graph.sides, strict=True)
    ]
    known = _known(live.sides[listed], tables[listed])
    one_sided = live.kind == "unipartite"
    shown = usable_places(runs, live.base.sides[side], known, options.k, one_sided)
    del runs
    owners = np.zeros(len(ids[side]), bool)
    owners[shown.places.owners] = True
    owners &= ~np.asarray(pc.starts_with(ids[side].array, STAND_IN))
    system, audited = _measure(
        live, tables, shown.places, shown.taken_up, owners, "stream", options, side
    )
    return Judged(system, live.base, audited, shown.places, int(owners.sum()), shown.skipped)


def _known(side: LiveSide, table: NodeTable) -> Array:
    """Which nodes of the table have an edge, a property or a label."""
    known = _padded(side.degrees > 0, side, len(table.ids))
    known |= _padded(side.catalog.catalogued(), side, len(table.ids))
    for attribute in table.attributes.values():
        known |= attribute.codes != MISSING
    return known


def _as_table(rows: Source | ImpressionLog | Impressions, graph: LiveGraph, side: int) -> pa.Table:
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


def _measure(
    live: LiveGraph,
    tables: list[NodeTable],
    places: Places,
    taken_up: Places | None,
    owners: Array,
    sampling: Sampling,
    options: AuditOptions,
    side: int,
) -> tuple[System, dict[str, Grouping]]:
    listed = live.sides[live.other_side(side)]
    count = len(tables[live.other_side(side)].ids)
    shown = places.shown_nodes(count)
    listable = shown | _padded(listed.listable_with_new, listed, count)
    degrees = _padded(listed.degrees, listed, count)
    strangers = int((owners & ~_known(live.sides[side], tables[side])).sum())
    population = Population(owners, listable, degrees, sampling, strangers)
    audited = groupings(live.base, side, options.attributes, tables)

    def work(grouping: Grouping) -> Fairness:
        if not grouping.divides:
            return Fairness()
        evidence = Evidence(grouping, places, population, options)
        fairness = verdict_on(evidence, had_labels=not options.labels_withheld)
        if taken_up is not None:
            add_uptake(fairness, evidence, taken_up)
        return fairness

    found = dict(zip(audited, threads.stream(work, audited.values()), strict=True))
    share = float(shown.sum() / max(listable.sum(), 1))
    coverage = Measure.of(share, share, share)
    return System(coverage=coverage, attributes=found), audited


def _padded(values: Array, side: LiveSide, count: int) -> Array:
    """The side's values, and zeros for the nodes that only the impressions name."""
    return np.pad(values[: side.count], (0, count - side.count))
