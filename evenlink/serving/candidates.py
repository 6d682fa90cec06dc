"""From rough scores, keep the few nodes that could enter a list."""

from typing import Any

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import inline, kernel
from evenlink.model.component import Candidates
from evenlink.model.scratch import scratch
from evenlink.serving.rules import NOBODY, Rules

_ROUNDING = 2e-3
"""How far a rough score may be from the exact one."""
_STRIDE = 32
"""Scores are passed over this many at a time, which is a few vector instructions."""


def best_in_table(scores: Floats, node_of: Ints, rules: Rules) -> Candidates:
    """From rough scores, shape (lists, rows). `node_of` maps the rows to the rules' nodes."""
    starts = np.arange(0, scores.size + 1, max(scores.shape[1], 1))
    return _best(scores.reshape(-1), starts, NOBODY, node_of, rules)


def best_among(candidates: Candidates, scores: Floats, node_of: Ints, rules: Rules) -> Candidates:
    """From a score for each of these candidates, which may repeat."""
    return _best(np.ascontiguousarray(scores, np.float32), *candidates, node_of, rules)


def joined(sources: list[Candidates]) -> Candidates:
    """All candidates that any of the sources has for each list, repeats included."""
    sources = [each for each in sources if len(each.listed)] or sources[:1]
    if len(sources) == 1:
        return sources[0]
    starts = sum(each.starts for each in sources)
    assert isinstance(starts, np.ndarray)
    listed = np.empty(starts[-1], np.int32)
    ends = starts[:-1].copy()
    for each in sources:
        _append(*each, ends, listed)
    return Candidates(starts, listed)


def for_every_list(rows: Ints, lists: int) -> Candidates:
    """The same candidates for each of so many lists."""
    return Candidates(np.arange(lists + 1) * len(rows), np.tile(rows.astype(np.int32), lists))


def distinct(candidates: Candidates, count: int) -> Candidates:
    """Without repeats. `count` is the number of rows that they are among."""
    return Candidates(*_distinct(*candidates, scratch(count, np.uint8)))


def _best(scores: Floats, starts: Ints, listed: Ints, node_of: Ints, rules: Rules) -> Candidates:
    marks = scratch(len(rules.listable), np.uint8)
    return Candidates(*_shortlist(scores, starts, listed, node_of, *rules, marks))


@kernel
def _append(starts: Ints, listed: Ints, ends: Ints, out: Ints) -> None:
    for row in range(len(ends)):
        for node in listed[starts[row] : starts[row + 1]]:
            out[ends[row]] = node
            ends[row] += 1


@kernel
def _distinct(starts: Ints, listed: Ints, marks: Ints) -> tuple[Ints, Ints]:
    kept_starts = np.zeros_like(starts)
    kept = np.empty_like(listed)
    count = 0
    for row in range(len(starts) - 1):
        for node in listed[starts[row] : starts[row + 1]]:
            kept[count] = node
            count += marks[node] == 0
            marks[node] = 1
        _mark(kept[kept_starts[row] : count], marks, 0)
        kept_starts[row + 1] = count
    return kept_starts, kept[:count]


@kernel
def _shortlist(
    scores: Floats,
    starts: Ints,
    listed: Ints,
    node_of: Ints,
    listable: Any,
    barred_starts: Ints,
    barred: Ints,
    tie_order: Ints,
    groups: Ints,
    turns: Ints,
    marks: Ints,
) -> tuple[Ints, Ints]:
    """Each group's best for as many places as it has turns, and all that are nearly as good.

    If `listed` is empty, every list has a score for each row in order.
    """
    group_count = max(turns.max() + 1, 1) if turns.size else 1
    heaps = np.empty(turns.shape[1], np.float32)
    heap_starts = np.empty(group_count + 1, np.int64)
    bars = np.empty(group_count, np.float32)
    passed = np.empty(np.diff(starts).max(), np.int32)
    kept_starts = np.zeros(len(starts), np.int64)
    kept = np.empty(turns.size + len(passed), np.int32)

    for row in range(len(turns)):
        own = scores[starts[row] : starts[row + 1]]
        own_listed = listed[starts[row] : starts[row + 1]]
        own_barred = barred[barred_starts[row] : barred_starts[row + 1]]
        _mark(own_barred, marks, 1)
        _empty_heaps(turns[row], heaps, heap_starts, bars)
        lowest = bars.min()
        count = 0
        for first in range(0, len(own), _STRIDE):
            if not _any_reaches(own[first : first + _STRIDE], lowest):
                continue
            for i in range(first, min(first + _STRIDE, len(own))):
                if own[i] < lowest:
                    continue
                node = node_of[own_listed[i] if len(listed) else i]
                if not 0 <= node < len(listable) or not listable[node] or marks[node]:
                    continue
                group = groups[node] if len(groups) else 0
                if group >= group_count or own[i] < bars[group]:
                    continue
                marks[node] = 1
                passed[count] = i
                count += 1
                heap = heaps[heap_starts[group] : heap_starts[group + 1]]
                if own[i] > heap[0]:
                    _replace_least(heap, own[i])
                    bars[group] = heap[0] - _ROUNDING
                    lowest = bars.min()

        stop = kept_starts[row]
        if stop + count > len(kept):
            kept = np.concatenate((kept, np.empty(len(kept) + count, np.int32)))
        for i in passed[:count]:
            kept[stop] = own_listed[i] if len(listed) else i
            node = node_of[kept[stop]]
            marks[node] = 0
            stop += own[i] >= bars[groups[node] if len(groups) else 0]
        kept_starts[row + 1] = stop
        _mark(own_barred, marks, 0)
    return kept_starts, kept[: kept_starts[-1]]


@inline
def _mark(nodes: Ints, marks: Ints, value: int) -> None:
    for node in nodes:
        if 0 <= node < len(marks):
            marks[node] = value


@inline
def _empty_heaps(turns: Ints, heaps: Floats, heap_starts: Ints, bars: Floats) -> None:
    """Give each group a heap with a place for each of its turns. One with none admits nobody."""
    for group in range(len(heap_starts)):
        heap_starts[group] = 0
    for place in range(len(turns)):
        heaps[place] = -3e38
        if turns[place] >= 0:
            heap_starts[turns[place] + 1] += 1
    for group in range(len(bars)):
        bars[group] = -3e38 if heap_starts[group + 1] else np.inf
        heap_starts[group + 1] += heap_starts[group]


@inline
def _any_reaches(scores: Floats, bar: Any) -> Any:
    """With no early exit, so that it compiles to a few vector instructions."""
    reaches = False
    for i in range(len(scores)):
        reaches |= scores[i] >= bar
    return reaches


@inline
def _replace_least(heap: Floats, score: Any) -> None:
    at = 0
    while 2 * at + 1 < len(heap):
        child = 2 * at + 1
        if child + 1 < len(heap) and heap[child + 1] < heap[child]:
            child += 1
        if heap[child] >= score:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = score
