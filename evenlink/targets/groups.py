"""The groups of one attribute, as a training meets them in the lists of one side."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evenlink import metrics
from evenlink.arrays import Floats, Ints, Mask
from evenlink.graph.attributes import MISSING, Attribute, first_columns
from evenlink.graph.graph import Graph
from evenlink.metrics.sums import quotient
from evenlink.model.estimated_groups import classes_in
from evenlink.model.model import Model
from evenlink.serving import Recommender
from evenlink.serving.priced_groups import PricedGroups


@dataclass(frozen=True, eq=False)
class ListGroups:
    """The groups of the lists' owners and of the listed nodes. A side that has none is one."""

    name: str
    graph: Graph
    side: int
    is_sample: bool
    """Whether prices are fitted on only some of the lists."""
    listing: Attribute
    listed: Attribute
    listable: Mask
    due: Floats
    """The share of the places that each listed group is due."""
    leanings: Floats | None
    """The listed nodes' leanings towards the listing groups, if the model has them."""
    listing_weights: metrics.Membership
    listed_weights: metrics.Membership
    """What the nodes count by. Unlike `listing` and `listed`, they hold chances."""

    @property
    def has_chances(self) -> bool:
        """Whether the listed nodes count by chances."""
        return not isinstance(self.listed_weights, Attribute)

    @cached_property
    def large_listed(self) -> Mask:
        """The listed groups with enough listable nodes for a target."""
        return metrics.group_sums(self.listed_weights, self.listable) >= metrics.LARGE_GROUP

    @cached_property
    def large_listing(self) -> Mask:
        """The listing groups with enough nodes. Those without a value are not one."""
        sizes = metrics.group_sums(self.listing_weights, np.ones(len(self.listing.codes)))
        return self.listing.named(sizes >= metrics.LARGE_GROUP)

    @property
    def listing_columns(self) -> slice:
        """Where the listing groups lie in `Prices`, which has those of all attributes."""
        return _columns(self.graph, self.side, self.name)

    @property
    def listed_columns(self) -> slice:
        """Where the listed groups lie in `Prices`."""
        return _columns(self.graph, self.graph.other_side(self.side), self.name)

    def place_table(self, owners: Ints, lists: Ints, by_rank: bool = True) -> Floats:
        """The places that each listing group gives to each listed group."""
        weights = self.listing_weights, self.listed_weights
        return metrics.place_table(owners, lists, *weights, by_rank=by_rank)


def list_groups(recommender: Recommender, side: int, is_sample: bool) -> Iterator[ListGroups]:
    """For each of the model's attributes."""
    graph = recommender.model.graph
    other = graph.other_side(side)
    listable = recommender.listable(other)
    degrees = recommender.graph.sides[other].in_degrees[: len(listable)]
    leanings = recommender.sides[other].rows.get("leanings")
    for name in graph.attribute_names:
        listing = _trained_groups(recommender, side, name)
        listed = _trained_groups(recommender, other, name)
        aims = recommender.model.options.aims
        shares = aims.shares if name in graph.sides[other].attributes else "members"
        weights = (
            _weights(recommender, side, name, listing),
            _weights(recommender, other, name, listed),
        )
        due = metrics.due_shares(shares, name, listed, listable, degrees, weights[1])
        yield ListGroups(
            name, graph, side, is_sample, listing, listed, listable, due, leanings, *weights
        )


def _weights(
    recommender: Recommender, side: int, name: str, trained: Attribute
) -> metrics.Membership:
    if not recommender.model.withholds(side, name):
        return trained
    return PricedGroups(recommender, side, name).counted(np.arange(len(trained.codes)))


def _trained_groups(recommender: Recommender, side: int, name: str) -> Attribute:
    """The attribute as the model stores it, which covers the catalogue's nodes too."""
    graph = recommender.model.graph
    attributes = graph.sides[side].attributes
    columns = recommender.sides[side].rows["trained_groups"]
    if name not in attributes:
        return Attribute(("everyone",), np.zeros(len(columns), np.int32))
    codes = columns[:, list(attributes).index(name)] - _columns(graph, side, name).start
    labels = attributes[name].labels
    return Attribute(labels, np.where(codes < len(labels), codes, MISSING))


def _columns(graph: Graph, side: int, name: str) -> slice:
    attributes = graph.sides[side].attributes
    number = list(attributes).index(name)
    return slice(*first_columns(attributes)[number : number + 2])


def likely_groups(model: Model, side: int) -> Floats:
    """For a node of this side with a neighbour in each group, the chances of its own groups.

    Shape (listed groups, listing groups), with each attribute in a block of its own.
    """
    other_side = model.graph.other_side(side)
    mine, theirs = model.graph.sides[side], model.graph.sides[other_side]
    my_classes, their_classes = classes_in(model.rows[side]), classes_in(model.rows[other_side])
    my_mixtures, their_mixtures = model.mixtures(side), model.mixtures(other_side)
    likely = np.zeros((len(their_mixtures), len(my_mixtures)))
    shared = [name for name in mine.attributes if name in theirs.attributes]
    for name in shared:
        own = my_classes[:, list(mine.attributes).index(name)].repeat(mine.degrees)
        other = their_classes[:, list(theirs.attributes).index(name)][mine.indices]
        edges = np.bincount(other * likely.shape[1] + own, minlength=likely.size)
        likely += edges.reshape(likely.shape)
    likely = their_mixtures.T @ likely @ my_mixtures
    return quotient(likely, likely.sum(axis=1, keepdims=True))
