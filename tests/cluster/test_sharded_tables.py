import numpy as np
import pytest

from evenlink import Graph
from evenlink.generators import marketplace, social_network
from evenlink.methods.hybrid import sharded_product, tables


def with_times(graph):
    sources, targets = graph.edges()
    times = np.random.default_rng(0).random(len(sources))
    return Graph.from_indices(graph.sides, sources, targets, {"time": times})


@pytest.mark.parametrize("generate", [marketplace, social_network])
@pytest.mark.parametrize("build", [tables.co_occurrences, tables.transitions])
def test_a_table_does_not_depend_on_how_its_rows_are_cut(monkeypatch, generate, build):
    graph = with_times(generate(5000))
    # Short rows make for ties at the cut, and little work makes hubs of many nodes.
    monkeypatch.setattr(tables, "_ROW_LENGTHS", (12, 12))
    monkeypatch.setattr(tables, "_fan_out", lambda degrees: 9)
    whole = build(graph, 0)
    assert np.diff(whole.indptr).max() == 12

    monkeypatch.setattr(sharded_product, "_LEAST_BLOCK_EDGES", 700)
    for found, expected in zip(build(graph, 0), whole, strict=True):
        assert np.array_equal(found, expected)
