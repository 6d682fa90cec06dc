"""The last stage of a list: put scored candidates in their places."""

from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import kernel
from evenlink.serving.rules import Rules


class Lists(NamedTuple):
    """A row for each owner, best first. Both have shape (owners, k).

    A short list ends in the node -1, with the score 0.
    """

    nodes: Ints
    scores: Floats

    @classmethod
    def empty(cls, count: int, places: int) -> "Lists":
        """Lists with nothing in their places yet."""
        return cls(np.full((count, places), -1, np.int32), np.zeros((count, places)))

    @classmethod
    def joined(cls, parts: list["Lists"], axis: int = 0) -> "Lists":
        """One part's lists after another's, or with `axis=1` one part's places after another's."""
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate(arrays, axis) for arrays in zip(*parts, strict=True)))

    def put(self, rows: Ints, lists: "Lists") -> None:
        """Write other lists, which may have fewer places, into these rows."""
        places = min(lists.nodes.shape[1], self.nodes.shape[1])
        self.nodes[rows, :places], self.scores[rows, :places] = lists.between(0, places)

    def between(self, start: int, stop: int | None) -> "Lists":
        """These places of each list, counted from 0."""
        return Lists(self.nodes[:, start:stop], self.scores[:, start:stop])


def select(starts: Ints, nodes: Ints, keys: Floats, scores: Floats, rules: Rules) -> Lists:
    """Give each place to the candidate with the highest key, of the group whose turn it is.

    The i-th list has the candidates `nodes[starts[i] : starts[i + 1]]`, which the rules allow.
    It ends early if one of its turns finds no candidate.
    """
    return Lists(*_select(starts, nodes, keys, scores, rules.tie_order, rules.groups, rules.turns))


@kernel
def _select(
    starts: Ints,
    nodes: Ints,
    keys: Floats,
    scores: Floats,
    tie_order: Ints,
    groups: Ints,
    turns: Ints,
) -> tuple[Ints, Floats]:
    listed = np.full(turns.shape, -1, np.int32)
    listed_scores = np.zeros(turns.shape)
    for row in range(len(turns)):
        order = starts[row] + np.argsort(-keys[starts[row] : starts[row + 1]], kind="mergesort")
        first = 0
        for end in range(1, len(order) + 1):
            if end == len(order) or keys[order[end]] != keys[order[first]]:
                if end - first > 1:
                    tied = order[first:end]
                    order[first:end] = tied[np.argsort(tie_order[nodes[tied]], kind="mergesort")]
                first = end
        # Each group's next candidate is looked for from this place in `order`.
        cursors = np.zeros(turns[row].max() + 1, np.int64)
        for place, group in enumerate(turns[row]):
            if group < 0:
                break
            at = cursors[group]
            while len(groups) and at < len(order) and groups[nodes[order[at]]] != group:
                at += 1
            if at == len(order):
                break
            listed[row, place] = nodes[order[at]]
            listed_scores[row, place] = scores[order[at]]
            cursors[group] = at + 1
    return listed, listed_scores
