"""Plain recommenders that know nothing of fairness, as dense tables of scores."""

from dataclasses import dataclass

import numpy as np

from evenlink import Graph
from evenlink.arrays import Floats, Ints


@dataclass(frozen=True)
class Peer:
    """What an audit needs of a system. Its scores rank, but are no probabilities."""

    graph: Graph
    table: Floats

    @classmethod
    def of(cls, graph: Graph, table: Floats) -> "Peer":
        return cls(graph, (table + table.T) / 2 if graph.kind == "unipartite" else table)

    def scores(self, sources: Ints, targets: Ints) -> Floats:
        return self.table[sources, targets]

    def lists(self, side: int, nodes: Ints, k: int) -> Ints:
        rows = (self.table.T if side else self.table)[nodes]
        for row, node in zip(rows, nodes, strict=True):
            row[self.graph.sides[side].neighbours(node)] = -np.inf
            if self.graph.kind != "bipartite":
                row[node] = -np.inf
        best = np.argsort(-rows, axis=1, kind="stable")[:, :k]
        return np.where(np.isfinite(np.take_along_axis(rows, best, axis=1)), best, -1)


def ease(graph: Graph, penalty: float) -> Floats:
    """Steck (2019): each column as a ridge regression on the others."""
    links = graph.matrix()
    gram = (links.T @ links).toarray()
    inverse = np.linalg.inv(gram + penalty * np.eye(len(gram), dtype=gram.dtype))
    weights = -inverse / inverse.diagonal()
    np.fill_diagonal(weights, 0)
    return links @ weights


def als(graph: Graph, penalty: float) -> Floats:
    """Hu, Koren and Volinsky (2008), from `implicit`, with as many dimensions as DeBayes."""
    from implicit.cpu.als import AlternatingLeastSquares
    from scipy.sparse import csr_matrix

    model = AlternatingLeastSquares(32, regularization=penalty, alpha=2, random_state=0)
    model.fit(csr_matrix(graph.matrix()), show_progress=False)
    return model.user_factors @ model.item_factors.T


def adamic_adar(graph: Graph) -> Floats:
    """Shared neighbours, each worth 1 / log(degree). A bipartite graph takes one step more."""
    links = graph.matrix()
    worth = 1 / np.log(np.maximum(graph.sides[-1].degrees, 2), dtype=np.float32)
    shared = (links * worth) @ links.T
    return (shared if graph.kind == "unipartite" else shared @ links).toarray()
