"""What a request allowed of each group, and so what each was due from its list.

An allowance is JSON text: `{attribute: {label: [of its nodes, of its edges]}}`, where the label of
the nodes without a value is empty. It holds shares of each group and not counts, so it stays about
right when more nodes are labelled later.
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy import sparse

from evenlink import metrics
from evenlink.arrays import Floats, Ints, Mask, sums_by
from evenlink.audit.lists.groups import Grouping, joint_attribute
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import Attribute, NodeTable, split_name, translation
from evenlink.graph.filters import Filter
from evenlink.graph.live_side import LiveSide
from evenlink.metrics.sums import quotient

EVERYTHING = ""
"""The allowance of a request that ruled nothing out."""
_DIGITS = 6
_MOST_MASKS = 16
"""Each takes a byte for every node, and every request may bring a filter of its own."""

_Parsed = dict[str, dict[str, list[float]]]
_Sizes = dict[str, Floats]
"""By attribute, each group's nodes and its edges. Shape (2, groups + 1)."""


@dataclass(frozen=True, eq=False)
class Narrowing:
    """How a request narrowed the nodes that its lists could hold."""

    filters: Sequence[Filter] = ()
    candidates: Sequence[str] | None = None
    excluded: Sequence[str] = ()
    is_rerank: bool = False
    """Whether the candidates are another system's items, which need no edge and no property."""

    @property
    def narrows(self) -> bool:
        """Whether it could have ruled any node out."""
        return bool(self.filters or self.excluded) or self.candidates is not None


def allowances_of(
    side: LiveSide, narrowings: Sequence[Narrowing], intersections: Sequence[str] = ()
) -> list[str | None]:
    """For each attribute of the listed side, and these. None if a filter no longer fits it."""
    census = _Census(side, narrowings, intersections)
    found: dict[Narrowing, str] = {}
    for each in set(narrowings):
        with suppress(InvalidInput):
            found[each] = census.allowance(each) if each.narrows else EVERYTHING
    return list(map(found.get, narrowings))


class _Census:
    """Counts groups among a side's nodes, and after those the items that have labels alone."""

    def __init__(
        self, side: LiveSide, narrowings: Sequence[Narrowing], intersections: Sequence[str]
    ) -> None:
        self._side = side
        table = side.node_table()
        self._count = count = len(table.ids)
        self._catalog = side.catalog
        items = {item for each in narrowings if each.is_rerank for item in each.candidates or ()}
        labels = {item: side.labels(item) for item in items if side.index(item) < 0}
        labels = {item: own for item, own in labels.items() if any(own.values())}
        self._unindexed = {item: count + number for number, item in enumerate(labels)}
        self._attributes = {
            name: _extended(attribute, [own[name] for own in labels.values()])
            for name, attribute in table.attributes.items()
        }
        self._listable = np.pad(side.listable_with_new[:count], (0, len(labels)))
        self._degrees = np.pad(side.in_degrees[:count], (0, len(labels)))
        self._known = self._listable.copy()
        for attribute in self._attributes.values():
            self._known |= attribute.codes >= 0
        extended = NodeTable(table.ids.extended(list(labels)), dict(self._attributes))
        for name in {*intersections} - {*table.attributes}:
            with suppress(InvalidInput):  # It has too many groups to be judged.
                parts = split_name(name)
                self._attributes[name] = joint_attribute(extended, parts)
        self._filtered: dict[tuple[tuple[str, bytes], ...], tuple[Mask, _Sizes]] = {}
        self._all = self._passing(())[1]

    def allowance(self, narrowing: Narrowing) -> str:
        passing, sizes = self._passing(narrowing.filters)
        usable = self._known if narrowing.is_rerank else self._listable
        if narrowing.candidates is not None:
            nodes = self._nodes({*narrowing.candidates} - {*narrowing.excluded})
            sizes = self._sizes(nodes[passing[nodes] & usable[nodes]])
        elif narrowing.excluded:
            nodes = self._nodes({*narrowing.excluded})
            less = self._sizes(nodes[passing[nodes] & usable[nodes]])
            sizes = {name: own - less[name] for name, own in sizes.items()}
        shares = {name: dict(self._shares(name, own)) for name, own in sizes.items()}
        return json.dumps(shares, ensure_ascii=False, separators=(",", ":"))

    def _shares(self, name: str, sizes: Floats) -> Iterator[tuple[str, list[float]]]:
        """An empty group is left out, since its last member may have been erased."""
        labels = *self._attributes[name].labels, ""
        shares = (sizes / np.maximum(self._all[name], 1)).T.round(_DIGITS).tolist()
        for group in np.flatnonzero(self._all[name][0] + sizes[0]).tolist():
            yield labels[group], shares[group]

    def _passing(self, filters: Sequence[Filter]) -> tuple[Mask, _Sizes]:
        """The nodes that pass, and the sizes of the groups among those that are listable."""
        key = tuple((name, of.key) for each in filters for name, of in each.root.items())
        if key not in self._filtered:
            passing = np.ones(len(self._listable), bool)
            for each in filters:
                passing &= np.pad(
                    self._catalog.passing(each)[: self._count], (0, len(self._unindexed))
                )
            if len(self._filtered) >= _MOST_MASKS:
                self._filtered.popitem()
            self._filtered[key] = passing, self._sizes(np.flatnonzero(passing & self._listable))
        return self._filtered[key]

    def _nodes(self, ids: set[str]) -> Ints:
        side = self._side
        indices = np.array([side.index(each) for each in ids - side.hidden], np.int64)
        unindexed = [self._unindexed[each] for each in (ids - side.hidden) & self._unindexed.keys()]
        return np.append(indices[(indices >= 0) & (indices < self._count)], unindexed).astype(int)

    def _sizes(self, nodes: Ints) -> _Sizes:
        weights = np.ones(len(nodes)), self._degrees[nodes]
        return {
            name: np.array([sums_by(each.group_of[nodes], own, each.count) for own in weights])
            for name, each in self._attributes.items()
        }


def _extended(attribute: Attribute, further: list[str | None]) -> Attribute:
    """With more nodes, which have these labels."""
    labels = tuple(dict.fromkeys([*attribute.labels, *filter(None, further)]))
    codes = translation((each or "" for each in further), labels)[:-1]
    return Attribute(labels, np.append(attribute.codes, codes))


@dataclass(frozen=True, eq=False)
class Allowed:
    """What the requests behind some lists allowed. Each mask covers the listed side."""

    offered: Mask
    """The nodes that an allowance's shares are of."""
    passing: Mask
    """Those that pass the surface's filter. It stands in wherever there is no allowance."""
    places: dict[str | None, float] = field(default_factory=lambda: {None: 1.0})
    """The rank-weighted places of the lists with each allowance, and of those with none."""

    def due_shares(
        self, shares: metrics.Shares, grouping: Grouping, listable: Mask, degrees: Ints
    ) -> Floats:
        """As `metrics.due_shares`, where each list divides its places among what it allowed."""
        listed = grouping.listed
        by_edges = int(shares == "edges")
        weights = degrees if by_edges else np.ones_like(degrees)
        everything, passing, offered = (
            metrics.group_sums(listed, nodes * weights)
            for nodes in (listable, listable & self.passing, self.offered)
        )
        labels = *listed.labels, ""
        due = np.zeros(listed.count)
        for allowance, places in self.places.items():
            sizes = everything if allowance == EVERYTHING else passing
            recorded = self._parsed.get(allowance, {}).get(grouping.name, {})
            if not recorded.keys().isdisjoint(listed.labels):
                own = [recorded[each][by_edges] if each in recorded else np.nan for each in labels]
                sizes = _sizes_from(np.array(own), offered)
            due += places * metrics.due_by_size(shares, grouping.name, listed.labels, sizes)
        return np.asarray(quotient(due, due.sum()))

    def lacks(self, grouping: Grouping) -> bool:
        """Whether some allowance says nothing of these groups."""
        return grouping.listed.divides and any(
            each.get(grouping.name, {}).keys().isdisjoint(grouping.listed.labels)
            for each in self._parsed.values()
        )

    @cached_property
    def _parsed(self) -> dict[str | None, _Parsed]:
        return {each: json.loads(each) for each in self.places if each}


@dataclass(frozen=True, eq=False)
class OwnNeighbours(Allowed):
    """For lists of repeats alone, each of which could hold only its owner's neighbours."""

    neighbours: sparse.csr_array = field(kw_only=True)
    """Shape (owners, listed nodes)."""
    places_of_owners: Floats = field(kw_only=True)
    """The rank-weighted places of each one's list."""

    def due_shares(
        self, shares: metrics.Shares, grouping: Grouping, listable: Mask, degrees: Ints
    ) -> Floats:
        listed = grouping.listed
        weights = (listable & self.passing) * (degrees if shares == "edges" else 1.0)
        entries = weights, listed.group_of, np.arange(len(weights) + 1)
        by_group = sparse.csr_array(entries, shape=(len(weights), listed.count))
        sizes, rows = np.unique((self.neighbours @ by_group).toarray(), axis=0, return_inverse=True)
        each = [metrics.due_by_size(shares, grouping.name, listed.labels, own) for own in sizes]
        due = sums_by(rows, self.places_of_owners, len(sizes)) @ np.array(each)
        return np.asarray(quotient(due, due.sum()))


def _sizes_from(shares: Floats, offered: Floats) -> Floats:
    """A group whose share is NaN is new, and is taken to be allowed as the others were."""
    is_new = np.isnan(shares)
    sizes = np.where(is_new, 0, shares * np.maximum(offered, 1))
    return np.asarray(sizes + is_new * offered * sizes.sum() / max(offered[~is_new].sum(), 1))
