"""Fit the offsets and the parity shifts to a histogram of all pairs' log-odds."""

from dataclasses import replace

import numpy as np
from scipy.optimize import brentq

from evenlink.arrays import Floats, Ints, sums_by
from evenlink.calibration.pair_counts import LOGITS, PairCounts, chance, count_pairs
from evenlink.graph.attributes import first_columns
from evenlink.graph.graph import Graph, Side
from evenlink.model.component import no_rows
from evenlink.model.components.group_terms import Parity
from evenlink.model.model import Model, Offsets

_MOST_OFFSET = 60.0
"""It is enough to move any bin of the histogram to either end of the sigmoid."""
# The parity shifts stop once they move by under a thousandth, or else after so many rounds.
_TOLERANCE = 1e-3
_MOST_ROUNDS = 30
_STEPS_PER_ROUND = 5
# These samples of listing nodes bound the time on a large graph.
_NODES = 4000, 100_000
_NODES_OF_RAREST_CELL = 1000
"""With so many in each, three generated graphs' offsets and shifts came within 0.01 of those from
100,000 nodes, which is about what another seed changes."""
_MOST_NODES_WITH_PATHS = 1200, 200
"""For each listing side. They are fewer, since a node's paths cost as much as a thousand pairs."""


def calibrated(model: Model) -> Model:
    """The model with its offsets, and with the component for the parity prior."""
    graph = model.graph
    # No finite offset gives every pair of a complete graph the score 1.
    density = min(graph.edge_count / graph.possible_pairs, 0.999)
    edges = density * graph.possible_pairs * (2 if graph.kind == "unipartite" else 1)
    samples = _MOST_NODES_WITH_PATHS[: len(graph.sides)]
    if model.is_symmetric:
        rarest = min(np.diff(side.cells.starts).min() / len(side) for side in graph.sides)
        samples = (int(np.clip(_NODES_OF_RAREST_CELL / rarest, *_NODES)),)
    counts = [count_pairs(model, side, nodes) for side, nodes in enumerate(samples)]
    offsets = [
        Offsets(_offset(sums_by(of.bin, of.count, len(LOGITS)), edges), _offset(of.biased, edges))
        for of in counts
    ]
    parity = Parity(no_rows(graph), _parity(graph, counts[0], offsets[0].oblivious, density))
    return replace(model, components=[*model.components, parity], offsets=offsets)


def _offset(counts: Floats, edges: float) -> float:
    """The offset under which the pairs that `counts` has in each bin expect this many edges."""
    edges = min(edges, 0.999 * counts.sum())
    bounds = -_MOST_OFFSET, _MOST_OFFSET
    return float(brentq(lambda offset: counts @ chance(LOGITS + offset) - edges, *bounds))


def _parity(graph: Graph, pairs: PairCounts, offset: float, density: float) -> Floats:
    """Shift each pair of groups in turn towards the mean score of the whole graph."""
    first = graph.sides[0]
    last = graph.sides[-1]
    shifts = np.zeros((first.cells.groups + 1, last.cells.groups + 1))
    sizes = np.diff(first.cells.starts), np.diff(last.cells.starts)
    due = density * (np.outer(*sizes) - (np.diag(sizes[0]) if first is last else 0))
    # For each attribute, the place in `shifts` of each pair of cells.
    slots = [
        (_cell_columns(first, name)[:, None] * shifts.shape[1] + _cell_columns(last, name)).ravel()
        for name in graph.attribute_names
    ]
    by_cell = np.zeros(due.size)

    def total(values: Floats, slot: Ints) -> Floats:
        """Sum the values of pairs of cells by their pair of groups."""
        sums = sums_by(slot, values, shifts.size).reshape(shifts.shape)
        return (sums + sums.T) / 2 if graph.kind == "unipartite" else sums

    targets = [total(due.ravel(), slot) for slot in slots]
    for _ in range(_MOST_ROUNDS if slots else 0):
        scores = chance(LOGITS[pairs.bin] + offset + by_cell[pairs.cell_pair])
        mass = sums_by(pairs.cell_pair, pairs.count * scores, due.size)
        slope = sums_by(pairs.cell_pair, pairs.count * scores * (1 - scores), due.size)
        elasticity = slope / np.maximum(mass, 1e-300)
        before = by_cell.copy()
        # Between looks at the histogram, each pair of cells is taken to respond exponentially.
        for slot, target in list(zip(slots, targets, strict=True)) * _STEPS_PER_ROUND:
            found = total(mass, slot)
            response = total(mass * elasticity, slot)
            movable = (response > 1e-30) & (target > 0)
            with np.errstate(all="ignore"):
                step = np.where(movable, np.log(target / found) * found / response, 0).clip(-2, 2)
            shifts += step
            by_cell += step.ravel()[slot]
            mass *= np.exp(elasticity * step.ravel()[slot])
        if np.abs(by_cell - before).max() < _TOLERANCE:
            break
    return shifts.astype(np.float32)


def _cell_columns(side: Side, attribute: str) -> Ints:
    """Each cell's group under this attribute, or the extra last one if the side lacks it."""
    if attribute not in side.attributes:
        return np.full(len(side.cells), first_columns(side.attributes)[-1])
    return side.cells.columns[:, list(side.attributes).index(attribute)]
