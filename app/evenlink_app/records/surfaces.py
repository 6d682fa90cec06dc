"""Find a graph's surfaces."""

from sqlalchemy import select
from sqlalchemy.orm import Session

from evenlink.errors import NotFound
from evenlink.serving import SurfaceOptions
from evenlink.serving.live_prices.goals import Use
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.surfaces import SurfaceRecord

BUILT_IN: dict[Use, str] = {
    "lists": "default",
    "similar": "default-similar",
    "rerank": "default-rerank",
}
"""The surface that each kind of request goes to, if it names none."""


def no_such_surface(name: str) -> NotFound:
    return NotFound(
        f"there is no surface named {name!r}: make it with PUT …/surfaces/{name}", "surface"
    )


def find_surface(session: Session, graph: GraphRecord, name: str) -> SurfaceRecord:
    """A built-in one that has no row yet is given as a new row, which is not added."""
    if record := session.get(SurfaceRecord, (graph.id, name)):
        return record
    if name not in BUILT_IN.values():
        raise no_such_surface(name)
    return blank_surface(graph, name)


def surfaces_of(session: Session, graph: GraphRecord) -> list[SurfaceRecord]:
    """All of a graph's surfaces, as `find_surface` gives them."""
    blank = {name: blank_surface(graph, name) for name in BUILT_IN.values()}
    stored = session.scalars(select(SurfaceRecord).filter_by(graph_id=graph.id))
    return list((blank | {row.name: row for row in stored}).values())


def surface_options(session: Session, graph: GraphRecord) -> dict[str, SurfaceOptions]:
    """Those of each of the graph's surfaces, by its name."""
    rows = surfaces_of(session, graph)
    return {row.name: SurfaceOptions.model_validate(row.options) for row in rows}


def blank_surface(graph: GraphRecord, name: str, id: str = "") -> SurfaceRecord:
    return SurfaceRecord(graph_id=graph.id, name=name, id=id, options={}, lists=0, unmet=[])
