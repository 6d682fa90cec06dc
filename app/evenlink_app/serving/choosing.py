"""Work out which model and scoring a request gets, and which nodes it may be shown."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Ints, Mask
from evenlink.graph.live import LiveGraph
from evenlink.options import Scoring
from evenlink.serving import ListRequest, Recommender, can_balance
from evenlink_app.records.keys import Key
from evenlink_app.records.models import no_live_model
from evenlink_app.replica import CachedGraph, Live, Replica
from evenlink_app.serving.schemas import Choice, ListOptions, SimilarOptions


class Chosen(NamedTuple):
    model: str
    recommender: Recommender
    live: Live
    graph_name: str


def permit(key: Key, choice: Choice) -> None:
    """Two scorings of one node, side by side, give away its group."""
    if choice.overrides_live:
        key.require("sensitive", "choosing `model`, `prior`, `blend` or `balance`")


def model_id(live: Live, model: str) -> str:
    if not (id := live.model if model == "live" else model):
        raise no_live_model()
    return id


def chosen_from(served: CachedGraph | None, model: str) -> Chosen | None:
    """If all that is needed is in memory."""
    if served:
        live = served.live
        id = live.model if model == "live" else model
        if id and (loaded := served.loaded.get(id)):
            return Chosen(id, loaded.recommender, live, served.contents.record.name)
    return None


def choose(replica: Replica, name: str, model: str) -> Chosen:
    """May load the graph and the model."""
    if chosen := chosen_from(replica.cached(name), model):
        return chosen
    with replica.current(name) as served:
        id = model_id(served.live, model)
        return Chosen(id, served.recommender(id), served.live, name)


def scoring_for(choice: Scoring, live: Scoring, graph: LiveGraph, side: int) -> Scoring:
    """The request's options over the live ones, for the lists of this side."""
    listed = graph.sides[graph.other_side(side)]
    balance = live.balance if live.balance and can_balance(listed, live.balance) else None
    if choice.balance is not None:
        balance = choice.balance or None
    prior = live if choice.prior is None and choice.blend is None else choice
    if prior is live and balance == live.balance:
        return live
    return Scoring(prior=prior.prior, blend=prior.blend, balance=balance)


def find_all(find: Callable[[int, str], int], side: int, nodes: Iterable[str]) -> Ints:
    """The index that `find` gives each id."""
    return np.array([find(side, node) for node in nodes], np.int32)


def list_request(
    asked: ListOptions | SimilarOptions, scoring: Scoring, recommender: Recommender, listed: int
) -> tuple[ListRequest, dict[str, int]]:
    """What is asked of lists of this side's nodes, and how many ids in it were unknown."""
    catalog = recommender.graph.sides[listed].catalog
    catalog.require(asked.fields, "fields")
    at_most = None
    if asked.diversify is not None:
        catalog.require([asked.diversify], "diversify")
        at_most = asked.diversify, asked.max_per_value
    allowed, unknown = _allowed_by_ids(asked, recommender, listed)
    filters = [] if asked.filter is None else [asked.filter]
    exact = getattr(asked, "exact", False)
    return ListRequest(asked.k, scoring, allowed, filters, asked.offset, exact, at_most), unknown


def _allowed_by_ids(
    asked: object, recommender: Recommender, listed: int
) -> tuple[Mask | None, dict[str, int]]:
    unknown = {"candidates": 0, "exclude": 0, "history": 0}
    wanted = getattr(asked, "candidates", None)
    unwanted = getattr(asked, "exclude", None)
    if wanted is None and not unwanted:
        return None, unknown
    candidates = find_all(recommender.find_listed, listed, wanted or [])
    excluded = find_all(recommender.find_listed, listed, unwanted or [])
    # The unknown ones, as -1, fall on a spare place at the end.
    allowed = np.full(len(recommender.listable(listed)) + 1, wanted is None)
    allowed[candidates] = True
    allowed[excluded] = False
    unknown |= {"candidates": int((candidates < 0).sum()), "exclude": int((excluded < 0).sum())}
    return allowed[:-1], unknown
