"""The clusters that a model found. They are stored and erased with it, and add to no score."""

from dataclasses import dataclass

from evenlink.arrays import Floats, Ints
from evenlink.model.component import Component


@dataclass(frozen=True, eq=False)
class Clustering(Component, kind="clustering"):
    """Its array is `cluster`, shape (nodes,)."""

    eigenvalues: Floats
    """The smallest of the relaxed problem, ascending: one for each cluster."""

    @property
    def assignments(self) -> tuple[Ints, ...]:
        """For each side, each node's cluster, shape (nodes,). Cluster 0 is the largest."""
        return tuple(rows["cluster"] for rows in self.rows)
