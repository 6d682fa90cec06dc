"""Refuse an upload that is sound in itself, but most likely not what its sender meant."""

from collections.abc import Callable

import numpy as np

from evenlink.arrays import Mask
from evenlink.errors import Conflict, InvalidInput
from evenlink.graph.attributes import MISSING, parts_of
from evenlink.graph.catalog import require_apart
from evenlink.graph.graph import SideName, side_number
from evenlink.graph.ids import Ids
from evenlink.graph.live import LiveGraph
from evenlink.graph.live_side import LiveSide
from evenlink_app.backends import Backends
from evenlink_app.graphs.forms import SideForm
from evenlink_app.graphs.revisions import Revision
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.models import ModelRecord


def choose_side(
    graph: LiveGraph, form: SideForm, titled: SideName | None, ids: Ids, usual: SideName
) -> int:
    """Whose file it is: as the form says, else as its id column is `titled`, else the `usual`."""
    if form.side or graph.kind == "unipartite":
        return side_number(graph.kind, form.side)
    if titled:
        return side_number(graph.kind, titled)
    side = side_number(graph.kind, usual)
    other = graph.other_side(side)
    if _likeness(ids, graph.sides[other]) > _likeness(ids, graph.sides[side]):
        raise InvalidInput(
            f"the file's ids look more like those of {graph.base.side_names[other]}s than of "
            f"{usual}s: set `side` to say whose they are",
            "side",
        )
    return side


def labelled(side: LiveSide) -> Mask:
    """Which nodes have a group in some attribute."""
    mask = np.zeros(side.count, bool)
    for attribute in side.attributes.values():
        mask |= attribute.codes != MISSING
    return mask


def catalogued(side: LiveSide) -> Mask:
    """Which nodes have a value for some property."""
    return side.catalog.catalogued()


def require_matches(
    side: LiveSide, ids: Ids, has_values: Callable[[LiveSide], Mask], confirmed: bool
) -> Ids:
    """A file's `ids` must fit the side's nodes with an edge, which this gives.

    `has_values` says which nodes have what the file replaces.
    """
    linked = _linked_ids(side)
    covered = int(np.count_nonzero(side.degrees[: side.count][has_values(side)]))
    matched = int((linked.find(ids.array) >= 0).sum())
    advice = (
        "check that `id` names the column of ids, that `side` is right, and that both files write "
        "their ids alike"
    )
    if not matched:
        raise InvalidInput(f"no id in the file is a node of the graph: {advice}", "id")
    if confirmed:
        return linked
    if 2 * matched < min(len(ids), len(linked)):
        raise InvalidInput(
            f"only {matched:,} of the file's {len(ids):,} ids are among the {len(linked):,} nodes: "
            f"{advice}, or set `confirm`",
            "confirm",
        )
    if 2 * matched < covered:
        raise InvalidInput(
            f"the file has only {matched:,} of the graph's nodes, and more than that would lose "
            "their values: send a few as a change, or set `confirm`",
            "confirm",
        )
    return linked


def require_names_apart(graph: LiveGraph, revision: Revision) -> None:
    """No name may end up as both an attribute and a property."""
    attributes: list[str] = []
    properties: list[str] = []
    for s, side in enumerate(graph.sides):
        attributes += revision.node_tables.get(s, side).attributes
        catalog = revision.catalogs.get(s)
        properties += catalog.properties.column_names if catalog else side.catalog.types
    require_apart(properties, attributes)


def require_live_attributes(
    backends: Backends, record: GraphRecord, graph: LiveGraph, revision: Revision, confirmed: bool
) -> None:
    """The attributes that live lists rest on must stay."""
    dropped = [
        name
        for s, node_table in revision.node_tables.items()
        for name in graph.sides[s].attributes
        if name not in node_table.attributes
    ]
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


def _linked_ids(side: LiveSide) -> Ids:
    return side.ids().take(np.flatnonzero(side.degrees))


def _likeness(ids: Ids, side: LiveSide) -> float:
    """Of the ids that are in a file or have an edge on a side, the share that are both."""
    both = int((_linked_ids(side).find(ids.array) >= 0).sum())
    return both / (len(ids) + side.with_edges - both)
