"""Refuse an audit that cannot give an honest answer, before any of its work."""

from collections.abc import Mapping
from typing import TypeVar

import numpy as np

from evenlink import metrics
from evenlink.audit.lists.given import given_holdout, index_lists
from evenlink.audit.lists.groups import joint_attribute
from evenlink.audit.options import AuditOptions, Limits
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import NodeTable, parts_of
from evenlink.graph.graph import side_number
from evenlink.graph.live import LiveGraph
from evenlink.model.model import Model
from evenlink.model.policy import Policy
from evenlink.serving.pool import attribute_of, can_balance

AnyLimits = TypeVar("AnyLimits", bound=Limits)


def check(
    options: AuditOptions, graph: LiveGraph, model: Model | None, policy: Policy | None = None
) -> None:
    """Raises `InvalidInput`. Its message gives counts and positions, never a node id."""
    sides = on_each_side(options, graph, policy or Policy())
    side, *_ = [check_settings(each, graph, model) for each in sides]
    if options.lists is not None:
        index_lists(options.lists, graph, side, options.k)
    elif options.test_edges is not None and model:
        given_holdout(options.test_edges, model.graph, options.list_repeats != "exclude")


def on_each_side(options: AuditOptions, graph: LiveGraph, policy: Policy) -> list[AuditOptions]:
    """The options for the side that they name, or else for each whose lists are shown."""
    if options.side:
        return [options]
    sides = policy.shown_sides(graph.kind)[: 1 if options.mode == "lists" else None]
    # As when it is live, `balance` applies to the lists that can hold its groups.
    balance = options.balance or ""
    able = [side for side in sides if can_balance(graph.sides[graph.other_side(side)], balance)]
    found = []
    for side in sides:
        own = options.balance if side in (able or sides) else None
        found.append(
            options.model_copy(update={"side": graph.base.side_names[side], "balance": own})
        )
    return found


def check_settings(options: AuditOptions, graph: LiveGraph, model: Model | None) -> int:
    """All of `check` that needs no pass over the given data. Gives the audited side."""
    side = check_limits(options, graph)
    if not options.judges_a_model:
        return side
    if model is None:
        raise InvalidInput("there is no model to audit: train one, or give `lists`", "model")
    if options.mode == "splits":
        for name in model.graph.attribute_names:
            parts_of(name, graph.attribute_names)
    if options.split not in (None, "random") and graph.base.sides[0].times is None:
        raise InvalidInput("the graph's edges have no times: split at `random`", "split")
    if options.balance is not None:
        attribute_of(graph.sides[graph.other_side(side)], options.balance)
    return side


def check_limits(limits: Limits, graph: LiveGraph) -> int:
    """Refuse a side, attributes or shares that the graph does not have. Gives the side's number."""
    side = side_number(graph.kind, limits.side)
    stated = limits.shares if isinstance(limits.shares, Mapping) else {}
    if not limits.attributes and not stated:
        return side
    tables = _nodes_with_edges(graph)
    for name in limits.attributes or ():
        _require_two_groups(name, graph, tables)
    for name in stated:
        if name not in (limits.attributes or graph.attribute_names):
            raise InvalidInput(f"`shares` names {name!r}, which is not audited", "shares")
        table = tables[graph.other_side(side)]
        listed = joint_attribute(table, parts_of(name, graph.attribute_names))
        metrics.require_groups(stated, name, listed.labels)
    return side


def narrow_limits(limits: AnyLimits, graph: LiveGraph) -> tuple[AnyLimits, list[str]]:
    """Take the attributes and groups that the graph has lost out of limits that once fitted it.

    Also gives a sentence for each loss, which names no group. If every named attribute is lost,
    `attributes` is empty.
    """
    if not limits.attributes and not isinstance(limits.shares, Mapping):
        return limits, []
    tables = _nodes_with_edges(graph)
    attributes = limits.attributes
    shares = limits.shares
    notes = []
    for name in limits.attributes or ():
        try:
            _require_two_groups(name, graph, tables)
        except InvalidInput as error:
            attributes = [each for each in attributes or () if each != name]
            notes.append(f"{name!r} was not judged, so there can be no pass, since {error}.")
    if isinstance(limits.shares, Mapping):
        audited = graph.attribute_names if attributes is None else attributes
        table = tables[graph.other_side(side_number(graph.kind, limits.side))]
        shares = {}
        for name, stated in limits.shares.items():
            if name not in audited:
                notes.append(f"The `shares` of {name!r} were left out, since it was not judged.")
                continue
            labels = joint_attribute(table, parts_of(name, graph.attribute_names)).labels
            shares[name] = {label: share for label, share in stated.items() if label in labels}
            if lost := len(stated.keys() - labels):
                notes.append(f"Groups left out of the `shares` of {name!r}, being gone: {lost}.")
    return limits.model_copy(update={"attributes": attributes, "shares": shares}), notes


def _nodes_with_edges(graph: LiveGraph) -> list[NodeTable]:
    return [
        side.node_table().take(np.flatnonzero(side.degrees[: side.count])) for side in graph.sides
    ]


def _require_two_groups(name: str, graph: LiveGraph, tables: list[NodeTable]) -> None:
    parts = parts_of(name, graph.attribute_names)
    if not any(joint_attribute(table, parts).divides for table in tables):
        raise InvalidInput(
            f"{name!r} has fewer than two groups among the nodes with an edge, so there is "
            "nothing to compare: upload more values, or leave it out",
            "attributes",
        )
