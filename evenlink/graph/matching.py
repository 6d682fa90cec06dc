"""Whether the ids of a file of attributes or properties fit a graph, and which side they fit."""

from collections.abc import Sequence

from evenlink.errors import InvalidInput
from evenlink.graph.graph import Kind, SideName, side_names, side_number
from evenlink.graph.ids import Ids


def choose_side(
    linked: Sequence[Ids],
    ids: Ids,
    asked: SideName | None,
    titled: SideName | None,
    usual: SideName,
) -> int:
    """Whose file it is: as was `asked`, else as its id column is `titled`, else the `usual`.

    `linked` are each side's nodes that have an edge.
    """
    kind: Kind = "bipartite" if len(linked) == 2 else "unipartite"
    if asked or kind == "unipartite":
        return side_number(kind, asked)
    side = side_number(kind, titled or usual)
    if not titled and _likeness(ids, linked[1 - side]) > _likeness(ids, linked[side]):
        raise InvalidInput(
            f"the file's ids look more like those of {side_names(kind)[1 - side]}s than of "
            f"{usual}s: set `side` to say whose they are",
            "side",
        )
    return side


def require_matches(linked: Ids, ids: Ids, confirmed: bool, with_values: int = 0) -> None:
    """Refuse a file that fits few of a side's `linked` nodes, or of those `with_values` now."""
    matched = _shared(ids, linked)
    advice = (
        "check that `id` names the column of ids, that `side` is right, and that both files write "
        "their ids alike"
    )
    if not matched:
        raise InvalidInput(f"no id in the file is a node of the graph: {advice}", "id")
    if not confirmed and 2 * matched < min(len(ids), len(linked)):
        raise InvalidInput(
            f"only {matched:,} of the file's {len(ids):,} ids are among the {len(linked):,} nodes: "
            f"{advice}, or set `confirm`",
            "confirm",
        )
    if not confirmed and 2 * matched < with_values:
        raise InvalidInput(
            f"the file has only {matched:,} of the graph's nodes, and more than that would lose "
            "their values: send a few as a change, or set `confirm`",
            "confirm",
        )


def _shared(ids: Ids, linked: Ids) -> int:
    return int((linked.find(ids.array) >= 0).sum())


def _likeness(ids: Ids, linked: Ids) -> float:
    """Of the ids that are in a file or have an edge on a side, the share that are both."""
    both = _shared(ids, linked)
    return both / (len(ids) + len(linked) - both)
