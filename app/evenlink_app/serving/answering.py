"""The answers to serving requests, from a model in memory. Nothing here waits on a server."""

import numpy as np
import orjson
from fastapi import Response
from scipy.special import expit

from evenlink.compute.threads import spans
from evenlink.errors import NotFound, TooLarge
from evenlink.options import Scoring
from evenlink.serving.answers import Answer, answer_history, answer_nodes, answers_of
from evenlink.serving.effort import is_quick
from evenlink.serving.live_prices.account import LISTS_PER_STEP
from evenlink.serving.model_sources import block_size, similar_to
from evenlink.serving.reasons import MOST_REASONS
from evenlink_app.http.schemas import json_response
from evenlink_app.http.threads import Steps
from evenlink_app.serving import schemas
from evenlink_app.serving.choosing import Chosen, scoring_for
from evenlink_app.serving.showing import Json, Lister

_PLACES_PER_STEP = 10_000
_PAIRS_PER_STEP = 5000
"""These two keep a step to some tens of milliseconds, after which other requests have a turn."""
_REASONS_COST = 25
"""An entry with its reasons takes about as long as this many without."""
_QUICK_VALUES = 400
"""So many properties are read in about a millisecond."""
_MOST_VALUES = 5_000_000
"""An answer is held in memory whole, and this many ids and properties come to about 100 MB."""


def one_list(chosen: Chosen, asked: schemas.ListQuery) -> Steps[Response]:
    """A `ListAnswer`."""
    lister = Lister.of_person(chosen, asked, "lists", asked.overrides_live, asked.node)
    if lister.is_outside:
        return json_response(_about(lister) | _result(lister, asked.node, None))
    chosen, side, request = lister.chosen, lister.side, lister.request
    is_plain = not asked.because and request.k * len(lister.fields) <= _QUICK_VALUES
    if not (is_plain and is_quick(chosen.surface, side, asked.node, request)):
        yield
    (answer,) = answer_nodes(chosen.recommender, side, [asked.node], request, lister.server)
    # This comes first, since an experiment counts those who get no list too.
    result = _result(lister, asked.node, answer)
    if not answer:
        raise _unknown_node(", or pass `fallback=popularity`")
    return json_response(_about(lister) | result)


def many_lists(chosen: Chosen, asked: schemas.ListsRequest) -> Steps[Response]:
    """A `ListsAnswer`."""
    yield
    if asked.history is not None:
        return _list_for_history(chosen, asked, asked.history)
    nodes = asked.nodes or []
    listers = list(Lister.of_people(chosen, asked, asked.overrides_live, nodes))
    # All arms are checked before any is served, so that a refusal counts nobody.
    sizes = [_step_size(lister, asked) for lister, _ in listers]
    first, _ = listers[0]
    results: list[orjson.Fragment | None] = [None] * len(nodes)
    for (lister, places), size in zip(listers, sizes, strict=True):
        for start, stop in spans(len(places), size):
            if start:
                yield
            owners = [nodes[place] for place in places[start:stop]]
            answers = _answers(lister, owners)
            # Each step writes its own JSON, since one long write would hold up every thread.
            for place, owner, answer in zip(places[start:stop], owners, answers, strict=True):
                results[place] = orjson.Fragment(orjson.dumps(_result(lister, owner, answer)))
    about = _about(first)
    if any(lister.chosen.model != first.chosen.model for lister, _ in listers):
        about["model"] = None
    return json_response(about | {"results": results, "skipped": first.unknown})


def _list_for_history(chosen: Chosen, asked: schemas.ListsRequest, history: list[str]) -> Response:
    owner = asked.nodes[0] if asked.nodes else None
    lister = Lister.of_person(chosen, asked, "lists", asked.overrides_live, owner)
    answer = None
    if not lister.is_outside:
        recommender, side = lister.chosen.recommender, lister.side
        nodes = recommender.find_all(recommender.graph.other_side(side), history, listed=True)
        lister.unknown["history"] = int((nodes < 0).sum())
        known = nodes[nodes >= 0]
        answer = answer_history(recommender, side, known, lister.request, lister.server, owner)
    results = [_result(lister, owner, answer)]
    return json_response(_about(lister) | {"results": results, "skipped": lister.unknown})


def _answers(lister: Lister, owners: list[str]) -> list[Answer | None]:
    if lister.is_outside:
        return [None] * len(owners)
    recommender = lister.chosen.recommender
    return answer_nodes(recommender, lister.side, owners, lister.request, lister.server)


def pair_scores(chosen: Chosen, asked: schemas.ScoresRequest) -> Steps[Response]:
    """A `ScoresAnswer`."""
    yield
    recommender = chosen.recommender
    graph = recommender.graph
    scoring = scoring_for(asked, chosen.live.scoring, graph, 0)
    sources = recommender.find_all(0, [source for source, _ in asked.pairs])
    listed = graph.other_side(0)
    targets = recommender.find_all(listed, [target for _, target in asked.pairs], listed=True)
    known = (sources >= 0) & (targets >= 0)
    if graph.kind != "bipartite":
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
    return json_response(_scored(chosen, scoring) | answer)


def similar_nodes(
    chosen: Chosen, asked: schemas.SimilarQuery | schemas.SimilarRequest
) -> Steps[Response]:
    """A `SimilarAnswer`."""
    yield
    recommender = chosen.recommender
    lister = Lister(chosen, asked, "similar", asked.overrides_live)
    if (node := recommender.find_listed(lister.side, asked.node)) < 0:
        raise _unknown_node()
    source = similar_to(recommender, lister.side, node)
    (answer,) = answers_of(lister.server(source, lister.request))
    return json_response({"model": chosen.model} | lister.shown(answer))


def _step_size(lister: Lister, asked: schemas.ListsRequest) -> int:
    """So many of a batch's nodes that no step is long. It refuses too large a batch."""
    if lister.is_outside:
        return _PLACES_PER_STEP
    nodes = asked.nodes or []
    values = lister.request.k * (1 + len(lister.fields))
    if len(nodes) * values * (1 + MOST_REASONS * asked.because) > _MOST_VALUES:
        raise TooLarge(
            f"the answer would hold over {_MOST_VALUES:,} ids and properties: ask for fewer "
            "`nodes` at once, or start an export"
        )
    cost = (asked.offset + values) * (_REASONS_COST if asked.because else 1)
    block = block_size(lister.chosen.recommender, lister.side)
    return min(_PLACES_PER_STEP // cost + 1, block, LISTS_PER_STEP)


def _about(lister: Lister) -> Json:
    chosen, scoring = lister.chosen, lister.request.scoring
    side = chosen.surface.graph.base.side_names[lister.side]
    return _scored(chosen, scoring) | {"balance": scoring.balance, "side": side}


def _scored(chosen: Chosen, scoring: Scoring) -> Json:
    return {"model": chosen.model, "prior": scoring.prior_name, "blend": scoring.blend}


def _result(lister: Lister, owner: str | None, answer: Answer | None) -> Json:
    source = answer.source if answer else "outside" if lister.is_outside else "none"
    return {"node": owner, "source": source} | lister.shown(answer, owner)


def _unknown_node(remedy: str = "") -> NotFound:
    return NotFound(f"no node with an edge has this id: check it and `side`{remedy}", "node")
