"""Place nodes that have properties and no edge, by a ridge regression on those that have both.

It predicts the debiased vector, so a property that stands for a group has nothing to bring back.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg, sparse

from evenlink.arrays import Floats, Ints
from evenlink.compute import simd
from evenlink.graph.graph import Graph
from evenlink.methods.hybrid.features import feature_table, hashed, knots_of
from evenlink.model.component import Component, Newcomers, Placer, Restriction, no_rows
from evenlink.model.components.distance import vector_rows
from evenlink.model.components.priors import listed_prior
from evenlink.model.model import Model
from evenlink.model.query import Rows

# These two bound the time of the regression.
_MOST_NODES = 50_000
_MOST_FEATURES = 2000
_LEAST_HOLDERS = 3
"""A rarer feature is dropped, so that none points to a single node."""
_PENALTIES = 0.3, 1.0, 3.0, 10.0, 30.0
"""Each training chooses among these, on nodes that it holds out."""


@dataclass(frozen=True, eq=False)
class Properties(Component, kind="properties"):
    """It adds to no score, but replaces rows that the embedding and `DegreeTerms` have given."""

    side: int
    """The side whose nodes it places."""
    knots: dict[str, list[float]]
    hashes: Ints
    coefficients: Floats
    """Shape (hashes + 1, dimensions + 1). The last row is the intercept, and the last column
    predicts the node's own part of the log-odds, a − ½ ‖z‖²."""
    weight: float
    base: float
    """A node with the prior a gets weight · a + base in all, as a trained one does on average."""

    @classmethod
    def fit(cls, model: Model, side: int, rng: np.random.Generator) -> "Properties | None":
        """Gives None if too few of the side's nodes share any property."""
        catalog = model.graph.catalogs[side]
        if catalog is None:
            return None
        nodes = model.graph.sides[side].ids.find(catalog.ids.array)
        described = rng.permutation(np.flatnonzero(nodes >= 0))[:_MOST_NODES]
        properties = catalog.properties.take(described)
        knots = {name: _rounded(exact) for name, exact in knots_of(properties).items()}
        entries = hashed(properties, knots)
        hashes = _commonest(*entries)
        if not len(hashes):
            return None

        rows = model.rows[side]
        own = listed_prior(rows) - rows["half_squares"]
        targets = np.column_stack([model.vectors(side), own])[nodes[described]].astype(np.float64)
        coefficients = _ridge(feature_table(entries, len(described), hashes), targets)
        weight = model.embedding.weights[model.graph.other_side(side)]
        base = float(((1 - weight) * listed_prior(rows) + rows["listed_term"]).mean())
        return cls(no_rows(model.graph), side, knots, hashes, coefficients, weight, base)

    def placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> Placer:
        return self._place if side == self.side else lambda newcomers: {}

    def restricted(self, kept: Restriction) -> "Properties":
        # Knots were once stored exactly, and the model does not know whose numbers they are.
        knots = {name: _rounded(each) for name, each in self.knots.items()}
        return replace(super().restricted(kept), knots=knots)

    def _place(self, newcomers: Newcomers) -> Rows:
        unlinked = np.flatnonzero(newcomers.degrees == 0)
        properties = newcomers.read_properties() if len(unlinked) else None
        if properties is None:
            return {}
        entries = hashed(properties.take(unlinked), self.knots)
        features = feature_table(entries, len(unlinked), self.hashes)
        predicted = features @ self.coefficients[:-1] + self.coefficients[-1]
        placed = vector_rows(simd.padded(predicted[:, :-1]))
        prior = predicted[:, -1] + placed["half_squares"]
        placed["listed_term"] = (
            self.weight * prior + self.base - listed_prior(newcomers.rows)[unlinked]
        )
        for name, values in placed.items():
            newcomers.rows[name][unlinked] = values
        return {name: newcomers.rows[name] for name in placed}


def _rounded(knots: list[float]) -> list[float]:
    """A quantile can be one node's exact number, so each is rounded to a coarse grid.

    The grid's step is a power of two, and at most a quarter of the way to the nearest other knot.
    """
    if len(knots) == 1:
        # The feature of a single knot is 1 for every number.
        return [0.0]
    while True:
        gaps = np.pad(np.diff(knots), 1, constant_values=np.inf)
        steps = 2 ** np.floor(np.log2(np.minimum(gaps[:-1], gaps[1:]) / 4))
        rounded: list[float] = (np.round(knots / steps) * steps).tolist()
        if rounded == knots:
            return knots
        # Rounding can widen a gap. It goes on until nothing moves, so that erasure moves nothing.
        knots = rounded


def _commonest(rows: Ints, hashes: Ints, values: Floats) -> Ints:
    """The hashes of the features that the most rows have, ascending."""
    # A hash and a row are packed into one number, so that a row counts once for a feature.
    held = np.unique((hashes * 2**20 + rows)[values > 0]) // 2**20
    distinct, holders = np.unique(held, return_counts=True)
    commonest = np.argsort(-holders, kind="stable")[:_MOST_FEATURES]
    return np.sort(distinct[commonest[holders[commonest] >= _LEAST_HOLDERS]])


def _ridge(features: sparse.csr_array, targets: Floats) -> Floats:
    """Weights and then an intercept, under the penalty that best predicts a held-out fifth."""
    mean = targets.mean(axis=0)
    centred = targets - mean

    def solve(first: int, penalties: Sequence[float]) -> list[Floats]:
        gram = (features[first:].T @ features[first:]).toarray()
        moments = features[first:].T @ centred[first:]
        identity = np.eye(len(gram))
        return [linalg.solve(gram + each * identity, moments, assume_a="pos") for each in penalties]

    held = len(targets) // 5
    errors = [
        ((features[:held] @ each - centred[:held]) ** 2).sum() for each in solve(held, _PENALTIES)
    ]
    return np.vstack([*solve(0, [_PENALTIES[np.argmin(errors)]]), mean])
