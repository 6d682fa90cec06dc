"""Routes that add, count and delete impressions."""

from collections import Counter
from contextlib import AbstractContextManager
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from fastapi import APIRouter, Form, Query, UploadFile
from pydantic import Field
from starlette.datastructures import Headers
from starlette.routing import Match
from starlette.types import Scope

from evenlink.audit.lists.allowances import Narrowing
from evenlink.errors import NotFound
from evenlink.graph.graph import SideName, side_number
from evenlink.graph.live import LiveGraph
from evenlink.readers import ImpressionOptions, read_impressions
from evenlink.unnamed_files import path_to
from evenlink_app.backends import Backends
from evenlink_app.http.access import Call, Caller, GraphName
from evenlink_app.http.routing import GRAPH, GuardedRoute, needs, router
from evenlink_app.impressions.allowing import allowances
from evenlink_app.impressions.files import ANONYMOUS
from evenlink_app.impressions.reading import stored_files
from evenlink_app.impressions.recording import recording
from evenlink_app.impressions.schemas import (
    MAX_ROWS,
    ImpressionBatch,
    ImpressionTally,
    KnownIds,
    StoredImpressions,
)
from evenlink_app.impressions.storing import add_sent, keep_seconds
from evenlink_app.impressions.upkeep import remove_files, remove_upload
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import find_graph, kind_of
from evenlink_app.records.surfaces import no_such_surface, surface_options
from evenlink_app.replica import Replica
from evenlink_app.schemas import NAME
from evenlink_app.tables.base import new_id

_MULTIPART = "multipart/form-data"


class _FormRoute(GuardedRoute):
    """Leaves all but forms to the next route with its path. One route has one kind of body."""

    def matches(self, scope: Scope) -> tuple[Match, Scope]:
        match, found = super().matches(scope)
        if match is Match.FULL and _MULTIPART not in Headers(scope=scope).get("content-type", ""):
            return Match.NONE, {}
        return match, found


class ImpressionForm(ImpressionOptions):
    file: UploadFile
    side: SideName | None = Field(None, description="Who was shown the lists; `user` by default.")
    surface: str | None = Field(None, pattern=NAME, description="Where all the lists were shown.")
    dry_run: bool = Field(False, description="Say what would be stored, and store nothing.")


UploadId = Annotated[str | None, Query(pattern=r"^[\w-]{1,64}$")]

form_routes = APIRouter(prefix=GRAPH, route_class=_FormRoute, include_in_schema=False)
routes = router("Monitoring", GRAPH)


def background(backends: Backends, replica: Replica) -> AbstractContextManager[None]:
    return recording(backends, replica)


@form_routes.post("/impressions", openapi_extra=needs("write"))
def upload_impressions(
    call: Call, name: GraphName, form: Annotated[ImpressionForm, Form(media_type=_MULTIPART)]
) -> ImpressionTally:
    destination = _Destination(call, name, form.side, form.surface)
    limit = call.backends.settings.max_upload_bytes
    with path_to(form.file.file) as path:
        file = read_impressions(path, form, filename=form.file.filename, max_bytes=limit)
    with call.replica.current(name) as cached:
        known = _known_ids(cached.contents.graph, destination.side, file.table)
    upload = None if form.dry_run else new_id()
    tally = destination.add(file.table, upload, form.dry_run)
    upload = upload if tally["stored"] else None
    return ImpressionTally(**tally, reading=file.reading, known=known, upload=upload)


@routes.post(
    "/impressions",
    openapi_extra=needs("write", values=6 * MAX_ROWS + 10)
    | {"requestBody": {"content": {_MULTIPART: {"schema": ImpressionForm.model_json_schema()}}}},
)
def add_impressions(call: Call, name: GraphName, body: ImpressionBatch) -> ImpressionTally:
    """A row for each place of each list, as JSON or as a `file`. It is safe to send twice."""
    return ImpressionTally(**_Destination(call, name, body.side, body.surface).add(body.table()))


@routes.get("/impressions", openapi_extra=needs("write"))
def count_impressions(call: Call, name: GraphName) -> StoredImpressions:
    with call.backends.db.read() as session:
        graph = find_graph(session, name)
        files = stored_files(session, graph)
        return StoredImpressions(
            rows=sum(file.rows for file in files),
            first=min((file.first for file in files), default=None),
            last=max((file.last for file in files), default=None),
            keep_seconds=keep_seconds(session, graph),
        )


@routes.delete("/impressions", status_code=204, openapi_extra=needs("admin"))
def delete_impressions(call: Call, name: GraphName, upload: UploadId = None) -> None:
    """All of them, or those of one `upload`. Audits and the monitor's series stay."""
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        if upload is None:
            paths = remove_files(session, graph)
        else:
            paths = remove_upload(session, call.backends, graph, upload)
        record_event(session, graph, call.key.id, "deleted_impressions")
    for path in paths:
        call.backends.storage.delete(path)


def _known_ids(graph: LiveGraph, side: int, rows: pa.Table) -> KnownIds:
    counts: dict[str, int] = {}
    for role, number in ("node", side), ("target", graph.other_side(side)):
        ids = pc.unique(rows[role])
        own = graph.sides[number]
        indices = own.ids().find(ids.filter(pc.not_equal(ids, ANONYMOUS)))
        present = np.union1d(np.flatnonzero(own.degrees), np.flatnonzero(own.catalog.catalogued()))
        counts |= {f"{role}s": int(np.isin(indices, present).sum()), f"of_{role}s": len(indices)}
    return KnownIds(**counts)


class _Destination:
    """The graph, the side and the surfaces that a caller's impressions go to."""

    def __init__(self, call: Caller, name: str, side: SideName | None, surface: str | None) -> None:
        self._call = call
        self._surface = surface
        with call.backends.db.read() as session:
            self._graph = find_graph(session, name)
            self._surfaces = surface_options(session, self._graph)
        if surface and surface not in self._surfaces:
            raise no_such_surface(surface)
        side = side or (self._surfaces[surface].side if surface else None)
        self.side = side_number(kind_of(self._graph), side)

    def add(self, rows: pa.Table, upload: str | None = None, dry_run: bool = False) -> Counter[str]:
        """A surface that was named for all rows replaces their column."""
        if self._surface:
            columns = dict(zip(rows.column_names, rows.columns, strict=True))
            rows = pa.table(columns | {"surface": pa.repeat(self._surface, len(rows))})
        elif "surface" in rows.column_names:
            for name in pc.unique(rows["surface"]).drop_null().to_pylist():
                if name not in self._surfaces:
                    raise NotFound(
                        f"the file names the surface {name[:80]!r}, and there is none: make it "
                        "with PUT …/surfaces/NAME, or set `surface_column=none`",
                        "surface_column",
                    )
        backends, key = self._call.backends, self._call.key.id
        return add_sent(backends, self._graph, key, self.side, rows, upload, dry_run, self._allowed)

    def _allowed(self, rows: pa.Table) -> pa.Array:
        """By each surface's filter as it is now, so that changing it leaves these as they are."""
        surfaces = rows["surface"].combine_chunks()
        filters = (self._surfaces[name].filter for name in surfaces.dictionary.to_pylist())
        narrowings = [Narrowing([] if each is None else [each]) for each in filters]
        found = allowances(self._call.replica, self._graph, self.side, narrowings)
        return pa.array(found, pa.string()).dictionary_encode().take(surfaces.indices)
