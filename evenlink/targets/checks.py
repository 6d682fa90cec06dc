"""Refuse a policy, shares or a named target that could mean nothing on a graph."""

from evenlink.errors import InvalidInput
from evenlink.graph.attributes import require_attributes, split_name
from evenlink.graph.graph import Graph
from evenlink.graph.intersections import attribute_among, require_on_one_side
from evenlink.graph.live import LiveGraph
from evenlink.metrics import Shares, require_groups
from evenlink.model.aims import Aims
from evenlink.model.policy import Policy


def check_policy(policy: Policy, graph: Graph | LiveGraph) -> None:
    """Raises `InvalidInput` if it names a side, an attribute or a group that the graph lacks."""
    try:
        policy.shown_sides(graph.kind)
    except InvalidInput:
        raise InvalidInput("this graph has only one side: leave `sides` out", "sides") from None
    require_attributes(policy.left_out, graph.attribute_names)
    for name in policy.named:
        require_on_one_side(name, graph)
    check_shares(policy.shares or "members", graph)
    check_named(Aims(policy=policy), graph, policy.covered(graph.attribute_names))


def check_shares(shares: Shares, graph: Graph | LiveGraph) -> None:
    """Refuse stated shares for an attribute or a group that the graph lacks."""
    for name in shares if isinstance(shares, dict) else ():
        require_on_one_side(name, graph)
        for side in graph.sides:
            if attribute := attribute_among(side.attributes, name):
                require_groups(shares, name, attribute.labels)


def check_named(aims: Aims, graph: Graph | LiveGraph, names: list[str] | None = None) -> None:
    """Refuse targets that could not be met on these attributes, by default the graph's."""
    names = graph.attribute_names if names is None else names
    _check_segregation(aims, graph, names)
    stated = aims.shares if isinstance(aims.shares, dict) else {}
    for name in (name for name in names if name not in stated):
        if parts := [part for part in split_name(name) if part in stated]:
            raise InvalidInput(
                f"{parts[0]} has stated shares, which the groups of {name} would undo if they were "
                f"due by their members: state `shares` for {name} too",
                "shares",
            )


def _check_segregation(aims: Aims, graph: Graph | LiveGraph, names: list[str]) -> None:
    """Every other target applies to the lists of some side, whichever nodes have the groups."""
    asked = [name for name in names if "segregation" in aims.named(name)]
    lacking = [name for name in asked if not _is_on_both_ends(name, graph)]
    alone = [name for name in lacking if "segregation" in _own_targets(aims.policy, name)]
    if lacking and (alone or lacking == asked):
        raise InvalidInput(
            "`segregation` needs both ends of a list to have the same groups, which "
            f"{', '.join(alone or lacking)} does not give: leave that target out",
            "targets",
        )


def _own_targets(policy: Policy, name: str) -> list[str]:
    own = policy.attributes.get(name)
    return list(own.limits) if own else []


def _is_on_both_ends(name: str, graph: Graph | LiveGraph) -> bool:
    first, last = (attribute_among(graph.sides[side].attributes, name) for side in (0, -1))
    return bool(first and last and len({*first.labels} & {*last.labels}) > 1)
