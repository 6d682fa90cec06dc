"""Kernels that fit a prior without visiting pairs.

The edges that a node expects into one cell depend on one number, its θ towards that cell. That
function is tabulated from a histogram of the cell's θ in return, and interpolated.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from evenlink.arrays import Floats, Ints
from evenlink.compute.kernels import inline, kernel
from evenlink.priors.terms import Prior, theta

# The grid of θ reaches ±23, past any chance that matters. A test holds what it gives to the optimum
# over all pairs.
POINTS = 250
"""It is no power of two, or the tables would all fall on the same few cache sets."""
_SPACING = 3 / 16
_LOWEST = -_SPACING * POINTS / 2
_TERM_LIMIT = 16.0
"""A term stops here if it would grow for ever, as for a node that links to everyone."""
_STEP_LIMIT = 1.5
"""A longer Newton step could overshoot, since the sigmoid bends."""
_ONE_SIDED_DAMPING = 0.65
"""Where both ends of a pair move at once, full steps would add up to twice the right one."""

# Binning and interpolating each smooth the sigmoid; taking off its second derivative undoes both.
_chance = expit(2 * _LOWEST + _SPACING * np.arange(2 * POINTS))
SIGMOID = (_chance - _SPACING**2 / 6 * _chance * (1 - _chance) * (1 - 2 * _chance)).astype("f4")


class PriorProblem(NamedTuple):
    """What some nodes' terms are fitted to."""

    degrees: Ints
    counts: Floats
    """(nodes, their groups): each node's edges into each group."""
    cell_of: Ints
    first_cell: int
    tables: Floats
    """(my cells from `first_cell` on, their cells, POINTS), from `tabulate`."""
    their_cells: Ints
    """(their cells, their attributes): each cell's groups."""
    smoothing: float
    one_sided: bool
    """Whether a node is in its own table, and both ends of a pair move at once."""
    least_degree: float
    """What a node with no edge is fitted to expect."""
    own_halves: Floats
    """In a directed graph, the other half of each node's prior with itself. Else it is empty."""


class _NodeFigures(NamedTuple):
    """One node's figures."""

    groups: Ints
    """(attributes, cells): `their_cells`, transposed."""
    points: Ints
    fractions: Floats
    """For each cell, θ's place on the grid: the point below it, and how far beyond that it is."""
    expected: Floats
    slope: Floats
    """For each cell, the expected edges into it, and their derivative by θ."""
    group_expected: Floats
    curvature: Floats
    """The same for each group."""
    step: Floats


@inline
def _locate(prior: Prior, node: Any, groups: Ints, points: Ints, fractions: Floats) -> None:
    """Where the node's θ towards each cell lies on the grid. `groups` is attributes by cells."""
    leanings = prior.b[node]
    thetas = fractions
    for cell in range(len(points)):
        thetas[cell] = prior.a[node]
    for attribute in range(len(groups)):
        group_of = groups[attribute]
        for cell in range(len(points)):
            thetas[cell] += leanings[group_of[cell]]
    for cell in range(len(points)):
        position = (thetas[cell] - np.float32(_LOWEST)) * np.float32(1 / _SPACING)
        position = min(max(position, np.float32(0)), np.float32(POINTS - 1.001))
        point = np.int32(position)
        points[cell] = point
        fractions[cell] = position - np.float32(point)


@kernel
def tabulate(
    theirs: Prior, order: Ints, starts: Ints, my_cells: Ints, sigmoid: Floats, tables: Floats
) -> None:
    """tables[i, c] ← the edges expected from a node of `my_cells[i]` into their cell c."""
    histograms = np.empty((len(my_cells), POINTS))
    table = np.empty(POINTS, np.float32)
    groups = my_cells.T.copy().astype(np.uint32)
    points = np.empty(len(my_cells), np.uint32)
    fractions = np.empty(len(my_cells), np.float32)
    for cell in range(len(starts) - 1):
        histograms[:] = 0
        for v in order[starts[cell] : starts[cell + 1]]:
            _locate(theirs, v, groups, points, fractions)
            for i in range(len(my_cells)):
                histograms[i, points[i]] += 1 - fractions[i]
                histograms[i, points[i] + np.uint32(1)] += fractions[i]
        for i in range(len(my_cells)):
            table[:] = 0
            for point in range(POINTS):
                count = np.float32(histograms[i, point])
                if count > 0:
                    shifted = sigmoid[point : point + POINTS]
                    for x in range(POINTS):
                        table[x] += count * shifted[x]
            for x in range(POINTS):
                tables[i, cell, x] = table[x]


@kernel
def count_by_group(indptr: Ints, indices: Ints, their_columns: Ints, counts: Floats) -> None:
    """Add each node's edges into each of their groups to `counts`."""
    for u in range(len(indptr) - 1):
        for v in indices[indptr[u] : indptr[u + 1]]:
            for attribute in range(their_columns.shape[1]):
                counts[u, their_columns[v, attribute]] += 1


@kernel
def improve(prior: Prior, nodes: Ints, problem: PriorProblem) -> float:
    """Take a Newton step on each node's a, then on each attribute's b. Gives the worst misfit."""
    cells, attributes = problem.their_cells.shape
    groups = problem.counts.shape[1]
    work = _NodeFigures(
        problem.their_cells.T.copy().astype(np.uint32),
        np.empty(cells, np.uint32),
        np.empty(cells, np.float32),
        np.empty(cells),
        np.empty(cells),
        np.empty(groups),
        np.empty(groups),
        np.empty(groups),
    )
    # An attribute's columns run from its first that is in use to the next attribute's.
    bounds = np.array([problem.their_cells[:, i].min() for i in range(attributes)] + [groups])
    damping = _ONE_SIDED_DAMPING if problem.one_sided else 1.0
    misfit = 0.0
    for u in nodes:
        _interpolate(prior, u, problem, work)
        misfit = max(misfit, _fit_degree(prior, u, problem, work, damping))
        for i in range(attributes):
            found = _fit_leanings(prior, u, problem, work, damping, i, bounds[i], bounds[i + 1])
            misfit = max(misfit, found)
    return misfit


@inline
def _interpolate(prior: Prior, u: Any, problem: PriorProblem, work: _NodeFigures) -> None:
    """Fill `expected` and `slope`."""
    own_cell = problem.cell_of[u]
    table = problem.tables[own_cell - problem.first_cell]
    _locate(prior, u, work.groups, work.points, work.fractions)
    for cell in range(len(work.points)):
        low = table[cell, work.points[cell]]
        high = table[cell, work.points[cell] + np.uint32(1)]
        work.expected[cell] = low + work.fractions[cell] * (high - low)
        work.slope[cell] = (high - low) / _SPACING
    if problem.one_sided or len(problem.own_halves):
        half = theta(prior, u, problem.their_cells, own_cell)
        other_half = half if problem.one_sided else problem.own_halves[u]
        self_loop = 1 / (1 + np.exp(-half - other_half))
        work.expected[own_cell] -= self_loop
        work.slope[own_cell] -= self_loop * (1 - self_loop)


@inline
def _fit_degree(
    prior: Prior, u: Any, problem: PriorProblem, work: _NodeFigures, damping: float
) -> Any:
    """Move a so that the node expects its degree. Gives the misfit before the move."""
    total = 0.0
    total_slope = 0.0
    for cell in range(len(work.points)):
        work.expected[cell] = max(work.expected[cell], 1e-12)
        work.slope[cell] = max(work.slope[cell], 1e-12)
        total += work.expected[cell]
        total_slope += work.slope[cell]

    degree = max(problem.degrees[u], problem.least_degree)
    # This step is exact where edges are rare, and is Newton's step close to the answer.
    shift = _bounded(np.log(degree / total) * total / total_slope, 2 * _STEP_LIMIT)
    prior.a[u] = _bounded(prior.a[u] + damping * shift, _TERM_LIMIT)
    growth = (degree - total) / total_slope
    for cell in range(len(work.points)):
        work.expected[cell] += work.slope[cell] * growth
    return abs(degree - total) / (degree + 1)


@inline
def _fit_leanings(
    prior: Prior,
    u: Any,
    problem: PriorProblem,
    work: _NodeFigures,
    damping: float,
    attribute: int,
    first: int,
    last: int,
) -> Any:
    """Move b for an attribute's groups, `first` up to `last`. Gives the misfit before the move."""
    group_of = work.groups[attribute]
    smoothing = problem.smoothing
    curvature = work.curvature
    for group in range(first, last):
        work.group_expected[group] = 0
        curvature[group] = 1e-9
    for cell in range(len(group_of)):
        work.group_expected[group_of[cell]] += work.expected[cell]
        curvature[group_of[cell]] += work.slope[cell]

    # b and a are solved for together, so that the expected degree does not change.
    misfit = 0.0
    pull = 0.0
    weight = 0.0
    for group in range(first, last):
        count = problem.counts[u, group]
        gradient = count - work.group_expected[group] - smoothing * prior.b[u, group]
        misfit = max(misfit, abs(gradient) / (count + 1 + smoothing))
        work.step[group] = gradient / (curvature[group] + smoothing)
        pull += curvature[group] * work.step[group]
        weight += curvature[group] * smoothing / (curvature[group] + smoothing)
    shift = _bounded(-pull / weight, _STEP_LIMIT) if weight > 1e-6 else 0.0
    prior.a[u] = _bounded(prior.a[u] + damping * shift, _TERM_LIMIT)

    for group in range(first, last):
        taken_up = shift * curvature[group] / (curvature[group] + smoothing)
        work.step[group] = _bounded(work.step[group] - taken_up, _STEP_LIMIT)
        prior.b[u, group] = _bounded(prior.b[u, group] + damping * work.step[group], _TERM_LIMIT)
    for cell in range(len(group_of)):
        work.expected[cell] += work.slope[cell] * (shift + work.step[group_of[cell]])
    return misfit


@inline
def _bounded(value: Any, limit: float) -> Any:
    return min(max(value, -limit), limit)
