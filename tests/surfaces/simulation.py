"""Made-up traffic through real surfaces, with scores that favour some groups."""

from dataclasses import dataclass

import numpy as np

from evenlink import Graph, Ledger, Surface, SurfaceOptions
from evenlink.graph.live import LiveGraph
from evenlink.metrics import place_weights
from evenlink.model.score_table import RoughTable
from evenlink.serving import ListRequest
from evenlink.serving.live_prices.ledger import Book
from evenlink.serving.pool import Pool
from evenlink.serving.source import Owners, Source

K = 5


@dataclass
class TableScores:
    values: np.ndarray
    vector_index = None

    @property
    def node_of(self):
        return np.arange(self.values.shape[1], dtype=np.int32)

    row_of = node_of

    def table(self, places):
        return RoughTable(self.values.astype(np.float32), None, places)

    def logits(self, candidates):
        rows = np.repeat(np.arange(len(self.values)), np.diff(candidates.starts))
        return self.values[rows, candidates.listed].astype(float)

    def shown(self, lists):
        return lists.scores


class Site:
    """Items in groups of these sizes. `favour` is added to each group's scores."""

    def __init__(self, sizes, favour, taste=1.0, **options):
        self.sizes = np.array(sizes)
        self.groups = np.repeat(np.arange(len(sizes)), sizes)
        self.favour = np.array(favour, float)
        items = [f"i{item:05}" for item in range(len(self.groups))]
        labels = {item: f"g{group:02}" for item, group in zip(items, self.groups, strict=True)}
        graph = Graph.from_edges([("someone", item) for item in items], "bipartite")
        self.graph = LiveGraph(graph.with_attributes({"maker": labels}, "item"))
        self.options = SurfaceOptions(**{"targets": {"exposure_ratio": 0.9}} | options)
        self.given = []
        """For each list, the weighted places of each group."""
        self._rng = np.random.default_rng(0)
        self._appeal = self._rng.normal(0, 1, len(items)).astype(np.float32)
        self._tastes = (taste * self._rng.gumbel(size=(2000, len(items)))).astype(np.float32)
        self.stored = Book()

    def process(self):
        return Surface(self.graph, self.options, Ledger.following(self.stored))

    def serve(self, process, lists):
        tastes = self._tastes[self._rng.integers(len(self._tastes), size=lists)]
        scores = TableScores(tastes + self._appeal + self.favour[self.groups].astype(np.float32))
        owners = Owners.of(self.graph, 0, np.full(lists, -1, np.int32), ["guest"] * lists)
        pool = Pool(self.graph, 1, self.graph.sides[1].listable)
        source = Source("model", owners, pool, owners.barred(), scores)
        nodes = process.server(counts=True)(source, ListRequest(K)).lists.nodes
        self.given += list(place_weights(K) @ np.eye(len(self.sizes))[self.groups[nodes]])

    def run(self, process, lists):
        for _ in range(lists // 50):
            self.serve(process, 50)

    def share(self, process):
        def update(merge):
            self.stored = Book.from_state(merge(self.stored).state())
            return self.stored

        process.ledger.share(update)

    def ratio(self, start=0, stop=None):
        exposures = np.sum(self.given[start:stop], axis=0) / self.sizes
        return exposures.min() / exposures.max()

    def worst_stretch(self, start, lists):
        """A swing shows as a stretch of lists that is far from even, though the whole is not."""
        starts = range(start, len(self.given) - lists + 1, lists)
        return min(self.ratio(at, at + lists) for at in starts)
