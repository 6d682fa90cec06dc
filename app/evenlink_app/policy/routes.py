"""Routes for a graph's policy."""

from sqlalchemy.orm import Session

from evenlink.errors import Conflict, InvalidInput, NotFound
from evenlink.graph.catalog import require_apart
from evenlink.graph.live import LiveGraph
from evenlink.model.method import Training
from evenlink.model.policy import Policy
from evenlink.targets.checks import check_policy
from evenlink_app.http.access import Call, Caller, GraphName
from evenlink_app.http.routing import GRAPH, needs, router
from evenlink_app.policy.schemas import PolicyRequest, PolicyState
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.policies import live_training, stated_policy
from evenlink_app.tables.graphs import GraphRecord

routes = router("Policy", GRAPH)
_TRAIN = "Train one with `promote` to have all of the policy hold."


@routes.put("/policy", openapi_extra=needs("write sensitive", values=30_000))
def set_policy(call: Call, name: GraphName, body: PolicyRequest) -> PolicyState:
    """Replaces it. Surfaces, `balance` and later jobs follow at once. No model is trained."""
    return _state(*_replace(call, name, body))


@routes.get("/policy", openapi_extra=needs("sensitive"))
def get_policy(call: Call, name: GraphName) -> PolicyState:
    with call.backends.db.read() as session:
        graph = find_graph(session, name)
        return _state(graph, live_training(session, graph))


@routes.delete("/policy", status_code=204, openapi_extra=needs("write sensitive"))
def delete_policy(call: Call, name: GraphName) -> None:
    """Surfaces return to what the live model was trained to, and audits to its shares."""
    _replace(call, name, None)


def _replace(call: Caller, name: str, policy: Policy | None) -> tuple[GraphRecord, Training | None]:
    """Gives the graph's row as it then is, and the live model's options."""
    with call.replica.current(name) as cached:
        checked = cached.contents.record
        if policy:
            check_policy(policy, cached.contents.graph)
        _require_public(cached.contents.graph, policy.public if policy else [])
    with call.backends.db.write() as session:
        graph = find_graph(session, name, lock=True)
        if (graph.id, graph.erasure_count) != (checked.id, checked.erasure_count):
            raise Conflict("an erasure came between, and may have emptied a group: send it again")
        _store(session, graph, call.key.id, policy)
        live = live_training(session, graph)
    call.replica.refresh(name)
    return graph, live


def _store(session: Session, graph: GraphRecord, key_id: str, policy: Policy | None) -> None:
    stored = policy.model_dump(mode="json") if policy else None
    if stored == graph.policy:
        return
    before, after = stated_policy(graph) or Policy(), policy or Policy()
    if before.model_dump(exclude={"public"}) != after.model_dump(exclude={"public"}):
        graph.policy_changes += 1
    if not before.asks_the_same_as(after):
        # A schedule trains only for a graph that is newer than this.
        graph.schedule_revision = 0
    graph.policy = stored
    graph.version += 1
    record_event(session, graph, key_id, "set_policy" if policy else "deleted_policy")


def _require_public(graph: LiveGraph, public: list[str]) -> None:
    properties = [name for side in graph.sides for name in side.catalog.types]
    try:
        require_apart(properties, graph.attribute_names, public)
    except InvalidInput:
        raise Conflict(
            "an attribute that is also a property must stay `public`: first upload a catalogue "
            "without it",
            "public",
        ) from None


def _state(graph: GraphRecord, live: Training | None) -> PolicyState:
    if not (policy := stated_policy(graph)):
        raise NotFound("the graph has no policy: set one with PUT")
    note = _unfitted(policy, live)
    return PolicyState(**dict(policy), live_model_fitted=not note, notes=[note] if note else [])


def _unfitted(policy: Policy, live: Training | None) -> str | None:
    """What holds of the policy, unless the live model was fitted to it."""
    if not live:
        return "No model is live. The next training starts from this policy."
    if not live.aims.has_targets:
        return f"The live model has no targets, so its surfaces hold none of the policy's. {_TRAIN}"
    if not policy.asks_the_same_as(live.aims.policy):
        return (
            "The live model was fitted to other targets or shares. Surfaces with live prices move "
            "to the policy's as lists are served. Its scores, lists without live prices and "
            f"audits of the model keep the prices of its training. {_TRAIN}"
        )
    if overrides := live.overrides():
        return f"The live model's own options override the policy's {', '.join(overrides)}."
    return None
