"""Turn a log of what was shown into places, each person's requests together."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Array, Floats, Ints, Mask
from evenlink.audit.lists.places import Places, UsablePlaces
from evenlink.audit.options import LONGEST_LIST
from evenlink.compute import threads
from evenlink.compute.kernels import kernel
from evenlink.errors import InvalidInput
from evenlink.graph.graph import Side
from evenlink.graph.ids import Ids, text_array

# These divide the work among threads, and change no result.
_ROWS_AT_ONCE = 1_000_000
_RUNS_AT_ONCE = 50_000
_SHOWN, _TAKEN_UP, _EMPTY, _PAST_K, _UNKNOWN, _OWN, _FATES = range(7)
"""The fates of a row. The first two are places, and the third stands for a list that had none."""
_STAND_INS = 256
"""Anonymous requests are dealt out to this many owners, so that intervals have many draws."""
STAND_IN = "\0"
"""Begins the ids of those owners. No real id can hold it."""
_NO_HISTORY = np.zeros(1, np.int64), np.empty(0, np.int32), np.empty(0)


class NoImpressions(InvalidInput):
    """There is nothing to judge."""


class Impressions(NamedTuple):
    """One row for each place that was shown, in any order. Each field has shape (rows,)."""

    requests: Ints
    """Any integers that are equal within one list, and differ between lists."""
    nodes: Ints
    """Whom the list was for, as an index into the listing side."""
    targets: Ints
    """What the place held, as an index into the other side."""
    ranks: Ints
    """From 1."""
    times: Floats | None = None
    """Unix seconds. They are needed only for the rates of uptake."""


class Runs(NamedTuple):
    """A log as runs of neighbouring rows with the same request, node and time.

    A request's rows mostly lie together, so this is far smaller than the log.
    """

    starts: Ints
    """Each run's first row, and last the number of rows."""
    requests: Ints
    nodes: Ints
    times: Floats | None
    targets: Ints
    """For each row, as are `ranks`."""
    ranks: Ints
    """From 0."""
    nothing: int = -1
    """The target that stands for an empty list, if any does."""


def runs_of(table: pa.Table, ids: Sequence[Ids], side: int) -> tuple[Runs, list[Ids]]:
    """Index a table with the columns `request`, `node`, `target`, `rank` and perhaps `time`.

    `ids` are those of each side. Also gives them followed by the table's other ids. An empty
    `node` is an anonymous request, and an empty `target` a list with no entry.
    """
    if not len(table):
        raise NoImpressions(
            "there are no impressions in that window: send some, have the monitor `record` "
            "evenlink's own lists, or widen the window",
            "impressions",
        )
    timed = "time" in table.column_names and not table["time"].null_count
    columns = {name: _encoded(table[name]) for name in ("node", "target")}
    columns["request"] = table["request"]
    if not pa.types.is_integer(table["request"].type):
        codes = [chunk.indices for chunk in _encoded(table["request"]).unify_dictionaries().chunks]
        columns["request"] = pa.chunked_array(codes)
    columns["rank"] = table["rank"].cast(pa.int32())
    columns["time"] = table["time"].cast(pa.float64()) if timed else np.zeros(len(table))
    batches = pa.table(columns).to_batches(_ROWS_AT_ONCE)

    ids = list(ids)
    listed = len(ids) - 1 - side
    node_indices, ids[side] = _indices([batch["node"] for batch in batches], ids[side])
    target_indices, ids[listed] = _indices([batch["target"] for batch in batches], ids[listed])
    offsets = np.cumsum([0, *map(len, batches)])
    targets = np.empty(len(table), np.int32)
    ranks = np.empty(len(table), np.int16)

    def work(number: int, _: int) -> tuple[Array, ...]:
        batch = batches[number]
        rows = slice(offsets[number], offsets[number + 1])
        requests = np.asarray(batch["request"]).astype(np.int64, copy=False)
        nodes = np.asarray(batch["node"].indices, np.int32)
        times = batch["time"].to_numpy(zero_copy_only=False)
        shown = np.asarray(batch["target"].indices, np.int32), np.asarray(batch["rank"])
        _compact(*shown, target_indices[number], targets[rows], ranks[rows])
        firsts = _run_starts(requests, nodes, times)
        own = node_indices[number][nodes[firsts]]
        return firsts + offsets[number], requests[firsts], own, times[firsts]

    pieces = threads.each(work, threads.spans(len(batches), 1))
    starts, requests, nodes, times = map(np.concatenate, zip(*pieces, strict=True))
    starts = np.append(starts, len(table))
    if (nobody := ids[side].find([""])[0]) >= 0:
        anonymous = nodes == nobody
        nodes[anonymous] = len(ids[side]) + requests[anonymous] % _STAND_INS
        ids[side] = ids[side].extended([f"{STAND_IN}{number}" for number in range(_STAND_INS)])
    nothing = int(ids[listed].find([""])[0])
    return Runs(starts, requests, nodes, times if timed else None, targets, ranks, nothing), ids


def _encoded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return column if pa.types.is_dictionary(column.type) else column.dictionary_encode()


def _indices(chunks: Sequence[pa.DictionaryArray], ids: Ids) -> tuple[list[Ints], Ids]:
    """For each chunk, the index of every entry of its dictionary, once `ids` have been extended."""
    dictionaries: list[pa.Array] = []
    numbers = []
    for chunk in chunks:
        if not dictionaries or not chunk.dictionary.equals(dictionaries[-1]):
            dictionaries.append(chunk.dictionary)
        numbers.append(len(dictionaries))
    parts = [ids.array, *map(text_array, dictionaries)]
    encoded = pa.concat_arrays(parts).dictionary_encode()
    found = np.split(encoded.indices.to_numpy(), np.cumsum([len(part) for part in parts]))
    return [found[number] for number in numbers], Ids(encoded.dictionary)


@kernel
def _compact(codes: Ints, ranks: Ints, indices: Ints, targets: Ints, from_zero: Ints) -> None:
    """Fill in `targets` and `from_zero`."""
    for row in range(len(codes)):
        targets[row] = indices[codes[row]]
        from_zero[row] = min(ranks[row] - 1, LONGEST_LIST)


@kernel
def _run_starts(requests: Ints, nodes: Ints, times: Floats) -> Ints:
    starts = np.zeros(len(nodes), np.bool_)
    starts[:1] = True
    for row in range(1, len(nodes)):
        same = (requests[row] == requests[row - 1]) & (nodes[row] == nodes[row - 1])
        starts[row] = not (same & (times[row] == times[row - 1]))
    return np.flatnonzero(starts)


def usable_places(
    runs: Runs, edges: Side, known: Mask, k: int | None, one_sided: bool
) -> UsablePlaces:
    """Less the places past `k`, and those of a target that is not `known` or of the owner itself.

    A request with no place left is no list, unless it was sent as empty. `edges` are those of the
    listing side.
    """
    timed = runs.times is not None and edges.times is not None
    history = (edges.indptr, edges.indices, edges.times) if timed else _NO_HISTORY
    times = runs.times if runs.times is not None else _NO_HISTORY[2]
    firsts, order = _runs_by_owner(runs.nodes)
    log = runs.starts, times, runs.targets, runs.ranks
    rules = known, k or LONGEST_LIST, one_sided, runs.nothing

    row_starts = np.r_[0, np.bincount(runs.nodes, np.diff(runs.starts)).cumsum()].astype(np.int64)
    nodes = np.empty_like(runs.targets)
    ranks = np.empty_like(runs.ranks)
    fates = np.empty(len(ranks), np.int8)
    usable_runs = np.zeros(len(runs.nodes), bool)

    def work(start: int, stop: int) -> Ints:
        rows = slice(row_starts[start], row_starts[stop])
        gathered = nodes[rows], ranks[rows], fates[rows], usable_runs
        return _gather(start, firsts[start : stop + 1], order, log, history, rules, gathered)

    counts = sum(
        threads.each(work, threads.weighted_spans(firsts, _RUNS_AT_ONCE)), np.zeros(_FATES, int)
    )
    empty, past_k, unknown, own = counts[_EMPTY:].tolist()
    if empty == len(nodes):
        raise NoImpressions("every list in that window is empty", "impressions")
    if past_k == len(nodes):
        raise NoImpressions("no impression has a rank within `k`: raise it", "k")
    if not usable_runs.any():
        raise NoImpressions(
            f"{unknown + own:,} of the {len(nodes):,} impressions show unknown nodes or the list's "
            "own, which leaves none: check the ids and `side`, or upload edges or attributes",
            "impressions",
        )
    lists = _request_counts(runs.requests[usable_runs], runs.nodes[usable_runs])
    owners = np.flatnonzero(lists)
    places = Places(owners, lists[owners], np.r_[row_starts[owners], len(nodes)], nodes, ranks)
    return UsablePlaces(
        places.where(fates <= _TAKEN_UP) if counts[_EMPTY:].any() else places,
        places.where(fates == _TAKEN_UP) if timed else None,
        {"places": unknown + own, "places_past_k": past_k},
    )


def _request_counts(requests: Ints, nodes: Ints) -> Ints:
    """How many distinct requests each node made."""
    ascending = np.sort(requests)
    repeats = ascending[1:][ascending[1:] == ascending[:-1]]
    repeated = np.asarray(pc.is_in(requests, pa.array(repeats)))
    pairs = pa.table({"request": requests[repeated], "node": nodes[repeated]})
    once = pairs.group_by(["request", "node"]).aggregate([])["node"].to_numpy()
    return np.bincount(np.append(nodes[~repeated], once))


@kernel
def _runs_by_owner(owners: Ints) -> tuple[Ints, Ints]:
    """A counting sort. Owner u has the runs `order[firsts[u] : firsts[u + 1]]`."""
    firsts = np.zeros(owners.max() + 2, np.int64)
    firsts[1:] = np.bincount(owners).cumsum()
    free = firsts.copy()
    order = np.empty(len(owners), np.int64)
    for run, owner in enumerate(owners):
        order[free[owner]] = run
        free[owner] += 1
    return firsts, order


@kernel
def _gather(
    first_owner: int,
    firsts: Ints,
    order: Ints,
    log: tuple[Ints, Floats, Ints, Ints],
    history: tuple[Ints, Ints, Any],
    rules: tuple[Mask, int, bool, int],
    gathered: tuple[Ints, Ints, Ints, Mask],
) -> Ints:
    """Gather the rows of the owners from `first_owner` on, whose runs `firsts` gives.

    Fills in each row's node, rank and fate, and marks the runs that have a usable row. Counts the
    rows of each fate but `_SHOWN`.
    """
    run_starts, run_times, targets, ranks = log
    edge_starts, neighbours, edge_times = history
    known, longest, one_sided, nothing = rules
    nodes, gathered_ranks, fates, usable_runs = gathered
    runs = order[firsts[0] : firsts[-1]]
    # Copied first, in loops so plain that the processor can wait for many runs at once.
    starts = run_starts[runs]
    stops = run_starts[runs + 1]
    place = 0
    for run in range(len(runs)):
        for row in range(starts[run], stops[run]):
            nodes[place] = targets[row]
            gathered_ranks[place] = ranks[row]
            place += 1

    counts = np.zeros(_FATES, np.int64)
    edge_of = np.full(len(known), -1)
    place = 0
    for number in range(len(firsts) - 1):
        owner = first_owner + number
        # Owners ascend, so an entry of `edge_of` from before `first_edge` is another owner's.
        first_edge = edge_starts[min(owner, len(edge_starts) - 1)]
        if firsts[number] < firsts[number + 1] and owner < len(edge_starts) - 1:
            for edge in range(first_edge, edge_starts[owner + 1]):
                edge_of[neighbours[edge]] = edge
        for run in range(firsts[number] - firsts[0], firsts[number + 1] - firsts[0]):
            is_usable = False
            for _ in range(stops[run] - starts[run]):
                node = nodes[place]
                fate = _SHOWN
                if gathered_ranks[place] >= longest:
                    fate = _PAST_K
                elif node == nothing:
                    fate = _EMPTY
                elif not known[node]:
                    fate = _UNKNOWN
                elif one_sided and node == owner:
                    fate = _OWN
                elif (
                    edge_of[node] >= first_edge
                    and edge_times[edge_of[node]] >= run_times[runs[run]]
                ):
                    fate = _TAKEN_UP
                fates[place] = fate
                if fate != _SHOWN:
                    counts[fate] += 1
                is_usable |= fate <= _EMPTY
                place += 1
            usable_runs[runs[run]] = is_usable
    return counts
