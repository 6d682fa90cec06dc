"""Which of a node's own neighbours did most for each entry of its list."""

from dataclasses import replace

import numpy as np

from evenlink.serving.scores import ModelScores
from evenlink.serving.source import Source

MOST_REASONS = 3
_MOST_EVENTS = 5000
"""Only the newest events are weighed, as in the hybrid's signals. It bounds the work."""


def reasons(source: Source, row: int, nodes: list[int]) -> list[list[int]]:
    """For each of the `nodes` in one of a source's lists, neighbours of its owner, best first.

    An entry that no path reaches has none. A neighbour that is hidden, blocked, seen or badly
    rated is never named.
    """
    scores, owners = source.scores, source.owners
    if not isinstance(scores, ModelScores):
        return [[] for _ in nodes]
    start, stop = scores.query.events.starts[row : row + 2]
    start = max(start, stop - _MOST_EVENTS)
    events = scores.query.events.at(np.array([0, stop - start]), slice(start, stop))
    own = scores.query.nodes[row : row + 1]
    query = replace(scores.query, nodes=own, read_events=lambda: events, cache={})

    total = np.zeros((len(events.nodes), len(nodes)))
    for component in scores.components:
        if (found := component.contributions(query, scores.row_of[nodes])) is not None:
            total += found
    neighbours = scores.node_of[events.nodes]
    total[~source.pool.side.listable[neighbours]] = 0
    if owners.histories.weights is not None:
        total[owners.graph.base.is_dislike(events.weights)] = 0
    if (name := owners.names[row]) is not None:
        total[np.isin(neighbours, owners.graph.barred(owners.side, name))] = 0
    best = np.argsort(-total, axis=0, kind="stable")[:MOST_REASONS].T
    return [neighbours[places[total[places, i] > 0]].tolist() for i, places in enumerate(best)]
