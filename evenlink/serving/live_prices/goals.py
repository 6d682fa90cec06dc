"""What a surface's lists are held to, for each attribute, and the prices that they start from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np

from evenlink.graph.attributes import first_columns
from evenlink.graph.intersections import parts_among
from evenlink.graph.live import LiveGraph
from evenlink.metrics import LARGE_GROUP, Shares
from evenlink.model.aims import Aims
from evenlink.model.model import Model
from evenlink.model.policy import Policy
from evenlink.model.prices import ExposureTerms, PairPrices
from evenlink.model.targets import MEASURES, TargetName, Targets

Use = Literal["lists", "similar", "rerank"]
"""Each has prices of its own, since their scores are on different scales."""
_BY_GROUP: tuple[TargetName, ...] = "exposure_ratio", "segregation"
"""The measures that prices on the listed groups hold."""
LIVE_MEASURES = *_BY_GROUP, "list_gap"


class Level(NamedTuple):
    """A target, and what the training eased it to, if it did."""

    asked: float
    eased_to: float | None = None

    @property
    def held(self) -> float:
        """What prices keep to."""
        return self.asked if self.eased_to is None else self.eased_to


@dataclass(frozen=True, eq=False)
class Goal:
    """One attribute's targets, for the lists of one side."""

    attribute: str
    side: int
    listed: int
    """The side that fills the lists."""
    levels: dict[TargetName, Level]
    shares: Shares
    looks_up: bool
    """Whether the price on segregation may go by the owner's group, and not by its history."""
    trained: dict[str | None, float] = field(default_factory=dict)
    """By label, the prices that the scores hold already."""
    trained_pairs: float = 0.0
    """The sum of the trained prices on pairs of groups that the scores hold."""

    @cached_property
    def limits(self) -> dict[TargetName, float]:
        """What prices keep each measure to."""
        return {measure: level.held for measure, level in self.levels.items()}


def surface_aims(model: Model | None, policy: Policy | None, named: Targets | None) -> Aims:
    """The targets that a surface names, over those of the policy and the model."""
    return (model.options.aims if model else Aims()).under(policy).with_own(named)


def goals_for(graph: LiveGraph, model: Model | None, aims: Aims, use: Use, side: int) -> list[Goal]:
    """For each attribute of the listed nodes that has a target, or a trained price to take off."""
    neighbours = graph.other_side(side)
    listed = side if use == "similar" else neighbours
    held = held_attributes(graph, model, aims)
    goals = []
    for name in dict.fromkeys([*(model.graph.attribute_names if model else ()), *held]):
        having = {each for each, own in enumerate(graph.sides) if parts_among(own.attributes, name)}
        if listed not in having:
            continue
        asked = aims.limits(name) if name in held else {}
        measures = _BY_GROUP if {side, neighbours} <= having else _BY_GROUP[:1]
        levels = {each: _level(model, aims, name, side, each) for each in measures if each in asked}
        trained = _trained(model, name, side) if model and use == "lists" else ({}, 0.0)
        looks_up = bool(model and model.options.groups_at_serving)
        if levels or any(trained):
            goals.append(Goal(name, side, listed, levels, aims.shares, looks_up, *trained))
    return goals


def gap_levels(graph: LiveGraph, model: Model, aims: Aims, side: int) -> dict[str, Level]:
    """The target for the list gap in the lists of one side, for each attribute of their owners.

    As in training, the default one applies only to users' lists of items that lack the attribute.
    """
    owners = model.graph.sides[side].attributes
    listed = model.graph.sides[model.graph.other_side(side)].attributes
    return {
        name: _level(model, aims, name, side, "list_gap")
        for name in held_attributes(graph, model, aims)
        if name in owners and (owners[name].sizes[:-1] >= LARGE_GROUP).sum() > 1
        if "list_gap" in aims.limits(name)
        if "list_gap" in aims.named(name) or (side == 0 and name not in listed)
    }


def held_attributes(graph: LiveGraph, model: Model | None, aims: Aims) -> list[str]:
    """Those of the model, as a policy that has changed since adds to them or leaves them out."""
    if not (model and (names := model.graph.attribute_names)):
        return aims.policy.covered(graph.attribute_names)
    is_same = aims.policy.asks_the_same_as(model.options.aims.policy)
    return names if is_same else aims.policy.covered(names)


def _level(model: Model | None, aims: Aims, name: str, side: int, measure: TargetName) -> Level:
    """A default target that the training gave up as too dear is held at what that reached."""
    asked = aims.limits(name)[measure]
    if not (model and model.report) or measure in aims.named(name) | model.options.aims.named(name):
        return Level(asked)
    outcome = model.report.targets.get(name, {}).get(measure)
    if not outcome or outcome.side != model.graph.side_names[side]:
        return Level(asked)
    fitted = (outcome.reached if outcome.fitted is None else outcome.fitted) or 0
    is_eased = MEASURES[measure].better.is_past(fitted, outcome.asked)
    return Level(asked, round(abs(fitted), 2) if is_eased else None)


def _trained(model: Model, name: str, side: int) -> tuple[dict[str | None, float], float]:
    attributes = model.graph.sides[model.graph.other_side(side)].attributes
    # An impact ratio's prices are mixed with the others. They must stay, so live ones go on top.
    if name not in attributes or "impact_ratio" in model.options.aims.limits(name):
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
            by = model.graph.sides[side if each.looks_up else model.graph.other_side(side)]
            pairs = float(np.sum(each.prices[: first_columns(by.attributes)[-1], columns]))
    return prices, pairs
