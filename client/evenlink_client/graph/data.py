"""A graph's edges, attributes and catalogue, and what it holds about one node."""

# mypy: no-warn-return-any

from collections.abc import Mapping
from typing import Any, Literal, Unpack

from narwhals.dependencies import is_into_dataframe

from evenlink_client import types
from evenlink_client.flavours import operation
from evenlink_client.frames import Frame, Table, with_ends, with_pairs
from evenlink_client.graph.handle import Handle, NodeId

Side = Literal["user", "item"] | None
Values = Mapping[Any, Mapping[str, Any] | None]
"""For each node's id, its values by name."""


class DataOperations(Handle):
    @operation
    async def create(
        self,
        edges: Table,
        kind: Literal["unipartite", "bipartite", "directed"],
        **options: Unpack[types.CreateGraphOptions],
    ) -> types.GraphSummary:
        """Make the graph from a file or a frame with a row for each edge.

        Args:
            edges: A path or a data frame.
            kind: `bipartite` if the sources are users and the targets items, and `directed` if
                the sources follow the targets.
            options: How to read it, such as the columns `source`, `target` and `time`.

        Example:
            client.graph("shop").create("picks.csv", kind="bipartite")
        """
        form = {"name": self.name, "kind": kind, **options}
        return await self._session.upload("POST", "v1/graphs", edges, form)

    @operation
    async def summary(self) -> types.GraphSummary:
        """The graph's size, revision, attributes and live model."""
        return await self._session.get(self._path())

    @operation
    async def delete(self) -> None:
        """Delete the graph for good, with its models, audits and exports."""
        await self._delete()

    @operation
    async def edges(self, *, seen: bool = False) -> Frame:
        """A row for each edge: `source`, `target`, and any `time` and `weight`.

        `seen` adds the pairs that weigh less than the upload's `min_weight`.
        """
        return await self._session.frame(self._path("edges"), {"seen": seen})

    @operation
    async def neighbours(
        self, node: NodeId, **options: Unpack[types.GetNeighboursOptions]
    ) -> types.History:
        """A node's latest edges, with each neighbour's properties."""
        return await self._session.get(self._path("neighbours"), {"node": node, **options})

    @operation
    async def set_edges(
        self,
        edges: Table,
        *,
        if_revision: int | None = None,
        **options: Unpack[types.ReplaceEdgesOptions],
    ) -> types.GraphSummary:
        """Replace all edges. With `if_revision`, only if the graph is still at that revision."""
        path = self._path("edges")
        return await self._session.upload("PUT", path, edges, options, if_revision=if_revision)

    @operation
    async def change_edges(self, **changes: Unpack[types.ChangeEdgesOptions]) -> types.ChangedGraph:
        """`add` and `remove` pairs or frames. Records and frames to `add` may have more columns."""
        body = with_pairs(changes, "remove")
        if is_into_dataframe(body.get("add", ())):
            body["add"] = with_ends(body["add"]).rows(named=True)
        return await self._repeatable("POST", "edges", body)

    @operation
    async def set_attributes(
        self,
        attributes: Table,
        *,
        if_revision: int | None = None,
        **options: Unpack[types.ReplaceAttributesOptions],
    ) -> types.GraphSummary:
        """Replace one side's attributes, from a row for each node: its id, then its groups."""
        path = self._path("attributes")
        return await self._session.upload("PUT", path, attributes, options, if_revision=if_revision)

    @operation
    async def change_attributes(self, nodes: Values, side: Side = None) -> types.ChangedGraph:
        """Set some nodes' groups, as in `{"ana": {"gender": "f"}}`. None is no value."""
        return await self._repeatable("PATCH", "attributes", _by_node(nodes, side))

    @operation
    async def wanted_labels(
        self, attribute: str, limit: int | None = None, side: Side = None
    ) -> list[types.WantedLabel]:
        """The nodes whose labels would settle most, each with its share of the places."""
        query = {"attribute": attribute, "limit": limit, "side": side}
        return (await self._session.get(self._path("attributes", "wanted"), query))["items"]

    @operation
    async def catalog(self, side: Side = None) -> types.CatalogSummary:
        """One side's properties, with their types and commonest values."""
        return await self._session.get(self._path("catalog"), {"side": side})

    @operation
    async def find(
        self, property: str, text: str, *, side: Side = None, limit: int | None = None
    ) -> types.PropertyMatches:
        """The nodes whose `property` holds this text, those with most edges first."""
        query = {"property": property, "text": text, "side": side, "limit": limit}
        return await self._session.get(self._path("catalog", "matches"), query)

    @operation
    async def set_catalog(
        self,
        catalog: Table,
        *,
        if_revision: int | None = None,
        **options: Unpack[types.ReplaceCatalogOptions],
    ) -> types.GraphSummary:
        """Replace one side's catalogue, from a row for each node: its id, then its properties."""
        path = self._path("catalog")
        return await self._session.upload("PUT", path, catalog, options, if_revision=if_revision)

    @operation
    async def change_catalog(self, nodes: Values, side: Side = None) -> types.ChangedGraph:
        """Set some nodes' properties, as in `{"i7": {"stock": 0}}`. None removes one, or a node."""
        return await self._repeatable("PATCH", "catalog", _by_node(nodes, side))

    @operation
    async def change_hidden(self, **changes: Unpack[types.ChangeHiddenOptions]) -> types.Tally:
        """`add` and `remove` nodes that are in no list."""
        return await self._repeatable("POST", "hidden", changes)

    @operation
    async def hidden(self, side: Side = None, limit: int | None = None) -> list[types.Hidden]:
        """The hidden nodes, of both sides unless `side` names one."""
        return await self._session.pages(self._path("hidden"), limit, side=side)

    @operation
    async def change_blocks(self, **changes: Unpack[types.ChangeBlocksOptions]) -> types.Tally:
        """`add` and `remove` pairs that are never listed to each other."""
        return await self._repeatable("POST", "blocks", with_pairs(changes, "add", "remove"))

    @operation
    async def blocks(self, limit: int | None = None) -> list[types.Block]:
        """The blocked pairs."""
        return await self._session.pages(self._path("blocks"), limit)

    @operation
    async def node(self, node: NodeId, side: Side = None) -> types.NodeData:
        """All that is stored about a node, as an access request asks."""
        return await self._session.get(self._path("node"), {"node": node, "side": side})

    @operation
    async def erase(
        self, node: NodeId, side: Side = None, reference: str | None = None
    ) -> types.Job:
        """Erase a node for good, and wait. The job has the `receipt`, under your `reference`."""
        return await self._run("erasures", {"node": node, "side": side, "reference": reference})

    @operation
    async def start_erasure(
        self, node: NodeId, side: Side = None, reference: str | None = None
    ) -> types.Job:
        """`erase`, without waiting. One pass serves all erasures that are waiting."""
        return await self._start("erasures", {"node": node, "side": side, "reference": reference})

    @operation
    async def receipts(
        self, limit: int | None = None, reference: str | None = None
    ) -> list[types.Receipt]:
        """The receipts of the finished erasures, or of those with this reference, newest first."""
        return await self._session.pages(self._path("erasures"), limit, reference=reference)

    @operation
    async def lift_erasure(self, node: NodeId, side: Side = None) -> None:
        """Let uploads and changes name an erased node again."""
        await self._delete("erasures", node=node, side=side)

    @operation
    async def jobs(self, limit: int | None = None) -> list[types.Job]:
        """The graph's jobs, newest first."""
        return await self._session.pages(self._path("jobs"), limit)

    @operation
    async def events(self, limit: int | None = None) -> list[types.Event]:
        """Which key did what to this graph and when, newest first."""
        return await self._session.pages(self._path("events"), limit)


def _by_node(nodes: Values, side: Side) -> dict[str, object]:
    # JSON takes no numpy integer as a key.
    return {"nodes": {str(node): values for node, values in nodes.items()}, "side": side}
