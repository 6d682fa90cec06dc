"""Refuse settings that a surface or an arm could not serve, or that the key may not ask for."""

from sqlalchemy.orm import Session

from evenlink.errors import InvalidInput
from evenlink.graph.graph import side_number
from evenlink.graph.live import LiveGraph
from evenlink.model.aims import Aims
from evenlink.model.model import Model
from evenlink.model.policy import Policy
from evenlink.model.targets import DEFAULT_TARGETS
from evenlink.serving import Surface, SurfaceOptions
from evenlink.serving.live_prices.goals import surface_aims
from evenlink.targets.checks import check_named, check_shares
from evenlink_app.http.access import Caller
from evenlink_app.records.erased import are_erased
from evenlink_app.records.graphs import kind_of
from evenlink_app.records.keys import Key
from evenlink_app.records.models import find_model
from evenlink_app.records.policies import check_promotion, stated_policy
from evenlink_app.tables.graphs import GraphRecord


def check_settings(call: Caller, name: str, options: SurfaceOptions, model: str | None) -> None:
    """`model` is the one to keep to. It is loaded, so a corrupt one cannot displace a sound one."""
    with call.replica.current(name) as cached:
        checked = Surface(cached.served(model), options)
        policy = stated_policy(cached.contents.record)
    served = checked.live.model if checked.live else None
    if model and served:
        check_promotion(call.key, served.options, policy)
    _permit(call.key, options, served, policy)
    _check(checked.graph, options)


def require_present(
    session: Session, graph: GraphRecord, options: SurfaceOptions, model: str | None
) -> None:
    """With the graph's row locked: refuses a model that was deleted, and erased pins."""
    if model:
        find_model(session, graph, model)
    for pin in options.pins:
        if are_erased(session, graph, pin.side_number(kind_of(graph)), [pin.node])[0]:
            raise InvalidInput("a pinned node was erased: take it out of `pins`", "pins")


def _permit(key: Key, options: SurfaceOptions, model: Model | None, policy: Policy | None) -> None:
    if not options.live_prices:
        key.require("sensitive", "`live_prices: false`")
    if (named := options.targets) is None:
        return
    usual = surface_aims(model, policy, None), Aims(DEFAULT_TARGETS, policy or Policy())
    # A surface outlasts the live model, so it is held to the policy and the defaults too.
    if any(each.with_own(named).is_looser_than(each) for each in usual):
        key.require(
            "sensitive",
            "a target that is looser than the policy's, the default or the live model's",
        )
    if "shares" in named.model_fields_set:
        key.require("sensitive", "`shares`")


def _check(graph: LiveGraph, options: SurfaceOptions) -> None:
    """Refuse now what every list would be refused for."""
    side = side_number(graph.kind, options.side)
    try:
        _check_properties(graph, side, options)
    except InvalidInput:
        # Similar nodes are drawn from the surface's own side, and lists from the other.
        _check_properties(graph, graph.other_side(side), options)
    if options.targets:
        check_shares(options.targets.shares, graph)
        check_named(Aims().with_own(options.targets), graph)


def _check_properties(graph: LiveGraph, listed: int, options: SurfaceOptions) -> None:
    catalog = graph.sides[listed].catalog
    catalog.require(options.fields, "fields")
    catalog.require([options.diversify] if options.diversify is not None else [], "diversify")
    for filter in options.filter, *(boost.filter for boost in options.boosts):
        catalog.passing(filter or {})
