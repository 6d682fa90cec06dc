"""What surfaces hold about a node: pins, showings, and the label of a group that was its own."""

from collections.abc import Iterator
from datetime import UTC, datetime

from pydantic import BaseModel
from sqlalchemy.orm import Session

from evenlink.serving.live_prices.ledger import Book
from evenlink.serving.surface_options import Pin
from evenlink_app.records.erased import Erased
from evenlink_app.records.graphs import kind_of
from evenlink_app.records.rows import erases_rows
from evenlink_app.records.showings import edit_pages, pages_of, read_showings
from evenlink_app.records.surfaces import surfaces_of
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.surfaces import ShowingsRecord


class RememberedList(BaseModel):
    time: datetime
    nodes: list[str]


class NodeOnSurface(BaseModel):
    surface: str
    pinned_at: int | None = None
    """Its rank in every list."""
    lists: list[RememberedList] = []
    """Those that it was shown, and that the cap remembers."""
    times_listed: int = 0
    """How many of the lists that the cap remembers held it."""


def node_on_surfaces(
    session: Session, graph: GraphRecord, side: int, node: str
) -> Iterator[NodeOnSurface]:
    """For an access request."""
    other_side = len(graph.node_tables) - 1 - side
    for surface in surfaces_of(session, graph, arms=True):
        found = NodeOnSurface(surface=surface.name)
        for pin in _pins(surface.options):
            if (pin.side_number(kind_of(graph)), pin.node) == (side, node):
                found.pinned_at = pin.rank
        # A list is stored twice if the answer to its commit was lost.
        for shown in dict.fromkeys(read_showings(session, pages_of(surface))):
            if (shown.side, shown.owner) == (side, node):
                time = datetime.fromtimestamp(shown.time, UTC)
                found.lists.append(RememberedList(time=time, nodes=shown.nodes))
            found.times_listed += shown.side == other_side and node in shown.nodes
        if found.pinned_at or found.lists or found.times_listed:
            yield found


@erases_rows
def erase_from_surfaces(session: Session, graph: GraphRecord, erased: Erased) -> None:
    if any(erased.nodes):
        of_graph = ShowingsRecord.graph_id == graph.id
        edit_pages(session, lambda shown: shown.without(erased.nodes), of_graph)
    for surface in surfaces_of(session, graph, arms=True):
        if (options := without_pins(surface.options, graph, erased)) != surface.options:
            surface.options = options
            graph.version += 1
        if erased.groups and surface.book:
            book = Book.from_state(surface.book)
            spared = book.with_only(lambda key, label: erased.spares_group(key.attribute, label))
            surface.book = spared.state()


def without_pins(options: Json, graph: GraphRecord, erased: Erased) -> Json:
    """A surface's stored options, less the pins of erased nodes."""
    pins = _pins(options)
    kept = [pin for pin in pins if erased.spares(pin.side_number(kind_of(graph)), pin.node)]
    if len(kept) == len(pins):
        return options
    return options | {"pins": [pin.model_dump(exclude_unset=True) for pin in kept]}


def _pins(options: Json) -> list[Pin]:
    return list(map(Pin.model_validate, options.get("pins", ())))
