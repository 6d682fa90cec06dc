"""The fairness constraint FᵀH = 0. The nodes of a cell share one row of F."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from evenlink.arrays import Floats, Ints
from evenlink.graph.attributes import first_columns
from evenlink.graph.graph import Graph, Side


class Constraints(NamedTuple):
    """The columns of `basis[cell]` are independent, and span those of F."""

    cell: Ints
    """(nodes of all sides,)."""
    basis: Floats
    """(cells of all sides, constraints)."""

    @classmethod
    def of(cls, graph: Graph) -> "Constraints":
        """Each side is constrained by itself, so that its lean cannot cancel the other side's."""
        bases = [linalg.orth(centred_indicators(side), rcond=1e-9) for side in graph.sides]
        firsts = 0, len(graph.sides[0].cells)
        cell = [side.cells.of_node + firsts[s] for s, side in enumerate(graph.sides)]
        return cls(np.concatenate(cell), linalg.block_diag(*bases))

    @property
    def free_dimensions(self) -> int:
        """The number of nodes less the number of constraints."""
        return len(self.cell) - len(self.basis.T)


def centred_indicators(side: Side) -> Floats:
    """Each cell's row of F, in the columns of `first_columns`. It is 0 where a value is missing."""
    cells = side.cells
    firsts = first_columns(side.attributes)
    rows = np.zeros((len(cells), cells.groups))
    for i, attribute in enumerate(side.attributes.values()):
        columns = np.arange(firsts[i], firsts[i + 1] - 1)
        sizes = attribute.sizes[:-1]
        member = cells.columns[:, i, None] == columns
        rows[:, columns] = member - member.any(axis=1, keepdims=True) * sizes / max(sizes.sum(), 1)
    return rows
