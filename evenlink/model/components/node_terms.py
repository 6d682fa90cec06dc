"""A term for each node alone, whatever it is paired with."""

from dataclasses import dataclass
from typing import ClassVar

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import kernel
from evenlink.model.component import Component
from evenlink.model.query import Pairs, Query
from evenlink.model.score_table import ScoreTable


@dataclass(frozen=True, eq=False)
class NodeTerms(Component, kind="node_terms"):
    """Adds the array named `listing` for a list's owner, and `listed` for the nodes in it.

    Both have shape (nodes,). A side may lack either.
    """

    part = "prior"
    is_fixed: ClassVar[bool] = True
    """Whether the terms of the model's own nodes stay as they were trained."""

    listing: str
    listed: str

    def weight(self, query: Query) -> float:
        """What the terms are multiplied by."""
        return 1.0

    def add_pair_scores(self, query: Query, pairs: Pairs, out: Floats) -> None:
        weight = self.weight(query)
        if self.listing in query.mine:
            add_node_terms(query.mine[self.listing], pairs.listing, weight, out)
        if self.listed in query.theirs:
            add_node_terms(query.theirs[self.listed], pairs.listed, weight, out)

    def add_all_scores(self, query: Query, table: ScoreTable) -> None:
        weight = self.weight(query)
        if self.listing in query.mine:
            table.add_by_listing(query.mine[self.listing], weight)
        if self.listed in query.theirs:
            table.add_by_listed(query.theirs[self.listed], weight, self if self.is_fixed else None)


@kernel
def add_node_terms(terms: Floats, nodes: Ints, weight: float, out: Floats) -> None:
    """out += weight · terms[nodes]."""
    for i in range(len(out)):
        out[i] += weight * terms[nodes[i]]
