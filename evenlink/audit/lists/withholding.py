"""Withhold some labels from a model, so that it can be judged on nodes like the unlabelled."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from evenlink.arrays import Mask
from evenlink.audit.lists.evidence import Evidence
from evenlink.audit.lists.groups import Grouping
from evenlink.graph.attributes import MISSING, Attribute, NodeTable, parts_of
from evenlink.graph.graph import Graph
from evenlink.labels.known import KnownGroups
from evenlink.labels.withheld import is_uncertain, withheld_nodes
from evenlink.serving.live_model import LiveModel
from evenlink.serving.priced_groups import PricedGroups
from evenlink.serving.values_used import Used


class Withholding(NamedTuple):
    """A random half of the nodes, whose labels the audit keeps to itself."""

    halves: list[Mask]
    """For each side, over its nodes with an edge."""
    blanked: list[set[str]]
    """For each side, the attributes that those nodes lose."""
    groupings: dict[str, Grouping]
    """The audited attributes with just the withheld labels, on each side that has few."""

    @classmethod
    def of(cls, evidence: Mapping[str, Evidence], graph: Graph, rng: np.random.Generator) -> Self:
        """For attributes of which few nodes have a value."""
        halves = [rng.random(len(side)) < 0.5 for side in graph.sides]
        blanked: list[set[str]] = [set() for _ in graph.sides]
        groupings = {}
        for name, each in evidence.items():
            grouping = each.grouping
            sides = grouping.side, graph.other_side(grouping.side)
            attributes = [grouping.listing, grouping.listed]
            for end, side in enumerate(sides):
                if each.uncertain_ends[end] or grouping.one_sided:
                    blanked[side].update(parts_of(name, graph.attribute_names))
                    attributes[end] = _only(attributes[end], halves[side], others=False)
            groupings[name] = replace(grouping, listing=attributes[0], listed=attributes[1])
        return cls(halves, blanked, groupings)

    def from_graph(self, graph: Graph) -> Graph:
        """The graph as the model and `balance` get it. It must have the same nodes."""
        for side, side_name in enumerate(graph.side_names):
            table = graph.node_table(side)
            attributes = dict(table.attributes)
            for name in self.blanked[side] & attributes.keys():
                attributes[name] = _only(attributes[name], ~self.halves[side], others=True)
            graph = graph.with_attributes(
                NodeTable(table.ids, attributes), side_name, public=attributes
            )
        return graph


def with_withheld_nodes(
    evidence: Evidence, tables: Sequence[NodeTable], used: Used, live: LiveModel | None = None
) -> Evidence:
    """For lists of evenlink's own, which use a withheld node's values only if those are `used`.

    The evidence is as it was if they had the values that a verdict would have to rest on. `tables`
    are each side's nodes, and `live` is the model that made the lists, if it is at hand.
    """
    grouping = evidence.grouping
    sides = grouping.side, grouping.graph.other_side(grouping.side)
    attributes = grouping.listing, grouping.listed
    known = []
    for end, (side, attribute) in enumerate(zip(sides, attributes, strict=True)):
        if not (evidence.few_labels if grouping.one_sided else evidence.uncertain_ends[end]):
            known.append(KnownGroups(attribute, attribute.codes != MISSING))
            continue
        own = grouping.graph.sides[side].attributes
        parts = [
            part for part in parts_of(grouping.name, grouping.graph.attribute_names) if part in own
        ]
        # Of an intersection, the system may have had a part that nearly all nodes have.
        deciding = [part for part in parts if is_uncertain(own[part])] or parts
        if any((side, part) in used for part in deciding):
            return evidence
        guesses = None
        if live and live.model.withholds(side, grouping.name):
            priced = PricedGroups(live, side, grouping.name, attribute.labels)
            guesses = priced.guesses(len(attribute.codes))
        known.append(
            KnownGroups(attribute, withheld_nodes(attribute, tables[side].ids.name), guesses)
        )
    return replace(evidence, known=(known[0], known[1]))


def _only(attribute: Attribute, kept: Mask, *, others: bool) -> Attribute:
    """With the labels of the `kept` nodes, and if `others` of the nodes that follow them."""
    kept = np.pad(kept, (0, len(attribute.codes) - len(kept)), constant_values=others)
    return attribute.only(kept)
