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
_OF_ARM = "/"
"""No request can name a surface with this in its name."""


def surface_of_arm(surface: str, arm: str) -> str:
    """The name of the row that serves an arm while its experiment runs."""
    return surface + _OF_ARM + arm


def shown_on(name: str) -> str:
    """The surface that a row's lists are shown on. Only an arm's row has another name."""
    return name.partition(_OF_ARM)[0]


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


def surfaces_of(session: Session, graph: GraphRecord, arms: bool = False) -> list[SurfaceRecord]:
    """All of a graph's surfaces, as `find_surface` gives them, and with `arms` those of arms."""
    blank = {name: blank_surface(graph, name) for name in BUILT_IN.values()}
    stored = session.scalars(select(SurfaceRecord).filter_by(graph_id=graph.id))
    rows = blank | {row.name: row for row in stored}
    return [row for name, row in rows.items() if arms or shown_on(name) == name]


def kept_models(session: Session, graph: GraphRecord) -> dict[str | None, str]:
    """The models that surfaces and running experiments keep to, each with one such surface."""
    rows = surfaces_of(session, graph, arms=True)
    return {row.model: shown_on(row.name) for row in rows if row.model}


def surface_options(session: Session, graph: GraphRecord) -> dict[str, SurfaceOptions]:
    """Those of each of the graph's surfaces, by its name."""
    rows = surfaces_of(session, graph)
    return {row.name: SurfaceOptions.model_validate(row.options) for row in rows}


def blank_surface(graph: GraphRecord, name: str, id: str = "") -> SurfaceRecord:
    return SurfaceRecord(graph_id=graph.id, name=name, id=id, options={}, lists=0, unmet=[])
