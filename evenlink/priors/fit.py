"""Fit a prior to a graph, or new nodes to a fitted prior."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evenlink.arrays import Floats, Ints
from evenlink.compute import threads
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import Cells
from evenlink.graph.graph import Graph, Side
from evenlink.priors import tables
from evenlink.priors.terms import Prior

MAX_CELLS = 2000
"""A round costs nodes × cells, so this bounds the time."""
_TOLERANCES = 5e-3, 0.2
"""The worst node's relative misfit at which a fit stops, in a small graph and in a large one. Among
millions of nodes, the typical one's misfit is a hundredth of the worst."""
# These two bound the time where Newton's method is slow, as it is without smoothing.
_MOST_ROUNDS = 100
_PLACING_ROUNDS = 12
_TABLES_AT_ONCE = 65_536
"""This many tables take 66 MB."""
_LOOKUPS_PER_PIECE = 100_000
_HALF_AN_EDGE = 0.5
"""What a node with no edge expects, so that it can still be listed."""
_NEXT_TO_NO_EDGE = 1 / 256
"""What it expects while a directed graph is fitted. The edges out and in must have the same total,
and half an edge for each of the many nodes that nobody follows would upset that."""
_NO_HALVES = np.empty(0, np.float32)


def check_size(graph: Graph) -> None:
    """Refuse a graph whose attributes have too many combinations of groups for a prior."""
    cells = sum(len(side.cells) for side in graph.sides if side.attributes)
    if cells > MAX_CELLS:
        raise InvalidInput(
            f"the attributes form {cells:,} combinations of groups, and the limit is "
            f"{MAX_CELLS:,}: name fewer in `attributes`, or upload coarser groups",
            "attributes",
        )


def fit_prior(graph: Graph, smoothing: float, start: Sequence[Prior] | None = None) -> list[Prior]:
    """Each side's terms, under which every node expects its degree and its edges into each group.

    It uses all the graph's attributes; with none it is the oblivious prior. `smoothing` is the
    ridge penalty on b. `start` is a prior of the same nodes to begin from, whose b is used if it
    has the same groups. A directed graph gets two: the terms of the edges out, and of those in.
    """
    if not graph.is_directed:
        return _fit(graph, smoothing, start, directed=False)
    views = Graph((replace(graph.sides[0], incoming=None), graph.listed(0)))
    lift = np.float32(np.log(_HALF_AN_EDGE / _NEXT_TO_NO_EDGE))

    def lifted(priors: Sequence[Prior], by: np.float32) -> list[Prior]:
        return [
            Prior(prior.a + by * (view.degrees == 0), prior.b)
            for prior, view in zip(priors, views.sides, strict=True)
        ]

    start = start or [
        Prior(_first_guess(view.degrees, graph.edge_count), np.empty(0)) for view in views.sides
    ]
    return lifted(_fit(views, smoothing, lifted(start, -lift), directed=True), lift)


def _fit(
    graph: Graph, smoothing: float, start: Sequence[Prior] | None, directed: bool
) -> list[Prior]:
    """If `directed`, the graph's two sides are the same nodes, and none can link to itself."""
    sides = graph.sides
    others = [graph.other_side(number) for number in range(len(sides))]
    priors = []
    counts = []
    for number, side in enumerate(sides):
        counts.append(_counts(side.indptr, side.indices, sides[others[number]]))
        a = start[number].a.copy() if start else _first_guess(side.degrees, len(side.indices))
        b = np.zeros_like(counts[number])
        if start and start[number].b.shape == b.shape:
            b[:] = start[number].b
        priors.append(Prior(a, b))

    lookups = sum(len(sides[mine]) * len(sides[other].cells) for mine, other in enumerate(others))
    tolerance = np.clip(lookups / 1e8, *_TOLERANCES)
    for _ in range(_MOST_ROUNDS):
        misfit = 0.0
        for number, other in enumerate(others):
            found = _improve_side(graph, number, priors, counts[number], smoothing, directed)
            misfit = max(misfit, found)
            if smoothing:
                _centre(priors[number], priors[other], sides[other])
        if misfit < tolerance:
            break
    return priors


def place_in_prior(
    indptr: Ints, indices: Ints, expected: Floats, cell_of: Ints, theirs: Side, smoothing: float
) -> Prior:
    """Terms for new nodes, with all else fixed.

    Node u's neighbours on the side `theirs` are `indices[indptr[u] : indptr[u + 1]]`, and
    `expected[cell_of[u]]` is what `expectations` gave for its groups.
    """
    degrees = np.diff(indptr)
    counts = _counts(indptr, indices, theirs)
    prior = Prior(_first_guess(degrees, len(theirs.indices) + 1), np.zeros_like(counts))
    nodes = np.arange(len(degrees), dtype=np.int32)
    problem = tables.PriorProblem(
        degrees=degrees,
        counts=counts,
        cell_of=cell_of,
        first_cell=0,
        tables=expected,
        their_cells=theirs.cells.columns,
        smoothing=float(smoothing),
        one_sided=False,
        least_degree=_HALF_AN_EDGE,
        own_halves=_NO_HALVES,
    )
    for _ in range(_PLACING_ROUNDS):
        _improve(prior, nodes, problem)
    return prior


def _first_guess(degrees: Ints, edges: int) -> Floats:
    """The a under which a pair's odds are d_u · d_v / edges."""
    return np.asarray(np.log(np.maximum(degrees, _HALF_AN_EDGE) / np.sqrt(edges)), np.float32)


def _counts(indptr: Ints, indices: Ints, theirs: Side) -> Floats:
    """Each node's edges into each of their groups."""
    counts = np.zeros((len(indptr) - 1, theirs.cells.groups), np.float32)
    if theirs.attributes:
        threads.each(
            lambda a, b: tables.count_by_group(
                indptr[a : b + 1], indices, theirs.columns, counts[a:b]
            ),
            threads.weighted_spans(indptr),
        )
    return counts


def expectations(prior: Prior, theirs: Cells, my_cells: Ints) -> Floats:
    """The edges that a node expects into each of their cells, as a function of its θ.

    `prior` is their side's, and `my_cells` of shape (cells, attributes) has combinations of my
    side's groups. Gives tables of shape (my cells, their cells, points on a grid of θ).
    """
    expected = np.empty((len(my_cells), len(theirs), tables.POINTS), np.float32)

    def work(first: int, last: int) -> None:
        cells = my_cells[first:last]
        out = expected[first:last]
        tables.tabulate(prior, theirs.order, theirs.starts, cells, tables.SIGMOID, out)

    cost = len(theirs.of_node) + len(theirs) * tables.POINTS
    offsets = np.arange(len(my_cells) + 1) * cost
    threads.each(work, threads.weighted_spans(offsets, _LOOKUPS_PER_PIECE, most_pieces=8))
    return expected


def _improve_side(
    graph: Graph,
    number: int,
    priors: Sequence[Prior],
    counts: Floats,
    smoothing: float,
    directed: bool,
) -> float:
    """A Newton step for each node of a side, a few cells at a time. Gives the worst misfit."""
    side = graph.sides[number]
    other = graph.other_side(number)
    cells = side.cells
    their_cells = graph.sides[other].cells
    own_halves = _NO_HALVES
    if directed:
        own_leanings = np.take_along_axis(priors[other].b, side.columns, axis=1)
        own_halves = priors[other].a + own_leanings.sum(axis=1)
    misfit = 0.0
    for first, last in threads.spans(len(cells), max(_TABLES_AT_ONCE // len(their_cells), 1)):
        problem = tables.PriorProblem(
            degrees=side.degrees,
            counts=counts,
            cell_of=cells.of_node,
            first_cell=first,
            tables=expectations(priors[other], their_cells, cells.columns[first:last]),
            their_cells=their_cells.columns,
            smoothing=float(smoothing),
            one_sided=other == number,
            least_degree=_NEXT_TO_NO_EDGE if directed else _HALF_AN_EDGE,
            own_halves=own_halves,
        )
        nodes = cells.order[cells.starts[first] : cells.starts[last]]
        misfit = max(misfit, _improve(priors[number], nodes, problem))
    return misfit


def _improve(prior: Prior, nodes: Ints, problem: tables.PriorProblem) -> float:
    pieces = threads.spans(len(nodes), _LOOKUPS_PER_PIECE // (len(problem.their_cells) + 4) + 1)
    return max(threads.each(lambda a, b: tables.improve(prior, nodes[a:b], problem), pieces))


def _centre(mine: Prior, theirs: Prior, their_side: Side) -> None:
    """Move the mean leaning towards each group into its members' a, where it costs no penalty.

    No pair's prior changes. Newton steps would get there too, but only after many rounds.
    """
    if their_side.attributes:
        shared = mine.b.mean(axis=0)
        mine.b[:] -= shared
        theirs.a[:] += shared[their_side.cells.columns].sum(axis=1)[their_side.cells.of_node]
