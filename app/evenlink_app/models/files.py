"""A model is stored as arrays."""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from evenlink.graph.edges import EdgeTable
from evenlink.model.model import Model
from evenlink.model.packing import pack_model, unpack_model
from evenlink_app.graphs.node_data import labels_in, pair_events
from evenlink_app.graphs.schemas import PairEvents
from evenlink_app.records.bundles import Bundle, ProductKind, register_bundles
from evenlink_app.records.erased import Erased, Group, groups_in
from evenlink_app.storage import Storage
from evenlink_app.tables.models import ModelRecord


class NodeInModel(BaseModel):
    """Each of the model's components adds what it holds, such as a row of a table."""

    model_config = ConfigDict(extra="allow")
    model: str
    neighbours: list[str]
    edges: list[PairEvents]
    followers: list[PairEvents] | None = None
    """In a directed graph, the edges that led to it."""
    attributes: dict[str, str | None]
    """As they were when it was trained."""
    vector: list[float] | None = None
    priors: dict[str, Any] | None = None
    cluster: int | None = None
    estimated_groups: dict[str, dict[str, float]] | None = None
    """The chances that its prices go by, for each attribute of which it may use no label."""


class ModelFiles(ProductKind[Model]):
    name = "model"
    table = ModelRecord
    heading = "models"
    entry = NodeInModel

    def read(self, storage: Storage, bundle: Bundle) -> Model:
        return unpack_model(storage.read_packed(bundle.path))

    def write(self, storage: Storage, path: str, content: Model) -> None:
        # The live graph has the seen pairs and the catalogue, so erasure need not look here too.
        storage.write_packed(path, pack_model(replace(content, graph=content.graph.edges_only())))

    def held(self, bundle: Bundle, content: Model, erased: Erased) -> Erased:
        return erased.among(*enumerate(side.ids.array for side in content.graph.sides))

    def without(self, bundle: Bundle, content: Model, erased: Erased) -> Model:
        return _without_nodes(content, erased.nodes)

    def sole_groups(self, storage: Storage, bundle: Bundle, erased: Erased) -> set[Group]:
        before: set[Group] = set()
        after: set[Group] = set()
        for side, nodes in zip(self.read(storage, bundle).graph.sides, erased.nodes, strict=True):
            before |= groups_in(side.attributes)
            after |= groups_in(side.at(side.ids.others(nodes)))
        return before - after

    def describe(self, bundle: Bundle, content: Model, side: int, node: str) -> NodeInModel | None:
        own = content.graph.sides[side]
        other = content.graph.sides[content.graph.other_side(side)]
        index = own.ids.position(node)
        if index < 0:
            return None

        def events_in(table: EdgeTable) -> list[PairEvents]:
            return pair_events(table, table.rows(np.array([index])), other.ids.name)

        return NodeInModel(
            model=bundle.id,
            neighbours=other.ids.take(own.neighbours(index)).names,
            edges=events_in(own),
            followers=own.incoming and events_in(own.incoming),
            attributes=labels_in(own, node),
            **content.describe(side, index),
        )


def _without_nodes(model: Model, erased: list[set[str]]) -> Model:
    """The model less these nodes of each side, or the same object if it has none of them."""
    kept = [side.ids.others(nodes) for side, nodes in zip(model.graph.sides, erased, strict=True)]
    return model if sum(map(len, kept)) == model.graph.node_count else model.restricted(kept)


MODELS = register_bundles(ModelFiles())
