"""Graphs from data frames and sparse matrices."""

from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

from evenlink import Graph
from evenlink.errors import InvalidInput
from evenlink.graph.live import LiveGraph
from tests.support.graphs import named_edges, pair_values

frames = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
SHOP = Graph.from_edges([(1, "a"), (2, "a"), (3, "b")], "bipartite")


@frames
def test_columns_are_found_by_name_and_not_by_place(frame):
    noon = datetime(2024, 1, 1, 12, tzinfo=UTC)
    events = {
        "timestamp": [noon, noon, None],
        "item_id": [" a", "b", "a"],
        "rating": [5, 2, 4],
        "user_id": [1, 1, 2],
    }
    with pytest.raises(InvalidInput, match=r"row 3, .* no time"):
        Graph.from_edges(frame(events), "bipartite", min_weight=3)
    graph = Graph.from_edges(frame(events), "bipartite", min_weight=3, skip_incomplete=True)
    assert pair_values(graph) == {("1", "a"): {"time": noon.timestamp(), "weight": 5}}
    assert pair_values(graph.seen) == {("1", "b"): {"time": noon.timestamp(), "weight": 2}}


@frames
def test_unusual_columns_must_be_named(frame):
    assert named_edges(Graph.from_edges(frame({"x": [1.0], "y": [2.0]}))) == [("1", "2")]
    wide = frame({"t": [1_700_000_000_500], "x": ["a"], "y": ["b"], "z": ["c"]})
    with pytest.raises(InvalidInput, match="2 x or 3 y or 4 z"):
        Graph.from_edges(wide)
    graph = Graph.from_edges(wide, source="x", target="y", time="t")
    assert pair_values(graph) == {("a", "b"): {"time": 1_700_000_000.5}}


@frames
@pytest.mark.parametrize("text", ["1970-01-02", "1970-01-02 00:00:00", "1970-01-02T01:00+01:00"])
def test_a_time_may_be_iso_text(frame, text):
    graph = Graph.from_edges(frame({"source": [1], "target": [2], "time": [text]}))
    assert graph.sides[0].times[:1].tolist() == [86_400]


@frames
@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"source": [1.0, float("nan")], "target": [1, 2]}, "row 2, .* has no id"),
        ({"source": [2.0**53], "target": [1]}, "rounded number"),
        ({"source": [1], "target": [2], "weight": [0]}, "min_weight"),
        ({"source": [1, 1], "target": [2, 3], "weight": ["2", "high"]}, "not a number"),
        ({"source": [1], "target": [2], "time": ["1/2/2024"]}, "either way round"),
    ],
)
def test_a_doubtful_frame_is_refused(frame, columns, message):
    with pytest.raises(InvalidInput, match=message):
        Graph.from_edges(frame(columns))


def test_a_matrix_gives_its_numbers_as_ids_and_its_entries_as_weights():
    matrix = sparse.csr_array(([2.0, 0.0, 1.0], ([0, 0, 10], [1, 2, 0])))
    graph = Graph.from_edges(matrix, "bipartite")
    assert pair_values(graph) == {("0", "1"): {"weight": 2}, ("10", "0"): {"weight": 1}}
    assert Graph.from_edges(sparse.coo_matrix(matrix > 0), "bipartite").sides[0].weights is None


@frames
def test_attributes_with_gaps(frame):
    users = frame({"user": [3, 1, 2], "sex": ["f", None, "m"], "band": [1.0, 2.0, np.nan]})
    attributes = SHOP.with_attributes(users).sides[0].attributes
    assert [attributes["sex"].label(u) for u in range(3)] == [None, "m", "f"]
    assert [attributes["band"].label(u) for u in range(3)] == ["2", None, "1"]
    with pytest.raises(InvalidInput, match="no id here"):
        SHOP.with_attributes(users, "item")
    with pytest.raises(InvalidInput, match="different values"):
        SHOP.with_attributes(frame({"id": [1, 1], "sex": ["f", "m"]}))


@frames
def test_a_frame_takes_the_options_of_an_upload(frame):
    users = frame({"user": [1, 2, 3], "Age": [17, 40, -1], "name": ["x", "y", "z"]})
    graph = SHOP.with_attributes(users, columns="age", bins={"age": [18]}, missing="-1")
    assert LiveGraph(graph).sides[0].group_sizes("age") == {"18 and over": 1, "under 18": 1}
    assert SHOP.with_attributes(frame({"item": ["a"], "g": ["x"]})).sides[1].attributes


def test_a_pandas_index_holds_ids_only_if_it_is_named_or_text():
    users = pd.DataFrame({"id": [9, 1, 2], "sex": pd.Categorical(["f", "f", "m"])})
    for given in users[users.id < 9], users.set_index("id"), {"sex": users.set_index("id").sex}:
        sex = SHOP.with_attributes(given).sides[0].attributes["sex"]
        assert [sex.label(u) for u in range(3)] == ["f", "m", None]
    prices = pd.DataFrame({"price": [3, 4]}, ["b", "a"])
    assert SHOP.with_catalog(prices).catalogs[1].ids.names == ["b", "a"]


@frames
def test_a_catalogue_keeps_its_types(frame):
    films = {
        "film": ["a", "new"],
        "price": [9.5, float("nan")],
        "isbn": [2**60, 1],
        "genres": [["Drama", "War"], []],
        "out": [date(1999, 3, 31), None],
        "stocked": [True, False],
    }
    items = LiveGraph(SHOP.with_catalog(frame(films))).sides[1]
    assert items.catalog.properties(items.index("a")) == {
        "price": 9.5,
        "isbn": str(2**60),
        "genres": ["Drama", "War"],
        "out": "1999-03-31T00:00:00Z",
        "stocked": True,
    }
    new = items.catalog.properties(items.index("new"))
    assert new == {"price": None, "isbn": "1", "genres": None, "out": None, "stocked": False}
