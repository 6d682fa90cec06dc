"""Fair spectral clustering, which also recommends from its eigenvectors."""

from typing import Literal

from evenlink.graph.graph import Graph
from evenlink.methods.spectral.clustering import cluster
from evenlink.methods.spectral.embedding import SpectralEmbedding
from evenlink.methods.spectral.options import SpectralOptions
from evenlink.model.components.priors import Priors
from evenlink.model.method import Fit
from evenlink.progress import Progress, step_of


class Spectral(SpectralOptions):
    """Fair spectral clustering, which also recommends from its eigenvectors.

    It clusters a directed graph without its direction.

    Args:
        clusters: How many to find, from 2 to 128. It is also the length of the vectors.
        fair: False gives plain spectral clustering.
        normalized: Whether to minimise the normalised cut, or else RatioCut.
        regularization: What is added to every degree. By default half the mean degree.
        min_balance: The least ratio between a group's share of a cluster and its share of the
            graph, either way round. By default 0.8 if `fair`. None sets no bound.
        **options: Those of `Training`, which every method has.

    Example:
        >>> from evenlink import Spectral, fit
        >>> from evenlink.generators import social_network
        >>> model = fit(social_network(2000), Spectral(clusters=3))
        >>> sorted(set(model.clustering.assignments[0].tolist()))
        [0, 1, 2]
    """

    method: Literal["fair_sc"] = "fair_sc"

    def fit(self, graph: Graph, progress: Progress) -> Fit:
        progress("fitting the priors", 0)
        priors = Priors.fit(graph, self.prior_smoothing)
        graph = graph.undirected
        clustering, h = cluster(graph, self, step_of(progress, 0.1, 1))
        embedding = SpectralEmbedding.fit(graph, self, h, clustering.eigenvalues, priors)
        return Fit([priors, embedding, clustering])
