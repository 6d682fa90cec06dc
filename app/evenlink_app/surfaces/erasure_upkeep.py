"""What surfaces hold about a node: its pins, and the label of a group that it alone was in."""

from pydantic import BaseModel
from sqlalchemy.orm import Session

from evenlink.serving.live_prices.ledger import Book
from evenlink.serving.surface_options import Pin
from evenlink_app.records.erased import Erased
from evenlink_app.records.graphs import kind_of
from evenlink_app.records.rows import erases_rows
from evenlink_app.records.surfaces import surfaces_of
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.surfaces import SurfaceRecord


class NodeOnSurface(BaseModel):
    surface: str
    pinned_at: int
    """Its rank in every list."""


def node_on_surfaces(
    session: Session, graph: GraphRecord, side: int, node: str
) -> list[NodeOnSurface]:
    """For an access request."""
    return [
        NodeOnSurface(surface=surface.name, pinned_at=pin.rank)
        for surface in surfaces_of(session, graph)
        for pin in _pins(surface)
        if (pin.side_number(kind_of(graph)), pin.node) == (side, node)
    ]


@erases_rows
def erase_from_surfaces(session: Session, graph: GraphRecord, erased: Erased) -> None:
    for surface in surfaces_of(session, graph):
        pins = _pins(surface)
        kept = [pin for pin in pins if erased.spares(pin.side_number(kind_of(graph)), pin.node)]
        if len(kept) < len(pins):
            stored = [pin.model_dump(exclude_unset=True) for pin in kept]
            surface.options = surface.options | {"pins": stored}
            graph.version += 1
        if erased.groups and surface.book:
            book = Book.from_state(surface.book)
            spared = book.with_only(lambda key, label: (key.attribute, label) not in erased.groups)
            surface.book = spared.state()


def _pins(surface: SurfaceRecord) -> list[Pin]:
    return list(map(Pin.model_validate, surface.options.get("pins", ())))
