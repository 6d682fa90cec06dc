"""Cluster a graph: solve the relaxed problem, then round its solution."""

import numpy as np

from evenlink.arrays import Floats
from evenlink.graph.graph import Graph
from evenlink.methods.spectral import nodes, solver
from evenlink.methods.spectral.balance import rebalance
from evenlink.methods.spectral.kmeans import Points, kmeans
from evenlink.methods.spectral.laplacian import Laplacian
from evenlink.methods.spectral.options import SpectralOptions
from evenlink.model.clustering import Clustering
from evenlink.progress import Progress

_SOLVER_SHARE = 0.85
"""The solver's share of the progress that is reported."""


def cluster(
    graph: Graph, options: SpectralOptions, progress: Progress
) -> tuple[Clustering, Floats]:
    """The clusters and the relaxed solution H, of shape (nodes of all sides, clusters).

    Every node must have an edge, and `options.check` must have passed.
    """
    rng = np.random.default_rng(options.seed)
    count = options.clusters

    def solving(done: float) -> None:
        progress("finding eigenvectors", _SOLVER_SHARE * done)

    solving(0)
    added = options.added_degree(graph)
    laplacian = Laplacian(options.constrained(graph), options.normalized, added)
    eigenvalues, h = solver.smallest(laplacian, count, rng, solving)
    del laplacian

    progress("clustering", _SOLVER_SHARE)
    # Regularisation shortens the rows of nodes with few edges, which would then form one cluster.
    points = Points(directions(h) if added else h, np.ones(len(h)))
    labels = kmeans(points, count, rng)
    if options.min_balance is not None:
        progress("balancing the clusters", (1 + _SOLVER_SHARE) / 2)
        labels = rebalance(graph, points, labels, count, options.min_balance, options.normalized)
    rank_by_size = np.argsort(np.argsort(-np.bincount(labels), kind="stable")).astype(np.int32)
    rows = tuple({"cluster": own} for own in nodes.by_side(graph, rank_by_size[labels]))
    return Clustering(rows, eigenvalues), h


def directions(rows: Floats) -> Floats:
    """The rows at length 1. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    return np.asarray(rows / np.where(lengths > 0, lengths, 1)[:, None])
