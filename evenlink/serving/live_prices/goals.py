"""What a surface's lists are held to, for each attribute, and the prices that they start from."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from evenlink.graph.attributes import first_columns
from evenlink.graph.live import LiveGraph
from evenlink.metrics import LARGE_GROUP, Shares
from evenlink.model.model import Model
from evenlink.model.prices import ExposureTerms, PairPrices
from evenlink.model.targets import TargetName, Targets

Use = Literal["lists", "similar", "rerank"]
"""Each has prices of its own, since their scores are on different scales."""
_BY_GROUP: tuple[TargetName, ...] = "exposure_ratio", "segregation"
"""The measures that prices on the listed groups hold."""
LIVE_MEASURES = *_BY_GROUP, "list_gap"


@dataclass(frozen=True, eq=False)
class Goal:
    """One attribute's targets, for the lists of one side."""

    attribute: str
    side: int
    listed: int
    """The side that fills the lists."""
    limits: dict[TargetName, float]
    shares: Shares
    looks_up: bool
    """Whether the price on segregation may go by the owner's group, and not by its history."""
    trained: dict[str | None, float] = field(default_factory=dict)
    """By label, the prices that the scores hold already."""
    trained_pairs: float = 0.0
    """The sum of the trained prices on pairs of groups that the scores hold."""


def surface_targets(model: Model | None, named: Targets | None) -> Targets:
    """The targets that a surface names, over those of the model."""
    defaults = model.options.all_targets if model else Targets()
    return defaults if named is None else named.over(defaults)


def goals_for(
    graph: LiveGraph, model: Model | None, named: Targets | None, use: Use, side: int
) -> list[Goal]:
    """For each attribute of the listed nodes that has a target, or a trained price to take off."""
    neighbours = graph.other_side(side)
    listed = side if use == "similar" else neighbours
    targets = surface_targets(model, named)
    names = model.graph.attribute_names if model else []
    goals = []
    for name in names or graph.attribute_names:
        if name not in graph.sides[listed].attributes:
            continue
        limits = {each: targets.limits[each] for each in _BY_GROUP if each in targets.limits}
        if model:
            limits |= _eased(model, name, side, {*limits} - {*(named.limits if named else ())})
        if not all(name in graph.sides[each].attributes for each in (side, neighbours)):
            limits.pop("segregation", None)
        trained = _trained(model, name, side) if model and use == "lists" else ({}, 0.0)
        looks_up = bool(model and model.options.groups_at_serving)
        if limits or any(trained):
            goals.append(Goal(name, side, listed, limits, targets.shares, looks_up, *trained))
    return goals


def gap_limits(model: Model, named: Targets | None) -> dict[str, float]:
    """The target for the list gap, for each attribute that divides users and that items lack."""
    limit = surface_targets(model, named).list_gap
    if limit is None:
        return {}
    users, items = model.graph.sides[0].attributes, model.graph.sides[-1].attributes
    defaults: set[TargetName] = set() if named and named.list_gap else {"list_gap"}
    return {
        name: _eased(model, name, 0, defaults).get("list_gap", limit)
        for name, attribute in users.items()
        if name not in items and (attribute.sizes[:-1] >= LARGE_GROUP).sum() > 1
    }


def _eased(
    model: Model, name: str, side: int, measures: set[TargetName]
) -> dict[TargetName, float]:
    """What the training reached, for the default targets that it gave up as too dear."""
    outcomes = model.report.targets.get(name, {}) if model.report else {}
    return {
        measure: round(abs(outcome.reached), 2)
        for measure, outcome in outcomes.items()
        if measure in measures - model.options.named_targets
        and not outcome.met
        and outcome.side == model.graph.side_names[side]
    }


def _trained(model: Model, name: str, side: int) -> tuple[dict[str | None, float], float]:
    attributes = model.graph.sides[model.graph.other_side(side)].attributes
    # An impact ratio's prices are mixed with the others. They must stay, so live ones go on top.
    if name not in attributes or model.options.all_targets.impact_ratio:
        return {}, 0.0
    number = list(attributes).index(name)
    columns = slice(*first_columns(attributes)[number : number + 2])
    prices: dict[str | None, float] = {}
    pairs = 0.0
    for each in model.components:
        if isinstance(each, ExposureTerms) and each.side == side:
            labels = *attributes[name].labels, None
            prices = dict(zip(labels, each.prices[columns].tolist(), strict=True))
        if isinstance(each, PairPrices) and each.side == side:
            pairs = float(np.sum(each.prices[:, columns]))
    return prices, pairs
