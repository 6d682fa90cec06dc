"""Routes for keys."""

from functools import partial

from evenlink_app.http.access import Call
from evenlink_app.http.routing import needs, router
from evenlink_app.http.schemas import Page, Paging, page
from evenlink_app.keys import issuing
from evenlink_app.keys.schemas import Grant, KeyRequest, KeySummary, NewKey
from evenlink_app.records.keys import SCOPES
from evenlink_app.tables.keys import KeyRecord

routes = router("Keys", "/v1/keys")


@routes.post("", status_code=201, openapi_extra=needs("admin"))
def create_key(call: Call, body: KeyRequest) -> NewKey:
    return issuing.create_key(call.backends, call.key, body)


@routes.get("", openapi_extra=needs("admin"))
def list_keys(call: Call, paging: Paging) -> Page[KeySummary]:
    """Those that reach no further than the caller's."""
    with call.backends.db.read() as session:
        summary = partial(issuing.summarise_key, session)
        keys = page(session, issuing.valid_keys(), KeyRecord.id, paging, summary)
    keys.items = [key for key in keys.items if call.key.covers(key.graphs)]
    return keys


@routes.get("/current", openapi_extra=needs("any"))
async def current_key(call: Call) -> Grant:
    """What the caller's own key may do."""
    graphs = None if call.key.graphs is None else sorted(call.key.graphs)
    return Grant(id=call.key.id, scopes=list(filter(call.key.has, SCOPES)), graphs=graphs)


@routes.delete("/{id}", status_code=204, openapi_extra=needs("admin"))
def revoke_key(call: Call, id: str) -> None:
    """Every replica refuses it within two seconds. Its `schedules` and `webhooks` end with it."""
    issuing.revoke_key(call.backends, call.key, id)
    call.key_ring.refresh()
