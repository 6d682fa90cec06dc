"""Read an upload into the parts of a graph that it replaces, without erased nodes."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, cast

import numpy as np
import pyarrow as pa

from evenlink.arrays import Mask
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import NodeTable
from evenlink.graph.catalog import Catalog
from evenlink.graph.edges import EdgeRules
from evenlink.graph.graph import Graph, side_names
from evenlink.graph.ids import Ids
from evenlink.graph.numbering import NumberedRows
from evenlink.graph.tables import mutual_pairs
from evenlink.readers import (
    AttributeFile,
    CatalogFile,
    EdgeFile,
    Labelling,
    read_edges,
)
from evenlink.unnamed_files import path_to
from evenlink_app.backends import Backends
from evenlink_app.graphs.forms import EdgesForm, UploadForm
from evenlink_app.graphs.schemas import UploadSummary
from evenlink_app.records.erased import erased_among
from evenlink_app.records.graphs import kind_of
from evenlink_app.tables.graphs import GraphRecord

File = TypeVar("File")
_COLUMN_OPTIONS = {"source", "target", "same_nodes", "time", "time_format"}
_WEIGHT_OPTIONS = {"weight", "type", "weights", "min_weight"}


@dataclass
class Revision:
    """The parts of a graph that an upload replaces. Tables and catalogues are by side."""

    report: UploadSummary
    edges: Graph | None = None
    node_tables: dict[int, NodeTable] = field(default_factory=dict)
    labelling: Labelling = field(default_factory=Labelling)
    catalogs: dict[int, Catalog] = field(default_factory=dict)


def read_form(backends: Backends, form: UploadForm, read: Callable[..., File], **more: Any) -> File:
    """Read a form's file with one of `evenlink.readers`, by the options in the form."""
    with form.file.file as file, path_to(file) as path:
        limit = backends.settings.max_upload_bytes
        return read(path, form, filename=form.file.filename, max_bytes=limit, **more)


def side_revision(
    backends: Backends,
    file: AttributeFile | CatalogFile,
    table: NodeTable,
    side: int,
    linked: Ids,
    record: GraphRecord,
) -> Revision:
    """`table` holds the file's nodes, and `linked` are those of its side that have an edge."""
    is_erased = _erased(backends, record, side, table.ids.array)
    kept = table.take(np.flatnonzero(~is_erased))
    report = _report(file)
    report.duplicates = file.rows - report.incomplete - len(table.ids)
    report.erased = int(is_erased.sum())
    report.unmatched = int((linked.find(kept.ids.array) < 0).sum())
    report.side = side_names(kind_of(record))[side]
    if isinstance(file, AttributeFile):
        return Revision(report, node_tables={side: kept}, labelling=file.attributes.rules)
    return Revision(report, catalogs={side: cast(Catalog, kept)})


def edges_revision(backends: Backends, form: EdgesForm, record: GraphRecord) -> Revision:
    """The edges and seen pairs of a file, and the attributes that a graph file's nodes have."""
    bipartite, directed = record.kind == "bipartite", record.kind == "directed"
    file = read_form(backends, form, read_edges, bipartite=bipartite, directed=directed)
    report = _report(file)
    meanings = _COLUMN_OPTIONS | _WEIGHT_OPTIONS
    report.options = form.model_dump(mode="json", include=meanings, exclude_defaults=True)
    attributes = file.attributes
    rows = NumberedRows.of(file.all_rows, len(record.node_tables))
    # The ids as text take more memory than all else.
    del file
    pa.default_memory_pool().release_unused()
    if record.erasure_count:
        erased = [_erased(backends, record, s, ids.array) for s, ids in enumerate(rows.ids)]
        names_one = erased[0][rows.sources] | erased[-1][rows.targets]
        report.erased = int(names_one.sum())
        rows.keep(~names_one)
    rules = EdgeRules(form.min_weight, form.weights)
    is_heavy = np.broadcast_to(rules.is_edge(rows.columns.get("weight", np.nan)), len(rows.sources))
    heavy = int(np.count_nonzero(is_heavy))
    report.below_min_weight = len(rows.sources) - heavy
    if record.kind == "unipartite" and report.reading.directed:
        report.reading.lose_direction(mutual_pairs(rows.sources, rows.targets))
    if not bipartite:
        report.self_loops = int(np.count_nonzero((rows.sources == rows.targets) & is_heavy))
    graph = Graph.from_numbered(rows, rules, directed)
    report.duplicates = heavy - report.self_loops - graph.edge_count
    report.repeats = len(graph.edge_table().earlier.times) if graph.sides[0].has_repeats else 0
    if not graph.edge_count:
        raise InvalidInput(
            f"no edge is left of {report.rows:,} rows: {report.self_loops:,} are self-loops, "
            f"{report.below_min_weight:,} are below `min_weight` and {report.erased:,} are erased",
            "file",
        )
    revision = Revision(report, graph)
    if attributes:
        revision.labelling = attributes.rules
        everyone = NodeTable.of(attributes.ids, attributes.labels)
        if not bipartite:
            everyone = everyone.take(np.flatnonzero(~_erased(backends, record, 0, attributes.ids)))
        revision.node_tables = dict(enumerate(graph.by_side(everyone)))
    return revision


def _report(file: EdgeFile | AttributeFile | CatalogFile) -> UploadSummary:
    incomplete = file.reading.skipped.get("incomplete", 0)
    return UploadSummary(rows=file.rows, incomplete=incomplete, reading=file.reading)


def _erased(backends: Backends, record: GraphRecord, side: int, ids: pa.Array) -> Mask:
    with backends.db.read() as session:
        return erased_among(session, record, side, ids)
