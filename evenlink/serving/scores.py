"""The scores of a few lists: rough ones for all nodes, and exact ones for the candidates."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import expit

from evenlink.arrays import Floats, Ints
from evenlink.model.component import Candidates, Component, all_scores, pair_scores
from evenlink.model.query import Query
from evenlink.model.score_table import RoughTable
from evenlink.serving.index import Index
from evenlink.serving.live_trend import Drift
from evenlink.serving.selection import Lists


@dataclass(frozen=True, eq=False)
class ModelScores:
    """The sum of some components."""

    components: Sequence[Component]
    query: Query
    node_of: Ints
    """The pool's node for each row of `query.theirs`, or -1."""
    row_of: Ints
    """The reverse."""
    offset: float = 0.0
    vector_index: Index | None = None
    drift: Drift | None = None
    """What the index does not know of the present trend."""

    def table(self, places: int) -> RoughTable:
        """Rough log-odds, for lists of about so many places."""
        return all_scores(self.components, self.query).rough(places)

    def logits(self, candidates: Candidates) -> Floats:
        """The exact log-odds of these rows."""
        return pair_scores(self.components, self.query, self.query.pairs(*candidates))

    def shown(self, lists: Lists) -> Floats:
        """What an answer gives as the scores of lists that hold log-odds."""
        return np.asarray(expit(lists.scores + self.offset))


@dataclass(frozen=True, eq=False)
class FixedScores:
    """Scores that are the same in every list. It has the methods of `ModelScores`."""

    lists: int
    log_odds: Floats
    """What orders the nodes. Shape (nodes,)."""
    scores: Floats
    """What an answer gives for each."""

    vector_index = None

    @cached_property
    def node_of(self) -> Ints:
        return np.arange(len(self.log_odds), dtype=np.int32)

    @property
    def row_of(self) -> Ints:
        return self.node_of

    def table(self, places: int) -> RoughTable:
        return RoughTable(np.tile(self.log_odds.astype(np.float32), (self.lists, 1)), None, places)

    def logits(self, candidates: Candidates) -> Floats:
        return self.log_odds[candidates.listed].astype(np.float64)

    def shown(self, lists: Lists) -> Floats:
        return self.scores[lists.nodes]


Scores = ModelScores | FixedScores
