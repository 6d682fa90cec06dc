"""What an audit sets a model against. Each is a model, so all take the path that serves lists."""

import numpy as np
from scipy.special import logit

from evenlink.compute import simd
from evenlink.graph.graph import Graph
from evenlink.model.components.distance import Distance
from evenlink.model.components.priors import Priors
from evenlink.model.method import Training
from evenlink.model.model import Model, Offsets

_RANDOM_DIMENSIONS = 32
"""One padded row: fewer would take as long."""


def popularity(graph: Graph) -> Model:
    """Degrees alone: the oblivious prior, and nothing else."""
    blind = graph.with_only([])
    return Model(Training(method="popularity"), blind, [Priors.fit(blind, 0)])


def random(graph: Graph, rng: np.random.Generator) -> Model:
    """Random unit vectors, whose scores average about the graph's density."""
    vectors = []
    for side in graph.sides:
        normal = rng.standard_normal((len(side), _RANDOM_DIMENSIONS), np.float32)
        vectors.append(simd.padded(normal / np.linalg.norm(normal, axis=1, keepdims=True)))
    # The affinity of two unit vectors is their cosine less 1.
    offset = float(logit(min(graph.edge_count / graph.possible_pairs, 0.999))) + 1
    components = [Distance.of(vectors, _RANDOM_DIMENSIONS)]
    return Model(
        Training(method="random"), graph.with_only([]), components, [Offsets(offset, offset)]
    )
