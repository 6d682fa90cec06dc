"""One holdout and the samples drawn from it, on which every system is measured alike."""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evenlink import metrics
from evenlink.arrays import Floats, Ints
from evenlink.audit.lists.evidence import Evidence, NodeQuality
from evenlink.audit.lists.groups import Grouping
from evenlink.audit.lists.sample import ListSample
from evenlink.audit.lists.scorers import Scorer
from evenlink.audit.measures.held_out.pair_grid import PairGrid
from evenlink.audit.measures.held_out.score_gaps import Means, edge_means, grid_means
from evenlink.audit.measures.rows import pair_rows
from evenlink.audit.options import Criteria
from evenlink.audit.results import Fairness, Measure, System
from evenlink.audit.statistics import accuracy
from evenlink.compute import threads
from evenlink.graph.filters import Filter
from evenlink.graph.holdout import Holdout, Pairs, pair_keys
from evenlink.graph.live import LiveGraph
from evenlink.serving.request import Repeating

# The AUC and EO are taken on a sample of the held-out edges, since scoring one source costs as much
# as making its list.
_LEAST_SOURCES = 2000
_ENOUGH_EDGES = 20_000
_MOST_EDGES = 100_000


class Measured(NamedTuple):
    """One system on one holdout."""

    system: System
    """Its accuracy and the measures of its scores. Those of its lists are yet to be taken."""
    evidence: dict[str, Evidence]
    """What they are taken from, for each attribute that has two groups."""


def _for_lists(holdout: Holdout, repeats: Repeating) -> Holdout:
    """With the held-out edges that such lists could hold."""
    if repeats == "only":
        return replace(holdout, keys=holdout.repeats)
    return holdout.with_repeats() if repeats == "include" else holdout


class Evaluation:
    """Measures recommenders that have learnt from `holdout.train` alone."""

    scored_pairs = 2_000_000
    """About how many pairs DP and ARP are taken over."""

    def __init__(
        self,
        holdout: Holdout,
        rules: LiveGraph,
        criteria: Criteria,
        number: int = 0,
        audited: dict[str, Grouping] | None = None,
        filter: Filter | None = None,
    ) -> None:
        """`rules` gives the hidden nodes and blocked pairs, and `number` is that of the split.
        `audited` replaces the graph's attributes, and `filter` is that of the lists' surface."""
        self.graph = holdout.train
        # After a cut, the graph has the seen pairs and the catalogues that were there by then.
        over = rules.rules_over if holdout.by == "random" else rules.blocks_over
        self.live = over(self.graph)
        self._new = holdout
        """Scores are judged on new pairs, since a known one is too easily told from a non-edge."""
        self.holdout = _for_lists(holdout, criteria.list_repeats)
        self.criteria = criteria
        self.sample = ListSample(self.live, criteria, audited, filter=filter)
        self.side = self.sample.side
        self.groupings = self.sample.groupings
        self._number = number
        self._held = self._listable_edges(filter)
        """For each node, the held-out edges that its list could hold."""
        self._tested = self.sample.among(self._held > 0)
        self.owners = np.union1d(self.sample.shown.nodes(), self._tested.nodes())
        """All nodes whose lists are made."""

    def rng(self, purpose: str) -> np.random.Generator:
        """The random numbers of this split for one purpose."""
        return self.criteria.random_stream(purpose, self._number)

    def _listable_edges(self, filter: Filter | None) -> Ints:
        live, graph = self.live, self.graph
        listed = live.sides[self.sample.listed_side]
        listable = listed.listable[: listed.count]
        if filter is not None:
            listable = listable & listed.catalog.passing(filter)
        first, last = live.sides[0], live.sides[-1]
        blocks = [(first.index(u), last.index(v)) for u, vs in first.blocked.items() for v in vs]
        ends = np.array(blocks, int).reshape(-1, 2)
        sizes = len(graph.sides[0]), len(graph.sides[-1])
        ends = ends[((ends >= 0) & (ends < sizes)).all(axis=1)]
        keys = self.holdout.keys
        keys = keys[~np.isin(keys, pair_keys(graph, *ends.T))]
        return replace(self.holdout, keys=keys).degrees(self.side, listable)

    @cached_property
    def grid(self) -> PairGrid:
        """The pairs that DP and ARP are taken over."""
        return self._grid_of(self.scored_pairs)

    @cached_property
    def _pairs(self) -> tuple[Pairs, int]:
        """Held-out edges and then as many non-edges, and the number of the edges.

        Both kinds start at the same sample of sources, which keeps scoring cheap.
        """
        rng = self.rng("pairs")
        sources, targets = self._new.edges
        if self.graph.kind == "unipartite":
            turned = rng.random(len(sources)) < 0.5
            sources, targets = np.where(turned, (targets, sources), (sources, targets))
        nodes = len(self.graph.sides[0])
        enough = max(_LEAST_SOURCES, nodes * _ENOUGH_EDGES // max(len(sources), 1))
        chosen = rng.permutation(nodes)[:enough]
        edges = rng.permutation(np.flatnonzero(np.isin(sources, chosen)))[:_MOST_EDGES]
        absent = self._new.non_edges(len(edges), rng, chosen)
        return (np.r_[sources[edges], absent[0]], np.r_[targets[edges], absent[1]]), len(edges)

    def measure(self, scorer: Scorer) -> Measured:
        """Its lists and its scores. RB needs an embedding, and is not among them."""
        system, evidence = self.lists(scorer)
        pairs, edges = self._pairs
        scores = scorer.scores(*pairs)
        system.auc = self._auc(scores)
        if not self.groupings or not edges:
            return Measured(system, evidence)
        table = self._score_table(self.grid, scorer)
        accepted = self.grid.accepted(table, self.criteria.accept_share)
        listing, listed = pairs[::-1] if self.side else pairs
        held_out = listing[:edges], listed[:edges], scores[:edges]

        def of_scores(grouping: Grouping) -> Fairness:
            of_all = self._grid_means(self.grid, table, grouping)
            of_edges = edge_means(*held_out, grouping, self.rng("resampling"))
            of_accepted = self._grid_means(self.grid, accepted, grouping)
            rows = pair_rows(grouping)
            for pair, row in rows.items():
                row.mean_score = of_all.shown(grouping, *pair)
                row.held_out_score = of_edges.shown(grouping, *pair)
                row.accepted = of_accepted.shown(grouping, *pair)
            return Fairness(
                dp=of_all.gap(),
                relative_dp=of_all.relative_gap(),
                eo=of_edges.gap(),
                arp=of_accepted.variance(),
                pairs=list(rows.values()),
            )

        found = threads.stream(of_scores, self.groupings.values())
        system.attributes |= dict(zip(self.groupings, found, strict=True))
        return Measured(system, evidence)

    def lists(self, scorer: Scorer) -> Measured:
        """Its lists alone."""
        k = self.criteria.list_length
        lists = scorer.lists(self.side, self.owners, k)
        hits = self.holdout.hits(self.side, self.owners, lists)
        hits = np.pad(hits, ((0, 0), (0, k - hits.shape[1])))
        ndcg = metrics.ndcg(hits, self._held[self.owners])
        recall = metrics.recall(hits, self._held[self.owners])
        evidence, coverage = self.sample.listed(scorer, self.owners, lists)
        degrees = self.graph.sides[self.side].degrees + self._held
        for name, nodes in self._tested.by_attribute.items():
            quality = NodeQuality(nodes, ndcg[self.owners.searchsorted(nodes)], degrees[nodes])
            evidence[name] = replace(evidence[name], quality=quality)
        uniform = self.owners.searchsorted(self._tested.uniform)
        system = System(
            ndcg=accuracy.mean(ndcg[uniform]) if len(uniform) else None,
            recall=accuracy.mean(recall[uniform]) if len(uniform) else None,
            coverage=coverage,
            attributes={name: Fairness() for name in self.sample.attribute_names},
        )
        return Measured(system, evidence)

    def auc(self, scorer: Scorer) -> Measure | None:
        """Held-out edges against non-edges. None if the graph has no non-edge to be found."""
        return self._auc(scorer.scores(*self._pairs[0]))

    def relative_dp(self, scorer: Scorer) -> dict[str, Measure | None]:
        """For each attribute that has two groups. A gate rests on it, so it takes more pairs."""
        grid = self._grid_of(5 * self.scored_pairs)
        table = self._score_table(grid, scorer)
        return {
            name: self._grid_means(grid, table, grouping).relative_gap()
            for name, grouping in self.groupings.items()
        }

    def _auc(self, scores: Floats) -> Measure | None:
        (sources, targets), edges = self._pairs
        ends = sources, targets + self.graph.node_count - len(self.graph.sides[-1])
        return accuracy.auc(scores[:edges], scores[edges:], ends)

    def _grid_of(self, pairs: int) -> PairGrid:
        return PairGrid.of(self.graph, self.side, self.groupings.values(), pairs, self.rng("grid"))

    def _score_table(self, grid: PairGrid, scorer: Scorer) -> Floats:
        def turned(items: Ints, users: Ints) -> Floats:
            return np.ascontiguousarray(scorer.score_table(users, items).T)

        return grid.scores(turned if self.side else scorer.score_table)

    def _grid_means(self, grid: PairGrid, table: Floats, grouping: Grouping) -> Means:
        return grid_means(grid, table, grouping, self.rng("resampling"))
