"""From rough scores, keep the few nodes that could enter a list."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from evenlink.arrays import Floats, Ints
from evenlink.compute import simd
from evenlink.compute.coarse import reaching
from evenlink.compute.kernels import inline, kernel
from evenlink.compute.simd import LANES
from evenlink.model.component import Candidates, Component, all_scores, pair_scores
from evenlink.model.query import Query
from evenlink.model.score_table import RoughTable
from evenlink.model.scratch import scratch
from evenlink.serving.rules import NOBODY, Rules

_ROUNDING = 2e-3
"""How far a score in float32 may be from the exact one."""
_MOST_SORTED = 20_000
"""A group with more places keeps all its nodes, since each insertion moves all worse scores."""
_LOWEST = np.float32(-3e38)
_PLACES_PER_GUESS = 10
_SAMPLED_NODES = 128
_GUESSED_FROM = 200
"""With this many scores for each place, a pass that guesses the bar costs less than it saves."""
_MOST_PASSING = 1 / 20
"""If a table's slack lets more than this share of its nodes through, a sharper one is quicker."""


def best_of(
    components: Sequence[Component], query: Query, node_of: Ints, rules: Sequence[Rules]
) -> Candidates:
    """The distinct rows that are best under any of the rules, by the sum of the components."""
    table = all_scores(components, query).rough(rules[0].turns.shape[1])
    found = joined([best_in_table(table, node_of, each) for each in rules])
    found = distinct(found, query.listed_count)
    logits = pair_scores(components, query, query.pairs(*found))
    best = joined([best_among(found, logits, node_of, each) for each in rules])
    return distinct(best, query.listed_count)


def best_in_table(table: RoughTable, node_of: Ints, rules: Rules) -> Candidates:
    """`node_of` maps the table's rows to the rules' nodes."""
    scores = table.scores
    starts = np.arange(len(scores) + 1) * scores.shape[1]
    found = _best(scores, table.slack, starts, NOBODY, node_of, rules)
    if len(found.listed) > _MOST_PASSING * scores.size + rules.turns.size and table.sharpen():
        return best_in_table(table, node_of, rules)
    return found


def best_among(
    candidates: Candidates, scores: Floats, node_of: Ints, rules: Rules, slack: float = 0.0
) -> Candidates:
    """From a score for each of these candidates, which may repeat. `slack` is as a table's."""
    slacks = np.full(len(rules.turns), slack, np.float32)
    return _best(np.ascontiguousarray(scores, np.float32), slacks, *candidates, node_of, rules)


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


def _best(
    scores: Floats, slack: Floats, starts: Ints, listed: Ints, node_of: Ints, rules: Rules
) -> Candidates:
    marks = scratch(len(rules.listable), np.uint8)
    flat = scores.reshape(1, -1)
    return Candidates(*_shortlist(flat, slack, starts, listed, node_of, *rules, marks))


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
    slack: Floats,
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

    `scores` has shape (1, candidates). If `listed` is empty, every list has a score for each row
    in order. It starts from a guess at the last place's score, and again without if that was too
    high. So the guess changes only the time.
    """
    group_count = max(turns.max() + 1, 1) if turns.size else 1
    best = np.empty((1, turns.shape[1] + (group_count + 1) * LANES), np.float32)
    best_starts = np.empty(group_count + 1, np.int64)
    bars = np.empty(group_count, np.float32)
    passed = np.empty(np.diff(starts).max(), np.int32)
    kept_starts = np.zeros(len(starts), np.int64)
    kept = np.empty(turns.size + len(passed), np.int32)

    # Where a filter closes most nodes, the last place lies that much deeper.
    sample = listable[:: len(listable) // _SAMPLED_NODES + 1]
    depth = turns.shape[1] * len(sample) // max(sample.sum(), 1)

    for row in range(len(turns)):
        own = scores[0, starts[row] : starts[row + 1]]
        own_listed = listed[starts[row] : starts[row + 1]]
        own_barred = barred[barred_starts[row] : barred_starts[row + 1]]
        _mark(own_barred, marks, 1)
        margin = slack[row] + np.float32(_ROUNDING)
        may_guess = not len(groups) and len(own) >= _GUESSED_FROM * depth
        guess = _guess(scores, starts[row], len(own), depth, best) if may_guess else _LOWEST
        while True:
            _make_room(turns[row], best, best_starts, bars)
            floor = np.float32(guess) - margin
            lowest = max(_least(bars), floor)
            count = 0
            for first in range(0, len(own), LANES):
                lanes = reaching(scores, starts[row] + first, len(own) - first, lowest)
                if not lanes:
                    continue
                while lanes:
                    i = np.uint64(first + np.int64(trailing_zeros(lanes)))
                    lanes &= lanes - 1
                    node = np.uint32(node_of[np.uint32(own_listed[i]) if len(listed) else i])
                    if node >= len(listable) or not listable[node] or marks[node]:
                        continue
                    group = np.uint32(groups[node] if len(groups) else 0)
                    if group >= group_count or own[i] < bars[group]:
                        continue
                    marks[node] = 1
                    passed[count] = i
                    count += 1
                    start, stop = best_starts[group], best_starts[group + 1]
                    if stop > start and own[i] > best[0, start]:
                        _insert(best, start, stop, own[i])
                        bars[group] = best[0, start] - margin
                lowest = max(_least(bars), floor)
            for i in passed[:count]:
                marks[node_of[own_listed[i] if len(listed) else i]] = 0
            if guess == _LOWEST or bars[0] >= floor:
                break
            guess = _LOWEST

        stop = kept_starts[row]
        if stop + count > len(kept):
            kept = np.concatenate((kept, np.empty(len(kept) + count, np.int32)))
        for i in passed[:count]:
            kept[stop] = own_listed[i] if len(listed) else i
            node = node_of[kept[stop]]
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
def _make_room(turns: Ints, best: Floats, starts: Ints, bars: Floats) -> None:
    """Give each group a run of `best`: a score for each of its turns, and then infinities.

    A group with no turn admits nobody.
    """
    for group in range(len(starts)):
        starts[group] = 0
    for group in turns:
        if group >= 0:
            starts[group + 1] += 1
    for group in range(len(bars)):
        places = starts[group + 1]
        bars[group] = _LOWEST if places else np.inf
        is_sorted = places <= _MOST_SORTED
        starts[group + 1] = starts[group] + (places // LANES + 1) * LANES * is_sorted
        for first in range(starts[group], starts[group + 1], LANES):
            simd.store(best, 0, first, simd.splat(np.inf))
        for place in range(starts[group], starts[group] + places * is_sorted):
            best[0, place] = _LOWEST


@inline
def _guess(scores: Floats, start: Any, count: Any, places: Any, room: Floats) -> Any:
    """A score that about four nodes reach for each place, of which one is likely to be open.

    It is the lower quartile of the highest scores of the lanes, which 1.4 nodes reach for each
    lane. For longer lists, fewer of the scores are read.
    """
    read = count * _PLACES_PER_GUESS // max(places, _PLACES_PER_GUESS)
    tops = simd.splat(_LOWEST)
    for first in range(start, start + read - LANES + 1, LANES):
        tops = simd.greater(simd.load(scores, 0, first), tops)
    simd.store(room, 0, 0, tops)
    guess = _LOWEST
    for lane in range(LANES):
        higher = 0
        for other in range(LANES):
            higher += room[0, other] >= room[0, lane]
        guess = max(guess, room[0, lane] if higher >= LANES * 3 // 4 else _LOWEST)
    return guess


@inline
def _least(bars: Floats) -> Any:
    least = bars[0]
    for group in range(1, len(bars)):
        least = min(least, bars[group])
    return least


@inline
def _insert(best: Floats, start: Any, stop: Any, score: Any) -> None:
    """Put a score among ascending ones, of which the least drops out. A heap would branch more."""
    for first in range(start, stop, LANES):
        raised = simd.lesser(simd.load(best, 0, first + 1), simd.splat(score))
        simd.store(best, 0, first, simd.greater(raised, simd.load(best, 0, first)))
