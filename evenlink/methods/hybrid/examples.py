"""What the weights are fitted on: strong candidates for some nodes, and which were held out."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evenlink.arrays import Floats, Ints, Mask, ragged
from evenlink.compute import threads
from evenlink.graph.edges import ranges
from evenlink.graph.graph import Graph
from evenlink.graph.holdout import Holdout, among, pair_keys
from evenlink.methods.hybrid.degree_terms import degree_features, degrees_of
from evenlink.methods.hybrid.paths import Paths, signals_at
from evenlink.model.component import Candidates, all_scores, pair_scores
from evenlink.model.components.priors import Priors, listed_prior, listing_prior
from evenlink.model.model import Model
from evenlink.model.query import Events, Query
from evenlink.options import Scoring
from evenlink.serving.candidates import best_among, best_in_table, distinct, joined
from evenlink.serving.rules import rules_for

_CANDIDATES_PER_SIGNAL = 20
"""Twice a top ten, so that the fit sees the nodes that compete for its places."""
# These two bound the memory of a thread.
_LISTS_PER_BLOCK = 64
_SCORES_PER_BLOCK = 4_000_000
_OBLIVIOUS = Scoring()
_BIASED = Scoring(prior="biased")


class Cases(NamedTuple):
    """Histories, each with the held-out nodes that it should predict. A node may have several."""

    nodes: Ints
    events: Events
    answers: Ints
    """Ascending keys: the case's number times the number of listed nodes, plus a held-out node."""


class Examples(NamedTuple):
    """Pairs of a case and a candidate, case by case. Every field has a row for each pair."""

    case: Ints
    is_held_out: Mask
    own_prior: Floats
    """The listing node's oblivious prior."""
    listed_prior: Floats
    groups: Floats
    """What the biased prior adds to the oblivious one."""
    affinity: Floats
    degrees: Floats
    """The listed node's `degree_features`."""
    signals: Floats
    """The channels of all path components, side by side."""


def held_out_cases(holdout: Holdout, side: int, most: int, rng: np.random.Generator) -> Cases:
    """A case for each of some nodes: its remaining edges, and all that were held out."""
    graph = holdout.train
    held = holdout.degrees(side)
    nodes = np.flatnonzero(held) if held.any() else np.arange(len(held))
    nodes = np.sort(rng.permutation(nodes)[:most]).astype(np.int32)
    mine, theirs = holdout.edges[::-1] if side else holdout.edges
    if graph.kind == "unipartite":
        mine, theirs = np.r_[mine, theirs], np.r_[theirs, mine]
    case_of = np.full(len(held), -1)
    case_of[nodes] = np.arange(len(nodes))
    chosen = case_of[mine] >= 0
    keys = case_of[mine[chosen]] * len(graph.sides[graph.other_side(side)]) + theirs[chosen]
    return Cases(nodes, Events.in_graph(graph, side, nodes), np.sort(keys))


def next_event_cases(whole: Graph, holdout: Holdout, most: int, rng: np.random.Generator) -> Cases:
    """A case for each of some held-out events of the first side, with all that came before it."""
    held = holdout.degrees(0)
    nodes = rng.permutation(np.flatnonzero(held))
    nodes = np.sort(nodes[held[nodes].cumsum() - held[nodes] < most]).astype(np.int32)
    events = Events.in_graph(whole, 0, nodes)
    owner = np.repeat(np.arange(len(nodes)), events.lengths)
    is_held = among(pair_keys(whole, nodes[owner], events.nodes), holdout.keys)
    order = np.lexsort((rng.random(len(owner)), events.times, is_held, owner))
    answers = np.flatnonzero(is_held[order])
    firsts = events.starts[owner[answers]]
    starts, places = ranges(firsts, answers - firsts)
    before = events.at(starts, order[places])
    keys = np.arange(len(answers)) * len(whole.sides[-1]) + events.nodes[order[answers]]
    return Cases(nodes[owner[answers]], before, keys)


def examples(model: Model, side: int, paths: Sequence[Paths], cases: Cases) -> Examples:
    """`model` has the priors and the embedding, fitted like `paths` without the held-out edges."""
    listed = model.graph.sides[model.graph.other_side(side)]
    priors = model.find(Priors)
    assert priors
    oblivious = listed_prior(priors.rows[model.graph.other_side(side)])
    degrees = degrees_of(model.graph, model.graph.other_side(side))
    everyone = np.arange(len(listed), dtype=np.int32)
    listable = np.ones(len(listed), bool)
    tie_order = np.arange(len(listed))

    def work(start: int, stop: int) -> Examples:
        query = _query(model, side, cases, start, stop, _OBLIVIOUS)
        biased = _query(model, side, cases, start, stop, _BIASED)
        rules = rules_for(listable, _barred(query), tie_order, _CANDIDATES_PER_SIGNAL)
        signals = [each.signals(query) for each in paths]
        table = all_scores(model.components, query).for_ranking()
        sources = [best_in_table(table, everyone, rules)]
        for starts, reached, values in signals:
            # `best_among` also keeps near ties, by a margin meant for log-odds. Signals are far
            # smaller, so they are scaled up.
            scaled = values.T * (1e4 / np.abs(values).max(axis=0, initial=1e-20)[:, None])
            sources += [best_among(Candidates(starts, reached), s, everyone, rules) for s in scaled]
        pairs = query.pairs(*distinct(joined(sources), len(listed)))
        case = start + np.repeat(np.arange(stop - start), np.diff(pairs.starts))
        return Examples(
            case,
            among(case * len(listed) + pairs.listed, cases.answers),
            listing_prior(query.mine)[pairs.listing],
            oblivious[pairs.listed],
            pair_scores([priors], biased, pairs) - pair_scores([priors], query, pairs),
            pair_scores([model.embedding], query, pairs),
            degree_features(oblivious[pairs.listed], degrees[:, pairs.listed]),
            np.hstack([signals_at(each, query, pairs) for each in signals]),
        )

    size = min(_SCORES_PER_BLOCK // len(listed) + 1, _LISTS_PER_BLOCK)
    blocks = threads.each(work, threads.spans(len(cases.nodes), size))
    return Examples(*map(np.concatenate, zip(*blocks, strict=True)))


def _query(model: Model, side: int, cases: Cases, start: int, stop: int, scoring: Scoring) -> Query:
    query = model.query(side, cases.nodes[start:stop], scoring)
    starts = cases.events.starts[start : stop + 1]
    query.events = cases.events.at(starts - starts[0], slice(starts[0], starts[-1]))
    return query


def _barred(query: Query) -> tuple[Ints, Ints]:
    """What each case's list may not hold: its history and, between people, the node itself."""
    events = query.events
    if query.graph.kind == "bipartite":
        return events.starts, events.nodes
    histories = np.split(events.nodes, events.starts[1:-1])
    return ragged([np.append(*each) for each in zip(histories, query.nodes, strict=True)])
