"""Refuse an upload that is sound in itself, but most likely not what its sender meant."""

import numpy as np

from evenlink.arrays import Mask
from evenlink.errors import Conflict
from evenlink.graph.attributes import MISSING, NodeTable, parts_of, split_name
from evenlink.graph.catalog import Catalog, require_apart
from evenlink.graph.graph import SideName
from evenlink.graph.ids import Ids
from evenlink.graph.live import LiveGraph
from evenlink.graph.live_side import LiveSide
from evenlink.graph.matching import choose_side, require_matches
from evenlink.model.policy import Policy
from evenlink_app.backends import Backends
from evenlink_app.graphs.forms import SideForm
from evenlink_app.graphs.revisions import Revision
from evenlink_app.records.policies import public_attributes, stated_policy
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.models import ModelRecord


def fitting_side(
    graph: LiveGraph, form: SideForm, titled: SideName | None, table: NodeTable
) -> tuple[int, Ids]:
    """The side whose attributes or catalogue the table is, and that side's nodes with an edge."""
    linked = [side.ids().take(np.flatnonzero(side.degrees)) for side in graph.sides]
    is_catalog = isinstance(table, Catalog)
    s = choose_side(linked, table.ids, form.side, titled, "item" if is_catalog else "user")
    side = graph.sides[s]
    has_values = side.catalog.catalogued() if is_catalog else _labelled(side)
    with_values = int(np.count_nonzero(side.degrees[: side.count][has_values]))
    require_matches(linked[s], table.ids, form.confirm, with_values)
    return s, linked[s]


def require_names_apart(record: GraphRecord, graph: LiveGraph, revision: Revision) -> None:
    """No name may end up as both an attribute and a property, unless it is public."""
    attributes: list[str] = []
    properties: list[str] = []
    for s, side in enumerate(graph.sides):
        attributes += revision.node_tables.get(s, side).attributes
        catalog = revision.catalogs.get(s)
        properties += catalog.properties.column_names if catalog else side.catalog.types
    require_apart(properties, attributes, public_attributes(record))


def require_live_attributes(
    backends: Backends, record: GraphRecord, graph: LiveGraph, revision: Revision, confirmed: bool
) -> None:
    """The attributes that live lists or the policy rest on must stay."""
    dropped = [
        name
        for s, node_table in revision.node_tables.items()
        for name in graph.sides[s].attributes
        if name not in node_table.attributes
    ]
    for named in (stated_policy(record) or Policy()).named if dropped else ():
        if lost := [name for name in dropped if name in (named, *split_name(named))]:
            raise Conflict(
                f"the policy names {lost[0]!r}, which this file lacks: include it, or first change "
                "the policy",
                "columns",
            )
    if not dropped or not record.live_model:
        return
    balance = record.live_scoring.get("balance")
    for name in parts_of(balance, graph.attribute_names) if balance else ():
        if name in dropped:
            raise Conflict(
                f"live lists are balanced by {name!r}, which this file lacks: include it, or "
                "first drop `balance` from the live settings",
                "columns",
            )
    with backends.db.read() as session:
        model = session.get(ModelRecord, record.live_model)
        trained_on = model.params["attributes"] if model else ()
    for name in dropped:
        if not confirmed and name in trained_on:
            raise Conflict(
                f"the live model is fair by {name!r}, which this file lacks, so the next one "
                "would not be: include it, check `side`, or set `confirm`",
                "confirm",
            )


def _labelled(side: LiveSide) -> Mask:
    """Which nodes have a group in some attribute."""
    mask = np.zeros(side.count, bool)
    for attribute in side.attributes.values():
        mask |= attribute.codes != MISSING
    return mask
