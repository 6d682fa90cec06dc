"""Vectors for scores: the rows of H at one length, which is fitted to the edges."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from evenlink.arrays import Floats, Ints, Mask
from evenlink.compute import products, simd
from evenlink.graph.graph import Graph, Side
from evenlink.methods.spectral import nodes
from evenlink.methods.spectral.clustering import directions
from evenlink.methods.spectral.options import SpectralOptions
from evenlink.model.component import Newcomers
from evenlink.model.components.distance import Distance, VectorPlacer
from evenlink.model.components.priors import Priors
from evenlink.model.query import Rows
from evenlink.priors import Prior

_SAMPLE = 30_000
"""This many edges are plenty for fitting two numbers."""
_SQUARED_LENGTHS = 0.1, 20.0
"""Unbounded, the length would be 0 in a graph without structure, and infinite where no edge joins
two clusters."""
_NEWTON_STEPS = 25
_SLOPE_RIDGE = 1e-3
"""It only keeps Newton's equations solvable."""
_LEANING_RIDGE = 1.0
"""It weighs as much as one node, which keeps the equations of several attributes solvable."""


@dataclass(frozen=True, eq=False)
class SpectralEmbedding(Distance, kind="spectral_embedding"):
    """The rows of the relaxed solution, at one common length."""

    fair: bool
    """Whether it was solved under the fairness constraints."""

    @classmethod
    def fit(
        cls, graph: Graph, options: SpectralOptions, h: Floats, eigenvalues: Floats, priors: Priors
    ) -> Self:
        """`h`, of shape (nodes of all sides, clusters), and `eigenvalues` come from `cluster`."""
        graph = options.constrained(graph)
        rows = nodes.by_side(graph, h)
        added = options.added_degree(graph)
        us, vs, is_edge = _sample(graph, np.random.default_rng(options.seed))

        def without_own_edge(s: int, mine: Ints, theirs: Ints) -> Floats:
            """The pairs that get served have no edge, so a sampled edge's own pull is left out."""
            degrees = graph.sides[s].degrees[mine, None] + added
            # By the eigenvector equation, a row is the sum of its neighbours' rows over this.
            divisors = degrees - eigenvalues * (degrees if options.normalized else 1)
            pull = rows[graph.other_side(s)][theirs] / np.maximum(divisors, 1) * is_edge[:, None]
            pull[:, 0] = 0
            return directions(rows[s][mine] - pull)

        ends = without_own_edge(0, us, vs), without_own_edge(graph.other_side(0), vs, us)
        affinity = np.einsum("ij,ij->i", *ends) - 1
        known = _known_logits(graph, priors.of_sides(biased=options.fair), us, vs)
        length = np.sqrt(np.clip(_logistic_slope(affinity, known, is_edge), *_SQUARED_LENGTHS))
        vectors = [simd.padded(directions(each) * length) for each in rows]
        return cls.of(vectors, options.clusters, fair=options.fair)

    def vector_placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> VectorPlacer:
        """As in the eigenvector equation, a row is its neighbours' mean less its groups' lean."""
        own = graph.sides[side]
        their_z = rows[graph.other_side(side)]["vectors"]
        length = np.linalg.norm(their_z[:1])
        leanings: Floats = np.zeros((own.cells.groups, their_z.shape[1]))
        if self.fair and own.attributes and len(own.indices):
            leanings = _leanings(own, their_z)

        def place(newcomers: Newcomers) -> Floats:
            means = products.neighbour_means(newcomers.indptr, newcomers.indices, their_z)
            return np.asarray(directions(means - leanings[newcomers.groups].sum(axis=1)) * length)

        return place


def _leanings(side: Side, their_z: Floats) -> Floats:
    """How each group's neighbours differ from everyone's, by a ridge regression.

    The constraints took this out of the trained rows. Left in a new row, it would give away the
    node's group.
    """
    cells = side.cells
    means = products.neighbour_means(side.indptr, side.indices, their_z)
    means -= means.mean(axis=0, dtype=np.float64)
    sums = np.add.reduceat(means[cells.order], cells.starts[:-1])
    member = np.zeros((len(cells), cells.groups))
    np.put_along_axis(member, cells.columns, 1, axis=1)
    normal = member.T @ (member * np.diff(cells.starts)[:, None])
    return np.linalg.solve(normal + _LEANING_RIDGE * np.eye(cells.groups), member.T @ sums)


def _sample(graph: Graph, rng: np.random.Generator) -> tuple[Ints, Ints, Mask]:
    """Some edges, and as many pairs drawn by degree, less those that are edges."""
    first = graph.sides[0]
    places = np.sort(rng.integers(len(first.indices), size=_SAMPLE))
    sources = np.searchsorted(first.indptr, places, "right") - 1
    drawn = rng.choice(first.indices, _SAMPLE)
    absent = ~graph.matrix(bool)[sources, drawn]
    if graph.kind == "unipartite":
        absent &= sources != drawn
    us = np.r_[sources, sources[absent]]
    vs = np.r_[first.indices[places], drawn[absent]]
    return us, vs, np.arange(len(us)) < _SAMPLE


def _known_logits(graph: Graph, priors: Sequence[Prior], us: Ints, vs: Ints) -> Floats:
    """The log-odds that a sampled pair came as an edge, before its affinity."""
    logits = np.full(len(us), np.log(len(graph.sides[0].indices)))
    for s, mine, theirs in (0, us, vs), (graph.other_side(0), vs, us):
        their_groups = graph.sides[graph.other_side(s)].columns[theirs]
        leaning = priors[s].b[mine[:, None], their_groups].sum(axis=1)
        logits += priors[s].a[mine] + leaning - np.log(graph.sides[s].degrees[mine])
    return logits


def _logistic_slope(feature: Floats, known: Floats, labels: Mask) -> float:
    """The weight of `feature` in a logistic regression with an intercept and the offset `known`."""
    features = np.array([feature, np.ones_like(feature)])
    weights = np.zeros(2)
    ridge = _SLOPE_RIDGE * np.eye(2)
    for _ in range(_NEWTON_STEPS):
        chances = expit(known + weights @ features)
        curvature = (features * (chances * (1 - chances))) @ features.T + ridge
        step = np.linalg.solve(curvature, features @ (labels - chances) - ridge @ weights)
        weights += step / max(np.abs(step).max() / 2, 1)
        if np.abs(step).max() < 1e-3:
            break
    return float(weights[0])
