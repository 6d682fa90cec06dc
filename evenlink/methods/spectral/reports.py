"""What the clusters are made of, and what they cut. Nothing here names a node."""

import numpy as np
from pydantic import BaseModel, ConfigDict

from evenlink.arrays import Ints, sums_by
from evenlink.compute import threads
from evenlink.compute.kernels import kernel
from evenlink.errors import InvalidInput
from evenlink.graph.graph import Graph
from evenlink.methods.spectral import nodes
from evenlink.methods.spectral.clustering import cluster
from evenlink.methods.spectral.options import SpectralOptions
from evenlink.model.clustering import Clustering
from evenlink.model.model import Model
from evenlink.progress import no_progress


class _ReportPart(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, use_attribute_docstrings=True)


class Balance(_ReportPart):
    """The rarest group's count over the commonest group's, from 0 to 1."""

    mean: float
    """Over the clusters in which some node has a value."""
    min: float
    graph: float
    """In the whole graph, which the worst cluster cannot exceed."""


class Cluster(_ReportPart):
    id: int
    size: int
    groups: dict[str, dict[str, int]]
    """For each attribute, the number of nodes in each group."""
    missing: dict[str, int]
    """For each attribute, the nodes without a value, on the sides that have the attribute."""
    sides: dict[str, int] | None = None
    """In a bipartite graph, the number of nodes on each side: `user` and `item`."""


class ClusterReport(_ReportPart):
    eigenvalues: list[float]
    """The smallest of the relaxed problem, ascending."""
    ratio_cut: float
    """The sum over clusters of the edges that leave one, over its nodes."""
    normalized_cut: float
    """The same, over the sum of its nodes' degrees."""
    balance: dict[str, Balance]
    """For each attribute of which some node has a value."""
    clusters: list[Cluster]
    ignores_direction: bool = False
    """True for a directed graph: a pair counts once for clusters and cuts, whoever follows."""


def report(model: Model) -> ClusterReport:
    """The make-up, balance and cuts of a model's clusters, in one pass over the edges.

    Args:
        model: One that was trained with `Spectral`. Any other raises `InvalidInput`.

    Example:
        >>> from evenlink import Spectral, fit, spectral
        >>> from evenlink.generators import social_network
        >>> model = fit(social_network(2000), Spectral(clusters=3))
        >>> found = spectral.report(model)
        >>> sum(each.size for each in found.clusters) == model.graph.node_count
        True
    """
    return describe(model.graph, clustering_of(model))


def plain_report(model: Model) -> ClusterReport:
    """The report that the options give without `fair` and `min_balance`, by a second solve.

    Args:
        model: One that was trained with `Spectral`. Any other raises `InvalidInput`.

    Example:
        >>> from evenlink import Spectral, fit, spectral
        >>> from evenlink.generators import social_network
        >>> model = fit(social_network(2000), Spectral(clusters=3))
        >>> fair, plain = spectral.report(model), spectral.plain_report(model)
        >>> fair.balance["group"].min > plain.balance["group"].min
        True
    """
    clustering = clustering_of(model)
    options = model.options
    assert isinstance(options, SpectralOptions)
    if not (options.fair or options.min_balance) or not model.graph.edge_count:
        return describe(model.graph, clustering)
    # Erasures may have left nodes without an edge, or fewer nodes than clusters.
    graph = model.graph.without_isolated()
    count = min(options.clusters, graph.node_count)
    plain = options.model_copy(update={"fair": False, "min_balance": None, "clusters": count})
    with threads.using():
        return describe(graph, cluster(graph.undirected, plain, no_progress)[0])


def describe(graph: Graph, clustering: Clustering) -> ClusterReport:
    """The report on a clustering of the graph's nodes."""
    ignores_direction = graph.is_directed
    graph = graph.undirected
    count = len(clustering.eigenvalues)
    sides = clustering.assignments
    labels = np.concatenate(sides)
    sizes = np.bincount(labels, minlength=count)
    volumes = sums_by(labels, nodes.degrees(graph), count)
    first = graph.sides[0]
    inside = _inside(first.indptr, first.indices, sides[0], sides[-1], count)
    # `inside` counts the first side's ends, which in a bipartite graph are half of all ends.
    leaving = volumes - inside * len(sides)
    attributes = nodes.attributes(graph)
    tables = {name: nodes.group_counts(each, labels, count) for name, each in attributes.items()}
    side_sizes = {}
    for side, side_name, assigned in zip(graph.sides, graph.side_names, sides, strict=True):
        side_size = np.bincount(assigned, minlength=count)
        if side_name:
            side_sizes[side_name] = side_size
        # The nodes of a side that lacks an attribute do not count as missing it.
        for name in tables.keys() - side.attributes.keys():
            tables[name][:, -1] -= side_size
    clusters = [
        Cluster(
            id=c,
            size=int(sizes[c]),
            groups={
                name: dict(zip(attributes[name].labels, table[c, :-1].tolist(), strict=True))
                for name, table in tables.items()
            },
            missing={name: int(table[c, -1]) for name, table in tables.items()},
            sides={name: int(each[c]) for name, each in side_sizes.items()} or None,
        )
        for c in range(count)
    ]
    return ClusterReport(
        eigenvalues=clustering.eigenvalues.tolist(),
        ratio_cut=float((leaving / np.maximum(sizes, 1)).sum()),
        normalized_cut=float((leaving / np.maximum(volumes, 1)).sum()),
        balance={name: _balance(t[:, :-1]) for name, t in tables.items() if t[:, :-1].any()},
        clusters=clusters,
        ignores_direction=ignores_direction,
    )


def clustering_of(model: Model) -> Clustering:
    """The model's clusters. Raises `InvalidInput` if its method makes none."""
    if model.clustering is None:
        raise InvalidInput(
            f"a {model.options.method} model has no clusters: train one with the method `fair_sc`",
            "model",
        )
    return model.clustering


def _balance(table: Ints) -> Balance:
    whole = table.sum(axis=0)
    table = table[table.any(axis=1)]
    each = table.min(axis=1) / table.max(axis=1)
    return Balance(mean=each.mean(), min=each.min(), graph=whole.min() / whole.max())


@kernel
def _inside(indptr: Ints, indices: Ints, mine: Ints, theirs: Ints, count: int) -> Ints:
    """For each cluster, how many of one side's edge ends lead to the same cluster."""
    inside = np.zeros(count, np.int64)
    for u in range(len(mine)):
        same = 0
        for v in indices[indptr[u] : indptr[u + 1]]:
            same += theirs[v] == mine[u]
        inside[mine[u]] += same
    return inside
