"""Refuse at once a training that could not succeed, or that the key may not ask for."""

from evenlink.audit import check_gate
from evenlink.targets.checks import check_named
from evenlink.training import trainable, under_policy
from evenlink_app.models.schemas import TrainRequest
from evenlink_app.records.keys import Key
from evenlink_app.records.policies import check_promotion, live_training, stated_policy
from evenlink_app.replica import Replica


def check_training(replica: Replica, key: Key, name: str, request: TrainRequest) -> None:
    options = request.options()
    if options.groups_at_serving:
        key.require("sensitive", "`groups_at_serving`")
    if options.targets and isinstance(options.targets.shares, dict):
        key.require("sensitive", "naming groups in `shares`")
    has_gate_shares = request.gate and request.gate.shares
    with replica.current(name) as cached:
        record = cached.contents.record
        graph = cached.contents.graph.snapshot()
    policy = stated_policy(record)
    if (
        policy
        and policy.shares
        and (has_gate_shares or (options.targets and options.targets.stated_shares))
    ):
        key.require("sensitive", "overriding the policy's `shares`")
    with replica.backends.db.read() as session:
        options = under_policy(options, graph, policy, live_training(session, record))
    # Unless it is told not to, a fair model may go live by itself.
    if request.promote or (request.promote is None and options.is_fair):
        check_promotion(key, options, policy)
    check_named(options.aims, trainable(graph, options))
    if request.gate:
        check_gate(request.gate, graph, policy)
