"""Keep any one value of a property from filling a list."""

from typing import Any, NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import inline, kernel
from evenlink.model.scratch import scratch
from evenlink.serving.rules import Rotation, Rules
from evenlink.serving.selection import Lists


class Variety(NamedTuple):
    """At most `most` entries of a list may share a value. Every value of a node counts."""

    starts: Ints
    values: Ints
    """Node v has the values `values[starts[v] : starts[v + 1]]`, as codes from 0."""
    most: int

    def extend(self, lists: Lists, offered: Lists) -> None:
        """Append to each of `lists`, in order, the offered entries that keep to the limit."""
        _extend(*self, self._counts(), *lists, *offered)

    def rule_out(
        self, nodes: Ints, rules: Rules, node_of: Ints, table: Floats, rotation: Rotation | None
    ) -> Ints:
        """In a table of rough scores, strike out what can no longer follow each row of `nodes`.

        Gives how many nodes each list has left in each group of the rotation: none if it is full.
        """
        left = np.zeros((len(nodes), len(rotation.sizes) if rotation else 1), np.int64)
        rules = rules._replace(groups=rotation.groups) if rotation else rules
        marks = scratch(len(rules.listable), np.uint8)
        _rule_out(*self, self._counts(), nodes, rules, marks, node_of, table, left)
        return left

    def _counts(self) -> Ints:
        return scratch(int(self.values.max(initial=0)) + 1, np.int32)


@inline
def _count(starts: Ints, values: Ints, nodes: Ints, step: int, counts: Ints) -> None:
    for node in nodes:
        if node >= 0:
            for value in values[starts[node] : starts[node + 1]]:
                counts[value] += step


@inline
def _fits(starts: Ints, values: Ints, most: int, counts: Ints, node: Any) -> bool:
    fullest = 0
    for at in range(starts[node], starts[node + 1]):
        fullest = max(fullest, counts[values[at]])
    return fullest < most


@kernel
def _extend(
    starts: Ints,
    values: Ints,
    most: int,
    counts: Ints,
    nodes: Ints,
    scores: Floats,
    offered: Ints,
    offered_scores: Floats,
) -> None:
    for row, own in enumerate(nodes):
        _count(starts, values, own, 1, counts)
        length = (own >= 0).sum()
        for place, node in enumerate(offered[row]):
            if node >= 0 and length < len(own) and _fits(starts, values, most, counts, node):
                own[length] = node
                scores[row, length] = offered_scores[row, place]
                _count(starts, values, own[length : length + 1], 1, counts)
                length += 1
        _count(starts, values, own, -1, counts)


@kernel
def _rule_out(
    starts: Ints,
    values: Ints,
    most: int,
    counts: Ints,
    nodes: Ints,
    rules: Rules,
    marks: Ints,
    node_of: Ints,
    table: Floats,
    left: Ints,
) -> None:
    listable, barred_starts, barred, _, groups, _ = rules
    for row, own in enumerate(nodes):
        if own[-1] >= 0:
            continue
        gone = np.concatenate((own, barred[barred_starts[row] : barred_starts[row + 1]]))
        gone = gone[(gone >= 0) & (gone < len(marks))]
        marks[gone] = 1
        _count(starts, values, own, 1, counts)
        scores = table[row]
        for column, node in enumerate(node_of):
            is_open = 0 <= node < len(listable) and listable[node] and not marks[node]
            if is_open and _fits(starts, values, most, counts, node):
                left[row, groups[node] if len(groups) else 0] += 1
            else:
                scores[column] = -np.inf
        _count(starts, values, own, -1, counts)
        marks[gone] = 0
