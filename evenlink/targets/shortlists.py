"""Deep lists of some nodes, from which their top tens under any prices follow in a millisecond."""

from dataclasses import dataclass

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import simd, threads
from evenlink.compute.kernels import inline, kernel
from evenlink.compute.simd import LANES
from evenlink.graph.attributes import first_columns
from evenlink.metrics import LARGE_GROUP
from evenlink.model.component import pair_scores
from evenlink.model.estimated_groups import classes_in
from evenlink.model.prices import Prices, group_shares
from evenlink.options import Scoring
from evenlink.serving import Recommender
from evenlink.serving.candidates import best_of
from evenlink.serving.rules import rules_for
from evenlink.serving.source import Owners

PLACES = 10
"""Targets are for top tens."""
# Prices only reorder a shortlist, so it must be deep enough. `fit.py` checks that on a sample.
_DEPTH = 50
_PLACES_PER_ATTRIBUTE = 120
_MOST_PRICED = 2000
"""Bounds the nodes with prices of their own, whose count every round of the ascent pays for."""
# These divide the work among threads, and bound its memory. They change no result.
_LISTS_PER_BLOCK = 64
_SCORES_PER_BLOCK = 4_000_000
_CANDIDATES_PER_PIECE = 80_000


@dataclass(frozen=True, eq=False)
class Shortlists:
    """The i-th of `nodes` has the candidates `listed[starts[i] : starts[i + 1]]`.

    They are its best overall, and its best of each group.
    """

    nodes: Ints
    starts: Ints
    listed: Ints
    logits: Floats
    leanings: Floats
    """Each candidate's leanings towards its owner's groups, with a column for each attribute."""
    shares: Floats
    """For each of `nodes`, how far it counts as a member of each listing group."""
    own_groups: Ints
    """The groups of `nodes`. Shape (nodes, attributes)."""
    groups: Ints
    """The classes of all the listed side's nodes. Shape (nodes, attributes)."""
    mixtures: Floats | None
    """Each of those classes' weight in each group, unless the classes are the groups."""

    @classmethod
    def of(
        cls, recommender: Recommender, side: int, nodes: Ints, likely: Floats | None
    ) -> "Shortlists":
        """The recommender must serve its model's own graph. `likely` is as `Prices` takes it."""
        model = recommender.model
        other = model.graph.other_side(side)
        theirs = recommender.sides[other]
        groups = classes_in(theirs.rows)
        estimates = model.estimated_groups(other)
        mixtures = estimates.mixtures if estimates else None
        likeliest = groups if mixtures is None else mixtures.argmax(axis=1)[groups]
        listable = recommender.listable(other)
        tie_order = recommender.graph.sides[other].tie_order
        firsts = first_columns(model.graph.sides[other].attributes)
        divisions = [
            np.ascontiguousarray(own - first, "i4")
            for own, first in zip(likeliest.T, firsts, strict=False)
        ]
        turns = [_turns(codes[listable]) for codes in divisions]
        own_groups = model.rows[side]["trained_groups"][nodes]
        by_class = model.mixtures(side) if likely is None else model.mixtures(other) @ likely

        def work(start: int, stop: int) -> tuple[Ints, Ints, Floats, Floats, Floats]:
            own = nodes[start:stop]
            owners = Owners.of(recommender.graph, side, own)
            query = recommender.query(side, own, Scoring(), owners.histories)
            rules = rules_for(listable, owners.barred(), tie_order, _DEPTH)
            by_group = [
                rules._replace(groups=codes, turns=np.tile(order, (len(own), 1)))
                for codes, order in zip(divisions, turns, strict=True)
            ]
            found = best_of(model.components, query, theirs.node_of, [rules, *by_group])
            pairs = query.pairs(*found)
            lengths = np.diff(pairs.starts)
            logits = pair_scores(model.components, query, pairs).astype(np.float32)
            shares = group_shares(query, likely is None, len(by_class)) @ by_class
            lean = np.zeros((len(logits), own_groups.shape[1]), np.float32)
            if "leanings" in query.theirs:
                columns = own_groups[start:stop].repeat(lengths, axis=0)
                lean = query.theirs["leanings"][pairs.listed[:, None], columns]
            return lengths, pairs.listed, logits, lean, shares

        size = min(_SCORES_PER_BLOCK // len(listable) + 1, _LISTS_PER_BLOCK)
        blocks = threads.each(work, threads.spans(len(nodes), size))
        lengths, *columns = map(np.concatenate, zip(*blocks, strict=True))
        return cls(nodes, np.r_[0, lengths.cumsum()], *columns, own_groups, groups, mixtures)  # type: ignore[call-arg]

    def top(self, prices: Prices) -> Ints:
        """Each node's list under these prices, shape (nodes, 10), with -1 in empty places."""
        amounts = self.shares @ prices.pairs + prices.listed
        amounts = (amounts if self.mixtures is None else amounts @ self.mixtures.T).astype("f4")
        taken_off = prices.leanings.astype(np.float32)[self.own_groups]
        # The nodes outside the head share a last row of zeros.
        places = np.full(len(self.groups), len(prices.head), np.int32)
        places[prices.head] = np.arange(len(prices.head))
        by_node = np.pad(prices.nodes.T, ((0, 0), (0, 1))).astype(np.float32, order="C")
        candidates = self.starts, self.listed, self.logits, self.leanings
        terms = self.own_groups, self.groups, amounts, taken_off, places, by_node
        given = *candidates, *terms
        lists = np.full((len(self.nodes), PLACES), -1, np.int32)
        threads.each(
            lambda start, stop: _fill_top(start, stop, *given, lists),
            threads.weighted_spans(self.starts, _CANDIDATES_PER_PIECE),
        )
        return lists

    def head(self, trained: int) -> Ints:
        """The nodes that are most often among the candidates, of the first `trained`."""
        times = np.bincount(self.listed)[:trained]
        most = np.argsort(-times, kind="stable")[:_MOST_PRICED]
        return np.sort(most[times[most] > 0])


def _turns(codes: Ints) -> Ints:
    """The group of each place in a list that holds the best few nodes of every group."""
    sizes = np.bincount(codes)
    is_large = sizes >= LARGE_GROUP
    depth = np.clip(_PLACES_PER_ATTRIBUTE // max(is_large.sum(), 1), 2, PLACES)
    # A small group is lifted to its due at most, for which a list seldom needs two of its nodes.
    return np.arange(len(sizes), dtype=np.int32).repeat(np.where(is_large, depth, sizes > 0))


@kernel
def _fill_top(
    start: int,
    stop: int,
    starts: Ints,
    listed: Ints,
    logits: Floats,
    leanings: Floats,
    own_groups: Ints,
    groups: Ints,
    amounts: Floats,
    taken_off: Floats,
    places: Ints,
    by_node: Floats,
    lists: Ints,
) -> None:
    room = np.diff(starts[start : stop + 1]).max() + LANES
    scores = np.empty((2, room), np.float32)
    passed = np.empty(room, np.int32)
    for row in range(start, stop):
        own = listed[starts[row] : starts[row + 1]]
        own_leanings = leanings[starts[row] : starts[row + 1]]
        own_logits = logits[starts[row] : starts[row + 1]]
        for i in range(len(own)):
            scores[0, i] = own_logits[i]
        for attribute in range(groups.shape[1]):
            for i in range(len(own)):
                scores[0, i] += amounts[row, np.uint32(groups[np.uint32(own[i]), attribute])]
        for attribute in range(leanings.shape[1]):
            share = taken_off[row, attribute]
            group = np.uint32(own_groups[row, attribute])
            for i in range(len(own)):
                scores[0, i] -= share * own_leanings[i, attribute]
                scores[0, i] += by_node[group, np.uint32(places[np.uint32(own[i])])]
        _write_top(scores, own, passed, lists[row])


@inline
def _write_top(scores: Floats, nodes: Ints, passed: Ints, top: Ints) -> None:
    """The best of `nodes` by `scores[0]`, with the earlier of equals first. `scores[1]` is room.

    It counts where a sort would branch, which takes under half the time.
    """
    simd.store(scores, 0, len(nodes), simd.splat(-np.inf))
    highest = simd.splat(-np.inf)
    for first in range(0, len(nodes), LANES):
        highest = simd.greater(simd.load(scores, 0, first), highest)
    simd.store(scores, 1, 0, highest)
    # The tenth of the lanes' highest scores is no higher than the tenth of all.
    bar = np.float32(-np.inf)
    for lane in range(LANES):
        higher = np.int32(0)
        for other in range(LANES):
            higher = np.int32(higher + np.int32(scores[1, other] >= scores[1, lane]))
        bar = max(bar, scores[1, lane] if higher >= PLACES else np.float32(-np.inf))
    count = np.uint64(0)
    for i in range(len(nodes)):
        passed[count] = nodes[i]
        scores[1, count] = scores[0, i]
        count += np.uint64(scores[0, i] >= bar)
    for i in range(count):
        place = 0
        for j in range(count):
            place += (scores[1, j] > scores[1, i]) | ((scores[1, j] == scores[1, i]) & (j < i))
        if place < PLACES:
            top[place] = passed[i]
