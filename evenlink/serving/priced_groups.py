"""One attribute on one side, as a model's prices see it and as its lists are counted."""

from functools import cached_property

import numpy as np
from scipy import sparse

from evenlink import metrics
from evenlink.arrays import Floats, Ints
from evenlink.graph.attributes import MISSING, Attribute, first_columns, translation
from evenlink.graph.intersections import present_groups
from evenlink.labels.everyone import Span
from evenlink.labels.known import KnownGroups, Unknowable, sharpening
from evenlink.labels.rounding import unrounded
from evenlink.labels.withheld import withheld_nodes
from evenlink.metrics.gap_bounds import GapBounds
from evenlink.metrics.list_gap import list_distances
from evenlink.model.estimated_groups import classes_in
from evenlink.serving.live_model import LiveModel

_TAIL = 0.025
_UNKNOWN_WEIGHT = 0.01
"""A node of which nothing is known would only water every gap down. It still counts for this
much, so that a list of such nodes is not taken for an empty one."""


class PricedGroups:
    """A node is priced by its class, and counted by its present value where it has one.

    So a withheld node is treated as an unlabelled one is, and still counts for what it is. Nodes
    are indices of the live graph, with -1 for one that it lacks.
    """

    def __init__(
        self, live: LiveModel, side: int, name: str, labels: tuple[str, ...] | None = None
    ) -> None:
        """The model must have the attribute. Its groups are numbered as `labels`, or as it does."""
        trained = live.model.graph.sides[side].attributes
        estimates = live.model.estimated_groups(side)
        self._live, self._side, self._name = live, side, name
        self._number = number = list(trained).index(name)
        self.labels = labels = labels or trained[name].labels
        self.is_withheld = live.model.withholds(side, name)
        """Whether the model was denied some of its values."""
        first, end = first_columns(trained)[number : number + 2]
        rows = live.model.mixtures(side)[:, first:end]
        rows = np.vstack([rows, rows[estimates.unknown[number] if estimates else end - 1]])
        self.mixtures = rows @ np.eye(len(labels) + 1)[translation(trained[name].labels, labels)]
        """Shape (classes + 1, labels + 1). The last row is for a node that the graph lacks."""
        self._counted_mixtures = self.mixtures.copy()
        if estimates and self.is_withheld:
            self._counted_mixtures[[estimates.unknown[number], -1]] *= _UNKNOWN_WEIGHT
        self._classes = np.empty(0, np.int32)
        self._present: tuple[object, Attribute | None] = None, None

    @property
    def classes(self) -> Ints:
        """Each node's class, as it was when the node was trained or first seen here."""
        placed = self._live.sides[self._side]
        known = self._classes
        if len(known) < len(placed.row_of):
            new = classes_in(placed.rows)[placed.row_of[len(known) :], self._number]
            known = self._classes = np.append(known, new)
        return known

    def priced(self, nodes: Ints) -> Floats:
        """The weights that these nodes are priced by. Shape (*nodes.shape, labels + 1)."""
        return self.mixtures[self._class_of(nodes)]

    def counted(self, nodes: Ints) -> Floats:
        """The weights that they are counted by. Chances count as in a regression on them."""
        weights = self._counted_mixtures[self._class_of(nodes)]
        if attribute := self._attribute():
            is_known = (nodes >= 0) & (nodes < len(attribute.codes))
            is_known[is_known] = attribute.codes[nodes[is_known]] != MISSING
            columns = translation(attribute.labels, self.labels)[:-1]
            own = attribute.weights(nodes[is_known]) @ np.eye(weights.shape[-1])[columns]
            weights[is_known] = own @ self._sharpening
        return weights

    def guesses(self, count: int) -> Floats:
        """The chances that the first so many nodes are priced by. Shape (count, labels)."""
        # A group that has since been lost leaves its weight to the others, and a new one gets some.
        chances = self.priced(np.arange(count))[:, :-1] + 1e-9
        return np.asarray(chances / chances.sum(axis=1, keepdims=True))

    def known(self) -> KnownGroups:
        """What a claim can rest on. If no value was withheld, all stand for the few that lack."""
        count = len(self.classes)
        present = self._attribute() or Attribute((), np.full(count, MISSING))
        attribute = present.among(slice(count)).on_labels(self.labels)
        if not self.is_withheld:
            return KnownGroups(attribute, attribute.codes != MISSING)
        sample = withheld_nodes(attribute, self._live.graph.sides[self._side].name)
        return KnownGroups(attribute, sample, self.guesses(count))

    def list_gap(self, owners: Ints, lists: Ints, stand_for: int) -> Span | None:
        """Among the withheld nodes' lists, which are a sample of those of `stand_for` owners."""
        attribute = self._attribute()
        if attribute is None:
            return None
        name_of = self._live.graph.sides[self._side].name
        sample = withheld_nodes(attribute.among(owners), lambda row: name_of(int(owners[row])))
        rows = np.flatnonzero(sample)[np.argsort(owners[sample], kind="stable")]
        nodes, starts = np.unique(owners[rows], return_index=True)
        filled = lists[rows] >= 0
        indptr = np.r_[0, filled.sum(axis=1).cumsum()][np.append(starts, len(rows))]
        count, sizes = len(attribute.labels), attribute.sizes
        codes = attribute.codes[nodes].astype(np.int32)
        large = sizes[:-1] * sizes.sum() >= metrics.LARGE_GROUP * sizes[:-1].sum()
        if not filled.any():
            return None
        shown = lists[rows][filled].astype(np.int32)
        distances = list_distances(indptr, shown, codes, count, np.random.default_rng(0))
        used = np.full(count, len(nodes) / stand_for)
        found = GapBounds(distances, used, 1 - used).widest(large, _TAIL)
        if found is None:
            return None
        span = Span(*np.clip(found, 0, 1).tolist())
        return unrounded(span, attribute, metrics.ListGap.better)

    def _class_of(self, nodes: Ints) -> Ints:
        classes = self.classes
        is_known = (nodes >= 0) & (nodes < len(classes))
        return np.where(is_known, classes[nodes * is_known], -1)

    @cached_property
    def _sharpening(self) -> Floats:
        attribute = self._attribute()
        if attribute is None or not attribute.has_chances.any():
            return np.eye(len(self.labels) + 1)
        try:
            return np.pad(sharpening(attribute.on_labels(self.labels).weights()), (0, 1))
        except Unknowable:
            return np.eye(len(self.labels) + 1)

    def _attribute(self) -> Attribute | None:
        """An intersection is worked out again only after a change, which replaces `attributes`."""
        attributes = self._live.graph.sides[self._side].attributes
        if self._present[0] is not attributes:
            self._present = attributes, present_groups(attributes, self._name)
        return self._present[1]


def places_of(lists: Ints, weights: Floats, listed_nodes: int) -> sparse.csr_array:
    """Shape (lists, listed nodes), from lists with -1 in empty places and each place's weight."""
    rows, ranks = np.nonzero((lists >= 0) & (lists < listed_nodes))
    entries = np.broadcast_to(weights, lists.shape)[rows, ranks], (rows, lists[rows, ranks])
    return sparse.csr_array(entries, shape=(len(lists), listed_nodes))
