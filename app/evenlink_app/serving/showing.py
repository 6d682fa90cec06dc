"""Serve a request's lists on its surface, and give each as JSON."""

import secrets
import time
from functools import cached_property
from typing import Any

from evenlink.audit.lists.allowances import Narrowing
from evenlink.serving.answers import Answer
from evenlink.serving.live_prices.goals import Use
from evenlink_app.impressions.recording import RECORDER, ShownList
from evenlink_app.serving.choosing import Chosen, resolve
from evenlink_app.serving.schemas import ShowingOptions

Json = dict[str, Any]


class Lister:
    """One request for lists, for similar nodes or for a reranking.

    A list under other than the live settings is someone's trial. It gets the prices of the
    training and, like a preview, counts nowhere.
    """

    def __init__(self, chosen: Chosen, options: ShowingOptions, use: Use, is_trial: bool) -> None:
        self._chosen = chosen
        self._options = options
        self._use = use
        self._because = getattr(options, "because", False)
        self._counts = not (is_trial or options.preview)
        resolved = resolve(chosen.surface, options, chosen.live.scoring, use)
        self.side, self.request, self.fields, self.unknown = resolved
        live_prices = chosen.has_live_prices and not is_trial
        self.server = chosen.surface.server(counts=self._counts, live_prices=live_prices)

    def shown(self, answer: Answer | None) -> Json:
        """The `items`, `request` and `next` of a list that `server` made."""
        if not answer:
            return {"items": [], "request": None, "next": None}
        request = secrets.token_hex(8)
        # An impression is of a node on the other side, which a similar node need not be.
        is_impression = self._counts and self._use != "similar"
        if is_impression and (graph := RECORDER.sampled(self._chosen.graph.name)):
            RECORDER.add(graph, self._as_recorded(answer, request))
        return {"items": self._items(answer), "request": request, "next": answer.next_cursor()}

    def _as_recorded(self, answer: Answer, request: str) -> ShownList:
        return ShownList(
            side=self.side,
            surface=self._chosen.surface_name,
            narrowing=self._narrowing,
            request=request,
            node=answer.owner,
            targets=answer.names,
            first_rank=answer.served.first_rank,
            time=time.time(),
        )

    @cached_property
    def _narrowing(self) -> Narrowing:
        filters = self.request.filters
        if self._use == "rerank":
            items = [item.node for item in getattr(self._options, "items", ())]
            return Narrowing(filters, items, is_rerank=True)
        candidates = getattr(self._options, "candidates", None)
        return Narrowing(filters, candidates, getattr(self._options, "exclude", ()))

    def _items(self, answer: Answer) -> list[Json]:
        items = self._described(answer, answer.nodes, answer.names)
        if self._use != "similar":
            for item, score in zip(items, answer.scores, strict=True):
                item["score"] = score
        if self._because:
            name = answer.served.source.pool.name
            for item, reasons in zip(items, answer.because(), strict=True):
                item["because"] = self._described(answer, reasons, list(map(name, reasons)))
        return items

    def _described(self, answer: Answer, nodes: list[int], names: list[str]) -> list[Json]:
        items: list[Json] = [{"node": name} for name in names]
        if self.fields:
            for item, node in zip(items, nodes, strict=True):
                item["properties"] = answer.served.source.pool.properties(node, self.fields)
        return items
