"""DeBayes and CNE: the priors, and an embedding that is fitted beside one of them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from evenlink.arrays import Floats
from evenlink.compute import products, simd
from evenlink.graph.graph import Graph
from evenlink.methods.debayes.fit import embed, fold_in
from evenlink.methods.debayes.negatives import NoiseDistribution
from evenlink.methods.debayes.sweep import TWO_SIDED, Shard
from evenlink.model.component import Newcomers
from evenlink.model.components.distance import Distance, VectorPlacer
from evenlink.model.components.priors import Priors, prior_in
from evenlink.model.method import Fit, Training
from evenlink.model.query import Rows
from evenlink.progress import Progress, step_of


class Embedding(Training):
    """DeBayes, or CNE: the same embedding without the debiasing.

    Args:
        method: `debayes`, or `cne` for the baseline.
        dimensions: The length of the vectors, from 1 to 256.
        **options: Those of `Training`, which every method has.

    Example:
        >>> from evenlink import Embedding, fit
        >>> from evenlink.generators import marketplace
        >>> model = fit(marketplace(2000), Embedding(dimensions=8))
        >>> model.vectors().shape == (len(model.graph.sides[0]), 8)
        True
    """

    plain_remedy = "train the baseline `cne`"

    method: Literal["debayes", "cne"] = "debayes"
    dimensions: int = Field(32, ge=1, le=256)

    @property
    def is_fair(self) -> bool:
        return self.method == "debayes"

    def plain(self) -> Training | None:
        baseline = Embedding(
            method="cne", attributes=[], seed=self.seed, dimensions=self.dimensions
        )
        return baseline if self.is_fair or self.targets else None

    def fit(self, graph: Graph, progress: Progress) -> Fit:
        progress("fitting the priors", 0)
        priors = Priors.fit(graph, self.prior_smoothing)
        progress("embedding", 0.1)
        embedding = ConditionalEmbedding.fit(
            graph, priors, self.dimensions, self.seed, step_of(progress, 0.1, 1), fair=self.is_fair
        )
        return Fit([priors, embedding])


@dataclass(frozen=True, eq=False)
class ConditionalEmbedding(Distance, kind="conditional_embedding"):
    """Vectors that explain what a prior does not. `Priors` must come before it in a model."""

    fair: bool
    """Whether that prior is the biased one. The vectors then have no need to learn the groups."""

    @classmethod
    def fit(
        cls,
        graph: Graph,
        priors: Priors,
        dimensions: int,
        seed: int,
        progress: Progress,
        *,
        fair: bool,
        start: Distance | None = None,
        effort: float = 1.0,
    ) -> "ConditionalEmbedding":
        """`start` may be an embedding of most of the same edges, and `effort` scales the sweeps."""
        # One vector for each node predicts follows better than one for each direction does.
        graph = graph.undirected
        vectors = embed(
            graph if fair else graph.with_only([]),
            priors.of_sides(biased=fair),
            dimensions,
            seed,
            lambda done: progress("embedding", done),
            start=[rows["vectors"] for rows in start.rows] if start else None,
            effort=effort,
        )
        return cls.of(vectors, dimensions, fair=fair)

    def vector_placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> VectorPlacer:
        other = graph.other_side(side)
        theirs = (graph if self.fair else graph.with_only([])).sides[other]
        noise = NoiseDistribution.of(theirs, prior_in(rows[other], biased=self.fair))
        their_z = rows[other]["vectors"]
        their_fixed_z = simd.converted(their_z, np.int16)

        def place(newcomers: Newcomers) -> Floats:
            groups = newcomers.groups if self.fair else newcomers.groups[:, :0]
            # Each has a block of its own and the same stream, so the others cannot affect it.
            shard = Shard(
                indptr=newcomers.indptr,
                indices=newcomers.indices,
                columns=groups.copy(),
                prior=prior_in(newcomers.rows, biased=self.fair),
                blocks=np.arange(len(newcomers) + 1),
                streams=np.zeros(len(newcomers), np.int64),
                first_node=TWO_SIDED,
            )
            start = products.neighbour_means(shard.indptr, shard.indices, their_z)
            return fold_in(shard, noise, their_fixed_z, start)

        return place
