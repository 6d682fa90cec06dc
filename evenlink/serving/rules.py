"""Who may be listed to whom, and which group fills each place."""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, Mask
from evenlink.compute.kernels import kernel, uniform
from evenlink.graph.attributes import Attribute

NOBODY = np.empty(0, np.int32)
_LEAST_DUE = 1e-12
"""A group that is due nothing still fills the places for which no other has a node left."""


class Rules(NamedTuple):
    """The rules of several lists. Nodes go by their numbers in the pool."""

    listable: Mask
    barred_starts: Ints
    barred: Ints
    """The i-th list may not hold `barred[barred_starts[i] : barred_starts[i + 1]]`."""
    tie_order: Ints
    """Of two nodes with equal scores, the lower here comes first."""
    groups: Ints
    """Each node's group, from 0. It is empty if lists are not balanced."""
    turns: Ints
    """The group that fills each place, or -1 once none is left. Shape (lists, k)."""

    def barring(self, nodes: Ints) -> "Rules":
        """The same rules, where each list may not hold its row of `nodes` either."""
        ends = self.barred_starts[1:].repeat(nodes.shape[1])
        starts = self.barred_starts + np.arange(len(nodes) + 1) * nodes.shape[1]
        barred = np.insert(self.barred, ends, nodes.ravel())
        return self._replace(barred_starts=starts, barred=barred)

    def with_places(self, k: int) -> "Rules":
        """The same rules for lists of `k` places, which are not balanced."""
        return self._replace(turns=np.zeros((len(self.turns), k), np.int32))


class Rotation(NamedTuple):
    """The groups that take turns in balanced lists, each as often as it is due."""

    groups: Ints
    sizes: Ints
    """How many listable nodes each group has."""
    seeds: Ints
    due: Floats | None = None
    """Each group's share of the places. By default, its share of what a list may hold."""

    @classmethod
    def of(cls, attribute: Attribute, listable: Mask) -> "Rotation":
        """Nodes without a value are one more group. Both arguments must cover the same nodes."""
        groups = attribute.group_of.astype(np.int32)
        sizes = np.bincount(groups[listable], minlength=attribute.count)
        return cls(groups, sizes, seeds_of([*attribute.labels, ""]))

    def open_sizes(self, rules: Rules) -> Ints:
        """How many nodes of each group each list may hold. Shape (lists, groups)."""
        barred = rules.barred_starts, rules.barred
        return _open_sizes(self.groups, self.sizes, rules.listable, *barred)

    def over(self, rules: Rules, sizes: Ints, seeds: Ints) -> Rules:
        """The rules with turns for groups of these `sizes`, in an order that `seeds` decide."""
        weights = sizes.astype(float)
        if self.due is not None:
            weights[:] = self.due.clip(_LEAST_DUE)
        turns = _turns(sizes, weights, self.seeds, seeds, rules.turns.shape[1])
        return rules._replace(groups=self.groups, turns=turns)


def rules_for(listable: Mask, barred: tuple[Ints, Ints], tie_order: Ints, k: int) -> Rules:
    """The rules of lists of `k` places. `barred` is as `ragged` gives it, a row for each list."""
    one_group = np.zeros((len(barred[0]) - 1, k), np.int32)
    return Rules(listable, *barred, tie_order, NOBODY, one_group)


def seeds_of(texts: Iterable[str]) -> Ints:
    """A seed for each id or label, the same in every process."""
    return np.array([zlib.crc32(text.encode()) for text in texts], np.int64)


@kernel
def _open_sizes(
    groups: Ints, all_sizes: Ints, listable: Mask, barred_starts: Ints, barred: Ints
) -> Ints:
    sizes = np.empty((len(barred_starts) - 1, len(all_sizes)), np.int64)
    for row in range(len(sizes)):
        sizes[row] = all_sizes
        for node in np.unique(barred[barred_starts[row] : barred_starts[row + 1]]):
            if 0 <= node < len(listable) and listable[node]:
                sizes[row, groups[node]] -= 1
    return sizes


@kernel
def _turns(all_sizes: Ints, weights: Floats, group_seeds: Ints, list_seeds: Ints, k: int) -> Ints:
    """A group's j-th turn comes at (j + U) / its weight, for as long as it has nodes.

    U is uniform and seeded, which is what gives a group of 4% its 4% of all top tens.
    """
    turns = np.full((len(list_seeds), k), -1, np.int32)
    phases = np.empty(len(group_seeds))
    keys = np.empty(len(group_seeds))
    for row, sizes in enumerate(all_sizes):
        taken = np.zeros_like(sizes)
        for group in range(len(sizes)):
            phases[group] = uniform(list_seeds[row], group_seeds[group])
            keys[group] = phases[group] / weights[row, group] if sizes[group] else np.inf
        for place in range(min(k, sizes.sum())):
            group = int(keys.argmin())
            turns[row, place] = group
            taken[group] += 1
            next_turn = (taken[group] + phases[group]) / weights[row, group]
            keys[group] = next_turn if taken[group] < sizes[group] else np.inf
    return turns
