"""Fitted terms in a node's degree. They correct the prior, since paths favour high degrees too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.graph.graph import Graph
from evenlink.model.component import Newcomers, Placer
from evenlink.model.components.node_terms import NodeTerms
from evenlink.model.components.priors import Priors
from evenlink.model.query import Rows

LISTED_FEATURES = 3


@dataclass(frozen=True, eq=False)
class DegreeTerms(NodeTerms, kind="degree_terms"):
    """Its arrays are `listing_term` and `listed_term`. `Priors` must come before it."""

    is_symmetric = False

    listing_weights: list[float]
    """For each listing side, the weight of its own nodes' oblivious prior."""
    listed_weights: list[list[float]]
    """For each listing side, the weights of the listed nodes' `degree_features`."""

    @classmethod
    def of(
        cls, graph: Graph, priors: Priors, listing: list[float], listed: list[list[float]]
    ) -> "DegreeTerms":
        """The terms of all the graph's nodes under these weights."""
        rows = tuple(
            _rows(priors.rows[s], side.degrees, listing[s], listed[graph.other_side(s)])
            for s, side in enumerate(graph.sides)
        )
        return cls(rows, "listing_term", "listed_term", listing, listed)

    def placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> Placer:
        weights = self.listing_weights[side], self.listed_weights[graph.other_side(side)]

        def place(newcomers: Newcomers) -> Rows:
            return _rows(newcomers.rows, newcomers.degrees, *weights)

        return place


def degree_features(oblivious: Floats, degrees: Ints) -> Floats:
    """The oblivious prior, and two terms that bend it at low and at high degrees.

    Shape (nodes, `LISTED_FEATURES`). Dividing by 10 brings the last to the size of the others.
    """
    degrees = np.maximum(degrees, 1)
    return np.column_stack([oblivious, 1 / degrees, np.log(degrees) ** 2 / 10])


def _rows(priors: Rows, degrees: Ints, listing: float, listed: list[float]) -> Rows:
    # This is no matrix product, since one may round a row differently among other rows.
    terms = (degree_features(priors["oblivious"], degrees) * listed).sum(axis=1)
    return {"listing_term": listing * priors["oblivious"], "listed_term": terms.astype(np.float32)}
