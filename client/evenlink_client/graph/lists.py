"""Lists, scores, similar nodes and exports."""

# mypy: no-warn-return-any

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal, Unpack

from evenlink_client import types
from evenlink_client.flavours import operation
from evenlink_client.frames import Frame, Pairs, with_pairs
from evenlink_client.graph.handle import Handle, NodeId


class ListOperations(Handle):
    @operation
    async def recommend(
        self, node: NodeId, **options: Unpack[types.RecommendOptions]
    ) -> types.ListAnswer:
        """One node's list, best first, under `items`.

        Args:
            node: Whom the list is for.
            options: Such as `k`, `filter`, `fields` and `because`.

        Example:
            shop.recommend("u7", k=3, filter={"stock": {"gte": 1}})
        """
        return await self._session.get(self._path("recommendations"), {"node": node, **options})

    @operation
    async def recommend_many(
        self, **options: Unpack[types.RecommendManyOptions]
    ) -> types.ListsAnswer:
        """The lists of up to 1,000 `nodes`, or of one visitor's `history`, under `results`.

        With one node, `history` is what is in its basket now.

        Example:
            shop.recommend_many(nodes=["u7"], history=["i3", "i8"], k=3)
        """
        return await self._repeatable("POST", "recommendations", options)

    @operation
    async def scores(
        self, pairs: Pairs, **options: Unpack[types.ScorePairsOptions]
    ) -> types.ScoresAnswer:
        """The chance that each pair is linked. In a bipartite graph, give the user first."""
        body = with_pairs({"pairs": pairs, **options}, "pairs")
        return await self._repeatable("POST", "scores", body)

    @operation
    async def similar(
        self, node: NodeId, **options: Unpack[types.SimilarNodesAmongOptions]
    ) -> types.SimilarAnswer:
        """The nearest nodes on the same side."""
        # Lists of ids can be too long for a query.
        if "candidates" in options or "exclude" in options:
            return await self._repeatable("POST", "similar", {"node": node, **options})
        return await self._session.get(self._path("similar"), {"node": node, **options})

    @operation
    async def rerank(
        self,
        node: NodeId,
        items: Iterable[Mapping[str, object]],
        **options: Unpack[types.RerankListOptions],
    ) -> types.Reranked:
        """Another system's list of `{node, score}`, balanced, and less what may not be shown."""
        return await self._repeatable("POST", "rerank", {"node": node, "items": items, **options})

    @operation
    async def export(self, **options: Unpack[types.StartExportOptions]) -> Frame:
        """Make every node's list, and wait for its rows: `node`, `rank`, `target` and `score`.

        The export stays on the service until it is deleted.
        """
        job = await self._run("exports", options)
        return await self._session.frame(self._path("exports", job["result"]))

    @operation
    async def start_export(self, **options: Unpack[types.StartExportOptions]) -> types.Job:
        """`export`, without waiting. The job's `result` will be the export's id."""
        return await self._start("exports", options)

    @operation
    async def exports(self, limit: int | None = None) -> list[types.ExportSummary]:
        """The stored exports, newest first."""
        return await self._session.pages(self._path("exports"), limit)

    @operation
    async def read_export(self, id: str) -> Frame:
        """A stored export's rows."""
        return await self._session.frame(self._path("exports", id))

    @operation
    async def save_export(
        self,
        id: str,
        path: str | os.PathLike[str],
        format: Literal["jsonl", "csv", "parquet"] | None = None,
    ) -> None:
        """Stream an export to a file, which appears only once it is whole.

        By default it is in the format that the export was started with.
        """
        with TemporaryDirectory(dir=Path(path).parent) as folder:
            partial = Path(folder, "partial")
            with partial.open("wb") as file:
                await self._session.download(self._path("exports", id), {"format": format}, file)
            partial.replace(path)

    @operation
    async def delete_export(self, id: str) -> None:
        """Delete a stored export."""
        await self._delete("exports", id)
