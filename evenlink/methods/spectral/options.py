"""The options of `fair_sc`, and the checks of them that need no solve."""

from typing import Any

from pydantic import Field, model_validator

from evenlink.errors import InvalidInput
from evenlink.graph.graph import Graph
from evenlink.methods.spectral.constraints import Constraints
from evenlink.model.method import Training

_MIN_BALANCE = 0.8
"""It is the ratio under which an audit, too, finds a disparity by default."""


class SpectralOptions(Training):
    """`Spectral` without its `fit`, so that the algorithms which `fit` calls can import it."""

    clusters: int = Field(8, ge=2, le=128)
    """The number of clusters, at most 128, which is also the number of dimensions."""
    normalized: bool = True
    """Whether to minimise the normalised cut, or else RatioCut."""
    fair: bool = True
    """False drops the fairness constraint, and gives plain spectral clustering."""
    regularization: float | None = Field(None, ge=0, le=1e4)
    """Added to every degree, so that no cluster is spent on a small dangling piece. By default
    half the mean degree; 0 gives the paper's algorithm. Only with `normalized`."""
    min_balance: float | None = Field(None, gt=0, le=1)
    """Keeps each group's share of each cluster between this and its inverse times its share of
    the graph, for every attribute, over the groups that are large enough for it. It is 0.8 by
    default if `fair`, and null gives the paper's algorithm."""

    @model_validator(mode="before")
    @classmethod
    def _balanced_by_default(cls, given: Any) -> Any:
        if isinstance(given, dict) and given.get("fair", True):
            return {"min_balance": _MIN_BALANCE} | given
        return given

    @property
    def is_fair(self) -> bool:
        return self.fair

    def added_degree(self, graph: Graph) -> float:
        """What is added to every degree: `regularization`, or its default for this graph."""
        if self.regularization is not None:
            return self.regularization
        # The half was chosen during development: see docs/accuracy.md.
        mean_degree = 2 * graph.edge_count / graph.node_count
        return mean_degree / 2 if self.normalized else 0.0

    def constrained(self, graph: Graph) -> Graph:
        """The graph with the attributes that constrain the eigenvectors: none unless `fair`."""
        return graph if self.fair else graph.with_only([])

    def check(self, graph: Graph) -> None:
        if self.regularization and not self.normalized:
            raise InvalidInput(
                "`regularization` applies only to the normalised problem: leave it out, or set "
                "`normalized` to true",
                "regularization",
            )
        _check_clusters(self.constrained(graph), self.clusters)
        if self.min_balance is not None and not _group_count(graph):
            raise InvalidInput(
                "`min_balance` has nothing to balance, since no node has a value of the model's "
                "attributes: upload some, or set `min_balance` to null",
                "min_balance",
            )


def _group_count(graph: Graph) -> int:
    return sum(len(each.labels) for side in graph.sides for each in side.attributes.values())


def _check_clusters(graph: Graph, clusters: int) -> None:
    # There are fewer constraints than groups, so only a tiny graph needs their exact number.
    if clusters <= graph.node_count - _group_count(graph):
        return
    limit = Constraints.of(graph).free_dimensions
    if clusters <= limit:
        return
    cause = f"the graph has {graph.node_count:,} nodes"
    remedies = []
    if limit > 1:
        remedies.append("lower `clusters`")
    if taken := graph.node_count - limit:
        cause += f" and the fairness constraints use up {taken:,} of them"
        remedies.append("use fewer or coarser attributes, or set `fair` to false")
    raise InvalidInput(
        f"`clusters` is {clusters}, and the limit is {limit}, since {cause}: "
        + ", or ".join(remedies),
        "clusters",
    )
