"""Work out which model, surface and scoring a request gets, and which nodes it may be shown."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Mask
from evenlink.graph.graph import side_number
from evenlink.graph.live import LiveGraph
from evenlink.options import Scoring
from evenlink.serving import ListRequest, Recommender, Surface, can_balance
from evenlink.serving.live_model import LiveModel
from evenlink.serving.live_prices.goals import Use
from evenlink_app.records.keys import Key
from evenlink_app.records.models import no_live_model
from evenlink_app.records.surfaces import BUILT_IN, no_such_surface
from evenlink_app.replica import CachedGraph, Live, Replica
from evenlink_app.replica.cached_experiment import CachedArm, CachedExperiment
from evenlink_app.replica.cached_graph import Loaded
from evenlink_app.serving.schemas import Choice, OnSurface, SimilarOptions
from evenlink_app.tables.graphs import GraphRecord

_PASSED_ON = {"offset", "exact", "fallback", "repeats"}


class Chosen(NamedTuple):
    """What answers a request."""

    model: str | None
    """None for an outside arm, and if the graph has no live model."""
    surface: Surface
    surface_name: str
    has_live_prices: bool
    live: Live
    graph: GraphRecord
    experiment: CachedExperiment | None
    """The one that runs on the surface."""
    loaded: Mapping[str, Loaded]
    """It has the models of that one's arms."""

    @property
    def recommender(self) -> Recommender:
        """Raises `Conflict` if there is none."""
        if not isinstance(self.surface.live, Recommender):
            raise no_live_model()
        return self.surface.live

    def experiment_for(self, asked: OnSurface, is_trial: bool) -> CachedExperiment | None:
        """Trials, and the lists of the other side, take no part in it."""
        if not self.experiment or is_trial:
            return None
        if "side" not in asked.model_fields_set:
            return self.experiment
        is_own = side_number(self.surface.graph.kind, asked.side) == self.experiment.side
        return self.experiment if is_own else None

    def in_arm(self, arm: CachedArm) -> "Chosen":
        """What answers the people of one arm."""
        if not (kept := arm.surface):
            return Chosen(None, *self[1:])
        id = kept.model or self.live.model
        over = kept.over(self.loaded[id].recommender if id else self.surface.graph)
        return Chosen(id, over, self.surface_name, self.live.moves_prices_on(kept), *self[4:])


def permit(key: Key, choice: Choice | SimilarOptions) -> None:
    """Two scorings of one node, side by side, give away its group."""
    if choice.overrides_live:
        key.require("sensitive", "choosing `model`, `prior`, `blend` or `balance`")


def chosen_from(cached: CachedGraph | None, model: str, surface: str) -> Chosen | None:
    """If all that is needed is in memory."""
    if not (cached and (kept := cached.surfaces.get(surface))):
        return None
    live, loaded = cached.live, cached.loaded
    experiment = cached.running.get(surface) if model == "live" else None
    own = kept.model or live.model
    id = own if model == "live" else model
    if id and id not in loaded:
        return None
    for each in experiment.models if experiment else ():
        if (needed := each or live.model) and needed not in loaded:
            return None
    served = loaded[id].recommender if id else cached.contents.graph
    over = (
        kept.over(served)
        if id == own
        else Surface(served, kept.options, showings=kept.showings, policy=kept.policy)
    )
    record = cached.contents.record
    return Chosen(id, over, surface, live.moves_prices_on(kept), live, record, experiment, loaded)


def choose(replica: Replica, name: str, model: str, surface: str = BUILT_IN["lists"]) -> Chosen:
    """May load the graph and the models."""
    if (chosen := chosen_from(replica.cached(name), model, surface)) and chosen.model:
        return chosen
    with replica.current(name) as cached:
        if not (kept := cached.surfaces.get(surface)):
            raise no_such_surface(surface)
        experiment = cached.running.get(surface)
        own = {kept.model, *(experiment.models if experiment else ())}
        for id in own if model == "live" else [model]:
            cached.served(id)
        chosen = chosen_from(cached, model, surface)
        assert chosen
        return chosen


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


def scoring_of_sides(
    choice: Scoring, live: Scoring, graph: LiveGraph, sides: Iterable[int]
) -> Scoring:
    """The same for several sides. It has a `balance` if the lists of any of them would."""
    scorings = [scoring_for(choice, live, graph, side) for side in sides]
    return max(scorings, key=lambda each: each.balance is not None)


class Asked(NamedTuple):
    """What a request for lists comes to on a surface."""

    side: int
    request: ListRequest
    fields: list[str]
    unknown: dict[str, int]
    """How many ids of each of its options the graph lacks."""


def resolve(surface: Surface, options: OnSurface, live: Scoring, use: Use = "lists") -> Asked:
    """Refuses a property that the listed nodes lack. `live` is the scoring to start from."""
    graph = surface.graph
    side, request = surface.request(options, cursor=getattr(options, "cursor", None))
    listed = side if use == "similar" else graph.other_side(side)
    fields = surface.shape(options).fields
    graph.sides[listed].catalog.require(fields, "fields")
    graph.sides[listed].catalog.require(request.at_most[:1] if request.at_most else (), "diversify")
    if isinstance(options, Scoring):
        scoring = scoring_for(options, live, graph, side)
    else:
        scoring = Scoring(balance=getattr(options, "balance", None) or None)
    allowed, unknown = _allowed_by_ids(options, surface.live, listed)
    own = {name: getattr(options, name) for name in options.model_fields_set & _PASSED_ON}
    return Asked(side, request._replace(scoring=scoring, allowed=allowed, **own), fields, unknown)


def _allowed_by_ids(
    asked: object, recommender: LiveModel | None, listed: int
) -> tuple[Mask | None, dict[str, int]]:
    unknown = {"candidates": 0, "exclude": 0, "history": 0}
    # pydantic is slow to say that a model lacks a field.
    wanted = vars(asked).get("candidates")
    unwanted = vars(asked).get("exclude")
    if not recommender or (wanted is None and not unwanted):
        return None, unknown
    candidates = recommender.find_all(listed, wanted or [], listed=True)
    excluded = recommender.find_all(listed, unwanted or [], listed=True)
    # The unknown ones, as -1, fall on a spare place at the end.
    allowed = np.full(len(recommender.listable(listed)) + 1, wanted is None)
    allowed[candidates] = True
    allowed[excluded] = False
    unknown |= {"candidates": int((candidates < 0).sum()), "exclude": int((excluded < 0).sum())}
    return allowed[:-1], unknown
