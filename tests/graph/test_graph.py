from unittest import mock

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evenlink import Graph
from evenlink.errors import InvalidInput
from evenlink.graph.ids import Ids, clean_id
from evenlink.graph.numbering import NumberedRows
from evenlink.graph.packing import pack_graph, unpack_graph
from evenlink.readers.edges import EdgeRows
from tests.support.graphs import named_edges, tiny_graphs

ids = st.sampled_from(["007", "7", "NA", "a/b", "Zoë", "zoë", "x y"])


@given(st.lists(st.tuples(ids, ids)))
def test_direction_repeats_and_self_loops_are_dropped(edges):
    graph = Graph.from_edges(edges)
    expected = sorted({tuple(sorted(edge)) for edge in edges if edge[0] != edge[1]})
    assert named_edges(graph) == expected
    assert graph.sides[0].ids.names == sorted({node for edge in expected for node in edge})


@given(st.lists(st.tuples(ids, ids)))
def test_the_sides_of_a_bipartite_graph_have_separate_ids(edges):
    graph = Graph.from_edges(edges, "bipartite")
    assert named_edges(graph) == sorted(set(edges))
    users, items = graph.sides
    back = {
        (users.ids.names[u], item)
        for v, item in enumerate(items.ids.names)
        for u in items.neighbours(v)
    }
    assert back == set(edges)


@given(tiny_graphs())
def test_packing_loses_nothing(graph):
    again = unpack_graph(pack_graph(graph))
    assert named_edges(again) == named_edges(graph)
    before, after = graph.sides[0].attributes["g"], again.sides[0].attributes["g"]
    assert (after.labels, after.codes.tolist()) == (before.labels, before.codes.tolist())


@pytest.mark.parametrize("kind", ["unipartite", "bipartite", "directed"])
def test_an_unpacked_graph_shares_only_the_same_edges(kind):
    def made(last="c", time=2.0):
        return Graph.from_edges(
            {"source": ["a", "b"], "target": ["b", last], "time": [1, time]}, kind
        )

    known = made()
    packed = pack_graph(made().with_attributes({"g": {"a": "x"}}))
    again = unpack_graph(packed, like=known)
    assert again.listed(0).indices is known.listed(0).indices
    assert again.sides[0].ids is known.sides[0].ids
    assert again.attribute_names == ["g"] and not known.attribute_names
    for other in made(last="d"), made(time=3.0), Graph.from_edges([("a", "b"), ("b", "c")], kind):
        apart = unpack_graph(packed, like=other)
        assert named_edges(apart) == named_edges(known)
        assert apart.listed(0).times.tolist() == known.listed(0).times.tolist()


def test_ids_are_trimmed_and_normalised():
    assert clean_id(" Zoe\u0308\t") == "Zoë"
    assert clean_id(12) == "12"
    for bad in " ", "a\0", "é" * 501:
        with pytest.raises(InvalidInput):
            clean_id(bad)


def test_a_misspelt_kind_or_side_is_refused():
    with pytest.raises(InvalidInput, match="Unipartite"):
        Graph.from_edges([(1, 2)], "Unipartite")
    with pytest.raises(InvalidInput, match="items"):
        Graph.from_edges([(1, 2)], "bipartite").with_attributes({"g": {2: "x"}}, "items")


@given(st.lists(st.text(), unique=True, max_size=60), st.text())
def test_a_large_side_finds_ids_without_a_python_string_for_each(names, other):
    with mock.patch("evenlink.graph.ids._MOST_IN_A_DICT", -1):
        found = Ids(Ids(["dropped", *names]).array[1:])
    assert [found.name(found.position(name)) for name in names] == names
    assert found.position(other) == (names.index(other) if other in names else -1)
    assert not {"names", "index"} & vars(found).keys()


@pytest.mark.parametrize("sides", [1, 2])
def test_many_ids_of_any_length_get_the_index_of_their_place_in_order(sides):
    rng = np.random.default_rng(sides)
    stems = np.array(["", "0", "é", "1234", "a long id that is hashed "])
    columns = rng.choice(stems, (2, 80_000)) + rng.integers(20_000, size=(2, 80_000)).astype(str)
    ends = [pa.chunked_array([each[:5], each[:0], each[5:]], pa.string()) for each in columns]
    rows = NumberedRows.of(EdgeRows(*ends), sides)
    expected = [columns.ravel()] if sides == 1 else columns
    assert [ids.names for ids in rows.ids] == [sorted(set(each)) for each in expected]
    assert rows.ids[0].take(rows.sources).names == columns[0].tolist()
    assert rows.ids[-1].take(rows.targets).names == columns[1].tolist()
