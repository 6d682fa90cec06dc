"""Find a graph's policy and what stands in for it, and hold a model that goes live to it."""

from sqlalchemy.orm import Session

from evenlink.graph.live import LiveGraph
from evenlink.model.method import Training, parse_training
from evenlink.model.policy import Policy
from evenlink.training import starting_policy
from evenlink_app.records.keys import Key
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.models import ModelRecord


def stated_policy(graph: GraphRecord) -> Policy | None:
    return None if graph.policy is None else Policy.model_validate(graph.policy)


def public_attributes(graph: GraphRecord) -> list[str]:
    return list((graph.policy or {}).get("public", ()))


def live_training(session: Session, graph: GraphRecord) -> Training | None:
    """The options of the live model, if there is one."""
    row = session.get(ModelRecord, graph.live_model) if graph.live_model else None
    return parse_training(row.params) if row else None


def policy_in_force(session: Session, graph: GraphRecord, contents: LiveGraph) -> Policy:
    """What audits and the monitor start from. Unless it states shares, it has the live model's."""
    return starting_policy(stated_policy(graph), contents, live_training(session, graph))


def check_promotion(key: Key, options: Training, policy: Policy | None) -> None:
    """Lists that may give groups away go live only at the word of a key that may see groups."""
    if not options.is_fair:
        key.require("sensitive", "promoting an unfair model")
    if options.is_weaker_than(policy):
        key.require("sensitive", "a live model with looser `targets` or more `prior_smoothing`")
    if options.groups_at_serving:
        key.require("sensitive", "promoting a model that looks groups up")
