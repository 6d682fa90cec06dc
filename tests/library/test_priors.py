import numpy as np
import pytest
from hypothesis import given, settings
from scipy.optimize import minimize
from scipy.special import expit

from evenlink import Embedding, Graph, fit
from evenlink.errors import InvalidInput
from evenlink.priors import MAX_CELLS, Prior, fit_prior
from tests.support.graphs import possible, prior_logits, small, tiny_graphs

KINDS = ["unipartite", "bipartite", "directed"]


def chances(graph, priors):
    return expit(prior_logits(graph, priors)) * possible(graph)


def linked_both_ways(graph):
    """The pairs whose source has an edge out and whose target has one in. Others get a floor."""
    return np.outer(graph.sides[0].degrees, graph.listed(0).degrees) > 0


def membership(side):
    return np.eye(side.cells.groups)[side.columns].sum(axis=1)


def oracle(graph, smoothing):
    """Maximise the penalised likelihood of all pairs, by L-BFGS."""
    # A directed graph's nodes have terms as sources, and others as targets.
    sides, edges = graph.sides * (1 + graph.is_directed), graph.matrix().toarray()
    shapes = [(len(side), 1 + sides[-1 - s].cells.groups) for s, side in enumerate(sides)]
    sizes = np.cumsum([rows * columns for rows, columns in shapes])

    def unflatten(x):
        blocks = (b.reshape(shape) for b, shape in zip(np.split(x, sizes), shapes, strict=False))
        return [Prior(block[:, 0], block[:, 1:]) for block in blocks]

    def loss(x):
        priors = unflatten(x)
        logits, excess = prior_logits(graph, priors), chances(graph, priors) - edges
        value = ((np.logaddexp(0, logits) - edges * logits) * possible(graph)).sum()
        value *= len(sides) / 2
        gradients = []
        for s, (prior, rows) in enumerate(zip(priors, (excess, excess.T), strict=False)):
            value += smoothing / 2 * (prior.b**2).sum()
            by_group = rows @ membership(sides[-1 - s]) + smoothing * prior.b
            gradients.append(np.c_[rows.sum(axis=1), by_group].ravel())
        return value, np.concatenate(gradients)

    return unflatten(minimize(loss, np.zeros(sizes[-1]), jac=True, method="L-BFGS-B").x)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("smoothing", [0.5, 2, 10])
def test_it_matches_the_all_pairs_optimum(kind, smoothing):
    graph = small(kind)
    found, expected = (chances(graph, f(graph, smoothing)) for f in (fit_prior, oracle))
    linked = linked_both_ways(graph)
    np.testing.assert_allclose(found[linked], expected[linked], rtol=0.08, atol=2e-3)


@pytest.mark.parametrize("kind", KINDS)
def test_unsmoothed_it_meets_the_papers_constraints(kind):
    graph = small(kind).with_only(["group"])
    found = chances(graph, fit_prior(graph, 0)) * linked_both_ways(graph)
    edges, into = graph.matrix().toarray(), membership(graph.sides[0])
    if graph.is_directed:
        np.testing.assert_allclose(found @ into, edges @ into, rtol=0.02, atol=0.05)
    np.testing.assert_allclose(found.T @ into, edges.T @ into, rtol=0.02, atol=0.05)


@settings(max_examples=60)
@given(tiny_graphs(KINDS))
def test_every_node_expects_its_degree(graph):
    for seen in graph, graph.with_only([]):
        found = chances(seen, fit_prior(seen, 2)) * linked_both_ways(graph)
        np.testing.assert_allclose(found.sum(axis=1), graph.sides[0].degrees, atol=0.1)
        np.testing.assert_allclose(found.sum(axis=0), graph.listed(0).degrees, atol=0.1)


def test_those_whom_nobody_follows_expect_half_an_edge_however_many_they_are():
    graph = Graph.from_edges(
        [
            (fan, f"star {star}")
            for fan in range(1, 300)
            for star in range(30)
            if fan % (star + 2) == 0
        ],
        "directed",
    )
    found, followers = chances(graph, fit_prior(graph, 2)), graph.listed(0).degrees
    expected = found[graph.sides[0].degrees > 0].sum(axis=0)
    np.testing.assert_allclose(expected, np.maximum(followers, 0.5), rtol=0.1)


def ring_with_cells(nodes):
    graph = Graph.from_edges((i, (i + step) % nodes) for i in range(nodes) for step in (1, 7))
    digits = {f"a{p}": {i: str(i // 13**p % 13) for i in range(nodes)} for p in range(3)}
    return graph.with_attributes(digits)


def test_hundreds_of_cells_are_fitted_in_batches():
    graph = ring_with_cells(400)
    np.testing.assert_allclose(chances(graph, fit_prior(graph, 2)).sum(axis=1), 4, rtol=0.02)


def test_too_many_cells_are_refused():
    with pytest.raises(InvalidInput, match=f"limit is {MAX_CELLS:,}"):
        fit(ring_with_cells(MAX_CELLS + 1), Embedding())
