"""Models as plain arrays and JSON, for storage."""

from dataclasses import fields
from typing import Any

import numpy as np

from evenlink.graph.graph import Graph
from evenlink.graph.packing import Packed, pack_graph, unpack_graph
from evenlink.model.component import COMPONENTS, Component
from evenlink.model.method import parse_training
from evenlink.model.model import Model, Offsets
from evenlink.model.targets import TargetReport


def pack_model(model: Model) -> Packed:
    """Its graph, its options, and each component's fields."""
    packed = pack_graph(model.graph)
    packed.facts["options"] = model.options.model_dump(mode="json")
    packed.facts["offsets"] = [list(each) for each in model.offsets]
    packed.facts["report"] = model.report and model.report.model_dump(mode="json")
    packed.facts["components"] = [
        _pack_component(component, packed, f"component{number}_")
        for number, component in enumerate(model.components)
    ]
    return packed


def unpack_model(packed: Packed, like: Graph | None = None) -> Model:
    """The reverse of `pack_model`. `like` is as for `unpack_graph`."""
    graph = unpack_graph(packed, like=like)
    # This loads the plug-ins, whose components may follow.
    options = parse_training(packed.facts["options"])
    components = [
        _unpack_component(facts, packed, f"component{number}_")
        for number, facts in enumerate(packed.facts["components"])
    ]
    offsets = [Offsets(*each) for each in packed.facts["offsets"]]
    report = packed.facts["report"] and TargetReport.model_validate(packed.facts["report"])
    return Model(options, graph, components, offsets, report)


def _pack_component(component: Component, packed: Packed, prefix: str) -> dict[str, Any]:
    for side, rows in enumerate(component.rows):
        packed.arrays |= {f"{prefix}side{side}_{name}": array for name, array in rows.items()}
    values = {each.name: getattr(component, each.name) for each in fields(component)}
    del values["rows"]
    arrays = [name for name, value in values.items() if isinstance(value, np.ndarray)]
    packed.arrays |= {prefix + name: values.pop(name) for name in arrays}
    rows_named = [list(rows) for rows in component.rows]
    return {"kind": component.kind, "rows": rows_named, "arrays": arrays, "values": values}


def _unpack_component(facts: dict[str, Any], packed: Packed, prefix: str) -> Component:
    rows = tuple(
        {name: packed.arrays[f"{prefix}side{side}_{name}"] for name in names}
        for side, names in enumerate(facts["rows"])
    )
    arrays = {name: packed.arrays[prefix + name] for name in facts["arrays"]}
    return COMPONENTS[facts["kind"]](rows, **arrays, **facts["values"])
