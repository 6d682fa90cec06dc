import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from evenlink_client import ApiError, Client
from tests.support.service import ADMIN_KEY

EDGES = {"user": ["007", "7", "NA"], "item": ["=1+1", "a,b", "é"]}
LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "pyarrow": pa.table}


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_frame_comes_back_as_it_went(service, graph, library):
    sent = LIBRARIES[library](EDGES)
    graph.create(sent, "bipartite")
    with Client(service.url, ADMIN_KEY, frames=library, trust_env=False) as client:
        back = client.graph(graph.name).edges()
    assert type(back) is type(sent)
    pairs = {(row["source"], row["target"]) for row in pa.table(back).to_pylist()}
    assert pairs == set(zip(*EDGES.values(), strict=True))


def test_a_pandas_index_is_data_only_if_it_has_a_name(graph):
    assert graph.create(pd.DataFrame([[1, 2], [2, 3], [3, 4]]), "unipartite")["edges"] == 3
    people = pd.DataFrame({"id": [4, 3, 2, 1], "team": ["red", np.nan, "blue", "red"]})
    for frame in people.sort_values("team"), people.set_index("id"):
        (team,) = graph.set_attributes(frame)["attributes"]
        assert (team["name"], team["groups"], team["missing"]) == ("team", {"blue": 1, "red": 2}, 1)


def test_options_are_python_values(graph, tmp_path):
    path = tmp_path / "edges.csv"
    path.write_text("ana,bo\nbo,cy\n")
    graph.create(path, "unipartite", header=False)
    people = pl.DataFrame({"id": ["ana", "bo"], "age, years": [17, 40], "shoe": [1, 2]})
    stored = graph.set_attributes(people, columns=["age, years"], bins={"age, years": [18]})
    assert [each["groups"] for each in stored["attributes"]] == [{"under 18": 1, "18 and over": 1}]

    with pytest.raises(ApiError) as refused:
        graph.set_edges(str(path), header=False, if_revision=1)
    assert refused.value.status == 412


def test_ids_may_come_from_numpy_and_series(graph):
    graph.create(pd.DataFrame({"source": [1], "target": [2]}), "unipartite")
    assert graph.change_edges(add=np.array([[1, 3], [3, 4]]))["edges"] == 3
    graph.change_hidden(add=pd.Series([1]))
    graph.change_hidden(add=pl.Series([2]))
    graph.change_hidden(add={np.int64(3)})
    assert [each["node"] for each in graph.hidden()] == ["3", "2", "1"]


def test_pages_are_followed(graph):
    graph.create(pd.DataFrame(EDGES), "bipartite")
    graph.change_hidden(add=range(2100), side="item")
    assert {each["node"] for each in graph.hidden("item")} == set(map(str, range(2100)))
    assert len(graph.hidden(limit=1001)) == 1001
    assert graph.hidden("user") == []


@pytest.mark.parametrize(
    ("library", "columns"),
    [
        ("pandas", {"who": ["1"], "what": [2]}),
        ("polars", {"movieId": [2], "who": [1]}),
        ("pyarrow", {"item_id": ["2"], "user_id": ["1"], "weight": [3]}),
    ],
)
def test_a_frame_of_pairs_is_read_by_its_names_or_else_its_order(graph, library, columns):
    pairs = LIBRARIES[library](columns)
    graph.create(pd.DataFrame({"user": [1, 2], "item": [1, 1]}), "bipartite")
    graph.change_edges(add=pairs)
    assert {each["node"] for each in graph.neighbours(1)["items"]} == {"1", "2"}
    assert graph.change_edges(remove=pairs)["change"]["removed"] == 1
    graph.change_blocks(add=pairs)
    assert graph.blocks() == [{"source": "1", "target": "2"}]
    assert graph.change_blocks(remove=pairs)["removed"] == 1


def test_a_frame_whose_ends_are_in_doubt_is_refused(graph):
    with pytest.raises(ValueError, match="`source` and `target`"):
        graph.change_blocks(add=pd.DataFrame({"a": [1], "b": [2], "item": [3]}))


def test_a_frame_is_scored_and_tested_on(client, trained):
    graph = client.graph(trained.name)
    nodes = sorted({node for pair in trained.edges() for node in pair})[:40]
    pairs = [(node, trained.top(node, k=1)[0]) for node in nodes]
    frame = pd.DataFrame(pairs, columns=["source", "target"]).set_index("source")
    assert graph.scores(frame)["scores"] == graph.scores(pairs)["scores"]
    audit = graph.audit(test_edges=frame, systems=["model"])
    assert audit["systems"]["model"]["auc"]["value"] > 0.9
