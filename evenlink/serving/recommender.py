"""Lists and scores, as the library's users ask for them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import expit

from evenlink.arrays import Floats, Ints, Mask
from evenlink.compute import threads
from evenlink.errors import InvalidInput, NotFound
from evenlink.graph.graph import SideName, side_number
from evenlink.graph.ids import text_array
from evenlink.metrics import Shares
from evenlink.model.component import all_scores, pair_scores
from evenlink.options import Scoring
from evenlink.readers import EdgeOptions, read_edges
from evenlink.readers.frames import Frame
from evenlink.serving.answers import answer_ids
from evenlink.serving.bulk import lists_of
from evenlink.serving.frames import Library, as_frame, indices_of, list_batches
from evenlink.serving.live_model import LiveModel
from evenlink.serving.request import OBLIVIOUS, ListRequest, Repeating, checked_repeats
from evenlink.serving.selection import Lists

_NODES_PER_QUERY = 256
_SCORES_PER_QUERY = 2_000_000
"""These two keep a thread's piece of work to a few megabytes."""


class Parts(NamedTuple):
    """These add up to the log-odds of pairs. The first two have shape (pairs,)."""

    prior: Floats
    affinity: Floats
    offset: float


class Recommender(LiveModel):
    """Serves a model over a graph that may have changed since it was trained.

    `recommend`, `lists_frame` and `scores_frame` go by ids. The other methods go by indices into
    the live graph's sides, which `find` gives, and by the number of a side: 0 for users or people,
    and 1 for items.

    Args:
        model: What `fit` or `load` gave.
        graph: The `LiveGraph` to serve. By default it is the one that the model saw.

    Example:
        >>> from evenlink import Recommender, fit
        >>> from evenlink.generators import marketplace
        >>> recommender = Recommender(fit(marketplace(2000), report=False))
        >>> user = recommender.graph.sides[0].name(0)
        >>> len(recommender.recommend(user, k=3))
        3
        >>> recommender.lists_frame([user], k=3, to="pyarrow").column_names
        ['node', 'rank', 'target', 'score']
        >>> recommender.scores_frame([(user, "unknown")], to="pyarrow")["score"].to_pylist()
        [None]
        >>> recommender.lists(0, np.arange(5), k=3).nodes.shape
        (5, 3)
        >>> recommender.scores(np.arange(5), np.arange(5)).shape
        (5,)
    """

    def recommend(
        self,
        node: str | int,
        k: int = 10,
        scoring: Scoring = OBLIVIOUS,
        side: SideName | None = None,
        repeats: Repeating = "exclude",
        history: Iterable[str | int] | None = None,
    ) -> list[tuple[str, float]]:
        """One node's list.

        Args:
            node: Its id. Raises `NotFound` if it has no edge and no `history`.
            k: The length of the list.
            scoring: The prior, and whether the list is balanced.
            side: `user`, the default, or `item`, in a bipartite graph.
            repeats: `include` lets the list hold the node's own neighbours, by how likely it is to
                want each again, and `only` lists nothing else.
            history: The ids of what is in its basket now. If it has no edge, they are all that is
                known of it, oldest first.

        Returns:
            The id and the chance of a link of each entry, best first.
        """
        number = side_number(self.graph.kind, side)
        request = self._request(k, scoring, repeats)
        answer = answer_ids(self, number, node, history, request)
        if not answer:
            raise NotFound("the graph has no such node with an edge", "node")
        return list(zip(answer.names, answer.scores, strict=True))

    def lists_frame(
        self,
        nodes: Iterable[str | int] | None = None,
        k: int = 10,
        scoring: Scoring = OBLIVIOUS,
        *,
        side: SideName | None = None,
        filter: Mapping[str, Any] | None = None,
        fields: Sequence[str] = (),
        repeats: Repeating = "exclude",
        integer_ids: bool = False,
        to: Library | None = None,
    ) -> Frame:
        """Many lists, a row for each entry. `recommend` has `k`, `scoring`, `side` and `repeats`.

        Args:
            nodes: The owners' ids, by default of all nodes with an edge. An integer is an id, never
                an index. Raises `NotFound` for a node without an edge.
            filter: Conditions on properties that every entry must meet.
            fields: Properties of the entries to add as columns.
            integer_ids: Whether ids come back as integers, and not as text.
            to: The frame's library. By default it is that of `nodes`, else pandas.

        Returns:
            The columns `node`, `rank` from 1, `target`, `score`, and those of `fields`.
        """
        number = side_number(self.graph.kind, side)
        batches = list_batches(self, number, nodes, k, scoring, filter, fields, repeats)
        return as_frame(pa.Table.from_batches(batches), ("node", "target"), integer_ids, to, nodes)

    def scores_frame(
        self,
        pairs: Frame | Iterable[Sequence[str | int]],
        scoring: Scoring = OBLIVIOUS,
        *,
        source: str | None = None,
        target: str | None = None,
        integer_ids: bool = False,
        to: Library | None = None,
    ) -> Frame:
        """The chance of a link for pairs of ids. `integer_ids` and `to` are as for `lists_frame`.

        Args:
            pairs: What `Graph.from_edges` takes.
            scoring: The prior.
            source: The column of the pairs' first nodes, as for `Graph.from_edges`.
            target: That of their second nodes.

        Returns:
            `source`, `target` and `score`, in the pairs' order. The score is missing where either
            node has no edge.
        """
        columns = EdgeOptions(source=source, target=target, time="none", weight="none")
        rows = read_edges(pairs, columns, bipartite=True).all_rows
        ends = {"source": text_array(rows.sources), "target": text_array(rows.targets)}
        sources = indices_of(self.graph.sides[0], ends["source"])
        targets = indices_of(self.graph.sides[-1], ends["target"])
        known = (sources >= 0) & (targets >= 0)
        scores = np.zeros(len(known))
        scores[known] = self.scores(sources[known], targets[known], scoring)
        table = pa.table(ends | {"score": pa.array(scores, mask=~known)})
        return as_frame(table, tuple(ends), integer_ids, to, pairs)

    def lists(
        self,
        side: int,
        nodes: Ints,
        k: int,
        scoring: Scoring = OBLIVIOUS,
        allowed: Mask | None = None,
        repeats: Repeating = "exclude",
    ) -> Lists:
        """Many lists, by indices.

        Args:
            side: The owners' side.
            nodes: The owners, shape (owners,). All must have an edge.
            k: The length of the lists.
            scoring: The prior, and whether the lists are balanced.
            allowed: Which nodes may be listed, shape (nodes of the other side,). By default all.
            repeats: As for `recommend`.

        Returns:
            `nodes` and `scores`, both of shape (owners, k). A short list ends in the node -1.
        """
        request = self._request(k, scoring, repeats)._replace(allowed=allowed)
        return lists_of(self, side, nodes, request)

    def parts(self, sources: Ints, targets: Ints, scoring: Scoring = OBLIVIOUS) -> Parts:
        """What the scores of pairs are made of. Each is the target's in the source's list."""
        sources = self.checked(0, sources)
        targets = self.checked(self.graph.other_side(0), targets)
        if len(sources) != len(targets):
            raise InvalidInput("there must be a target for each source")
        order = np.argsort(sources, kind="stable")
        nodes, firsts = np.unique(sources[order], return_index=True)
        starts = np.append(firsts, len(order))
        listed = self.sides[-1].row_of[targets[order]]
        parts = {"prior": np.empty(len(order)), "affinity": np.empty(len(order))}

        def work(first: int, last: int) -> None:
            query = self.query(0, nodes[first:last], scoring, None)
            own = slice(starts[first], starts[last])
            pairs = query.pairs(starts[first : last + 1] - starts[first], listed[own])
            for part, scores in parts.items():
                components = [each for each in self.model.components if each.part == part]
                scores[order[own]] = pair_scores(components, query, pairs)

        threads.each(work, threads.spans(len(nodes), _NODES_PER_QUERY))
        return Parts(**parts, offset=self.model.offset(scoring))

    def scores(self, sources: Ints, targets: Ints, scoring: Scoring = OBLIVIOUS) -> Floats:
        """The chance of a link for pairs of indices, shape (pairs,).

        Args:
            sources: Nodes of the first side, shape (pairs,).
            targets: Nodes of the last side, shape (pairs,).
            scoring: The prior.
        """
        prior, affinity, offset = self.parts(sources, targets, scoring)
        return np.asarray(expit(prior + affinity + offset))

    def score_table(
        self, side: int, nodes: Ints, others: Ints, scoring: Scoring = OBLIVIOUS
    ) -> Floats:
        """The score of each of `others` in each node's list, shape (nodes, others), in float32."""
        nodes = self.checked(side, nodes)
        theirs = self.sides[self.graph.other_side(side)]
        listed = theirs.row_of[self.checked(self.graph.other_side(side), others)]
        table = np.empty((len(nodes), len(listed)), np.float32)
        is_dense = len(theirs.node_of) < 4 * len(listed)

        def work(start: int, stop: int) -> None:
            query = self.query(side, nodes[start:stop], scoring, None)
            if is_dense:
                logits = all_scores(self.model.components, query).total()[:, listed]
            else:
                starts = np.arange(stop - start + 1) * len(listed)
                pairs = query.pairs(starts, np.tile(listed, stop - start))
                logits = pair_scores(self.model.components, query, pairs).reshape(stop - start, -1)
            table[start:stop] = expit(logits + self.model.offset(scoring, side))

        size = min(_SCORES_PER_QUERY // max(len(listed), 1) + 1, _NODES_PER_QUERY)
        threads.each(work, threads.spans(len(nodes), size))
        return table

    def _request(self, k: int, scoring: Scoring, repeats: Repeating) -> ListRequest:
        return ListRequest(k, scoring, shares=self._shares, repeats=checked_repeats(repeats))

    @cached_property
    def _shares(self) -> Shares:
        return self.model.options.aims.shares
