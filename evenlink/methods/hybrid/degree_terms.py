"""Fitted terms in a node's degree. They correct the prior, since paths favour high degrees too."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.graph.graph import Graph
from evenlink.model.component import Newcomers, Placer
from evenlink.model.components.node_terms import NodeTerms
from evenlink.model.components.priors import Priors, listed_prior, listing_prior
from evenlink.model.query import Rows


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
            _rows(own, degrees_of(graph, s), listing[s], listed[graph.other_side(s)])
            for s, own in enumerate(priors.rows)
        )
        return cls(rows, "listing_term", "listed_term", listing, listed)

    def placer(self, graph: Graph, rows: Sequence[Rows], side: int) -> Placer:
        weights = self.listing_weights[side], self.listed_weights[graph.other_side(side)]

        def place(newcomers: Newcomers) -> Rows:
            degrees = np.array([each.degrees for each in newcomers.directions or [newcomers]])
            return _rows(newcomers.rows, degrees, *weights)

        return place


def degrees_of(graph: Graph, side: int) -> Ints:
    """A row of a side's degrees. A directed graph has two: of the edges out, and of those in."""
    own = graph.sides[side]
    return np.array([each.degrees for each in (own, own.incoming) if each is not None])


def degree_features(oblivious: Floats, degrees: Ints) -> Floats:
    """The oblivious prior and, for each row of `degrees`, terms for low and for high degrees.

    Shape (nodes, features). Dividing by 10 brings the last to the size of the others.
    """
    degrees = np.maximum(degrees, 1)
    return np.column_stack([oblivious, *(1 / degrees), *(np.log(degrees) ** 2 / 10)])


def _rows(priors: Rows, degrees: Ints, listing: float, listed: list[float]) -> Rows:
    # This is no matrix product, since one may round a row differently among other rows.
    terms = (degree_features(listed_prior(priors), degrees) * listed).sum(axis=1)
    return {
        "listing_term": listing * listing_prior(priors),
        "listed_term": terms.astype(np.float32),
    }
