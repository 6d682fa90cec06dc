"""The answers to serving requests, from a model in memory. Nothing here waits on a server."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import orjson
from fastapi import Response
from scipy.special import expit

from evenlink.compute.threads import spans
from evenlink.errors import NotFound
from evenlink.graph.graph import side_number
from evenlink.options import Scoring
from evenlink.serving import ListRequest
from evenlink.serving.answers import Answer, answer_history, answer_nodes, answers_of
from evenlink.serving.effort import is_quick
from evenlink.serving.model_sources import block_size, similar_to
from evenlink.serving.pipeline import Served, serve
from evenlink.serving.source import Source
from evenlink_app.http.schemas import json_response
from evenlink_app.http.threads import Steps
from evenlink_app.impressions.recording import record
from evenlink_app.serving import schemas
from evenlink_app.serving.choosing import Chosen, find_all, list_request, scoring_for

Json = dict[str, Any]
_PLACES_PER_STEP = 10_000
_PAIRS_PER_STEP = 5000
"""These two keep a step to some tens of milliseconds, after which other requests have a turn."""
_REASONS_COST = 25
_QUICK_VALUES = 400


class _Lister:
    """What one request for lists comes to."""

    def __init__(self, chosen: Chosen, asked: schemas.ListQuery | schemas.ListsRequest) -> None:
        self._chosen = chosen
        self._asked = asked
        graph = chosen.recommender.graph
        self.side = side_number(graph.kind, asked.side)
        self.listed = graph.other_side(self.side)
        scoring = scoring_for(asked, chosen.live.scoring, graph, self.side)
        request, self.skipped = list_request(asked, scoring, chosen.recommender, self.listed)
        self.request = request._replace(fallback=asked.fallback, because=asked.because)
        side_name = graph.base.side_names[self.side]
        self.about = _scored(chosen.model, scoring) | {
            "balance": scoring.balance,
            "side": side_name,
        }

    def for_nodes(self, names: list[str]) -> list[Json]:
        found = answer_nodes(self._chosen.recommender, self.side, names, self.request, self._serve)
        return list(map(self._result, names, found))

    def for_history(self, names: list[str]) -> Json:
        recommender = self._chosen.recommender
        history = find_all(recommender.find_listed, self.listed, names)
        self.skipped["history"] = int((history < 0).sum())
        known = history[history >= 0]
        answer = answer_history(recommender, self.side, known, self.request, self._serve)
        return self._result(None, answer)

    def _serve(self, source: Source, request: ListRequest) -> Served:
        served = serve(source, request)
        # A list under other than the live settings is someone's trial.
        if not self._asked.overrides_live:
            record_lists(self._chosen.graph_name, served)
        return served

    def _result(self, owner: str | None, answer: Answer) -> Json:
        return {"node": owner, "source": answer.source, "items": items(answer, self._asked.fields)}


def one_list(chosen: Chosen, asked: schemas.ListQuery) -> Steps[Response]:
    """A `ListAnswer`."""
    lister = _Lister(chosen, asked)
    has_few_values = asked.k * len(asked.fields) <= _QUICK_VALUES
    if not (
        has_few_values and is_quick(chosen.recommender, lister.side, asked.node, lister.request)
    ):
        yield
    (result,) = lister.for_nodes([asked.node])
    if result["source"] == "none":
        raise _unknown_node(", or pass `fallback=popularity`")
    return json_response(lister.about | result)


def many_lists(chosen: Chosen, asked: schemas.ListsRequest) -> Steps[Response]:
    """A `ListsAnswer`."""
    yield
    lister = _Lister(chosen, asked)
    results: list[Json | orjson.Fragment] = []
    if asked.nodes is None:
        results.append(lister.for_history(asked.history or []))
    else:
        cost = (asked.offset + asked.values_per_list) * (_REASONS_COST if asked.because else 1)
        size = min(_PLACES_PER_STEP // cost + 1, block_size(chosen.recommender, lister.side))
        for start, stop in spans(len(asked.nodes), size):
            if start:
                yield
            # Each step writes its own JSON, since one long write would hold up every thread.
            results += map(
                orjson.Fragment, map(orjson.dumps, lister.for_nodes(asked.nodes[start:stop]))
            )
    return json_response(lister.about | {"results": results, "skipped": lister.skipped})


def pair_scores(chosen: Chosen, asked: schemas.ScoresRequest) -> Steps[Response]:
    """A `ScoresAnswer`."""
    yield
    model, recommender, live, _ = chosen
    graph = recommender.graph
    scoring = scoring_for(asked, live.scoring, graph, 0)
    sources = find_all(recommender.find, 0, (source for source, _ in asked.pairs))
    listed = graph.other_side(0)
    targets = find_all(recommender.find_listed, listed, (target for _, target in asked.pairs))
    known = (sources >= 0) & (targets >= 0)
    if graph.kind == "unipartite":
        known &= sources != targets
    # A source's pairs go together, so that its history is read once.
    by_source = np.flatnonzero(known)[np.argsort(sources[known], kind="stable")]
    prior, affinity = np.full((2, len(known)), np.nan)  # orjson writes NaN as null.
    for start, stop in spans(len(by_source), _PAIRS_PER_STEP):
        if start:
            yield
        own = by_source[start:stop]
        prior[own], affinity[own], _ = recommender.parts(sources[own], targets[own], scoring)
    offset = recommender.model.offset(scoring)
    answer = {"scores": expit(prior + affinity + offset), "explanations": None}
    if asked.explain:
        parts = zip(known.tolist(), prior.tolist(), affinity.tolist(), strict=True)
        answer["explanations"] = [
            {"prior": own_prior, "affinity": own_affinity, "offset": offset} if is_known else None
            for is_known, own_prior, own_affinity in parts
        ]
    return json_response(_scored(model, scoring) | answer)


def similar_nodes(
    chosen: Chosen, asked: schemas.SimilarQuery | schemas.SimilarRequest
) -> Steps[Response]:
    """A `SimilarAnswer`."""
    yield
    model, recommender, *_ = chosen
    side = side_number(recommender.graph.kind, asked.side)
    if (node := recommender.find_listed(side, asked.node)) < 0:
        raise _unknown_node()
    request, _ = list_request(asked, Scoring(balance=asked.balance or None), recommender, side)
    (answer,) = answers_of(serve(similar_to(recommender, side, node), request))
    return json_response({"model": model, "items": _named(answer, answer.nodes, asked.fields)})


def items(answer: Answer, fields: Sequence[str]) -> list[Json]:
    """The `items` of a list."""
    entries = _named(answer, answer.nodes, fields)
    for entry, score in zip(entries, answer.scores, strict=True):
        entry["score"] = score
    for entry, reasons in zip(entries, answer.because or (), strict=False):
        entry["because"] = _named(answer, reasons, fields)
    return entries


def record_lists(graph: str, served: Served) -> None:
    """Offer lists to the monitor."""
    owners, pool = served.source.owners, served.source.pool
    for owner, nodes in zip(owners.names, served.lists.nodes, strict=True):
        shown = (pool.name(node) for node in nodes if node >= 0)
        record(graph, owners.side, owner, shown, served.request.offset + 1)


def _scored(model: str, scoring: Scoring) -> Json:
    return {"model": model, "prior": scoring.prior_name, "blend": scoring.blend}


def _named(answer: Answer, nodes: Sequence[int], fields: Sequence[str]) -> list[Json]:
    if not (pool := answer.pool):
        return []
    if not fields:
        return [{"node": pool.name(node)} for node in nodes]
    return [{"node": pool.name(n), "properties": pool.properties(n, fields)} for n in nodes]


def _unknown_node(remedy: str = "") -> NotFound:
    return NotFound(f"no node with an edge has this id: check it and `side`{remedy}", "node")
