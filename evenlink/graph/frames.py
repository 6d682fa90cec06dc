"""The ids of pairs and of single values, for lists and scores."""

from collections.abc import Mapping
from typing import Any

from evenlink.readers import EdgeOptions, read_edges
from evenlink.readers.edges import EdgeRows
from evenlink.readers.frames import Frame as Frame
from evenlink.readers.frames import python_ids


def edge_rows(edges: Any, named: Mapping[str, Any]) -> EdgeRows:
    options = EdgeOptions(**named, time="none", weight="none")
    return read_edges(edges, options, bipartite=True).all_rows


def frame_id(value: Any) -> str:
    return str(python_ids([value])[0].as_py())
