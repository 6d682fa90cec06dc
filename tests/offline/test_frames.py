import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from evenlink import Embedding, Graph, Recommender, fit
from evenlink.errors import InvalidInput, NotFound


@pytest.fixture
def recommender(model):
    return Recommender(model)


def test_a_frame_holds_each_nodes_list(recommender, monkeypatch):
    monkeypatch.setattr("evenlink.serving.bulk._ENTRIES_PER_BATCH", 20)
    frame = recommender.lists_frame(k=3)
    assert frame["rank"].tolist() == [1, 2, 3] * 40
    for node, rows in frame.groupby("node"):
        targets, scores = zip(*recommender.recommend(node, k=3), strict=True)
        assert (tuple(rows.target), tuple(rows.score)) == (targets, pytest.approx(scores))


def test_an_integer_is_an_id_and_never_an_index(recommender):
    assert recommender.lists_frame([61, 100.0, "70"], 1).node.tolist() == ["61", "100", "70"]
    assert recommender.lists_frame([7], 1, side="item", integer_ids=True).node.tolist() == [7]
    with pytest.raises(NotFound, match="'0'"):
        recommender.lists_frame([61, 0])
    with pytest.raises(InvalidInput):
        recommender.lists_frame("61")


def test_ids_that_integers_would_merge_stay_text():
    graph = Graph.from_edges([("007", "1"), ("7", "2"), ("1", "2"), ("2", "3")])
    recommender = Recommender(fit(graph, Embedding(method="cne", dimensions=2)))
    with pytest.raises(InvalidInput, match="not integers"):
        recommender.lists_frame(integer_ids=True)


def test_the_frame_is_of_the_callers_library(recommender):
    assert isinstance(recommender.lists_frame(pl.Series([61])), pl.DataFrame)
    assert isinstance(recommender.lists_frame(pa.array([61])), pa.Table)
    assert isinstance(recommender.lists_frame([]), pd.DataFrame)
    assert isinstance(recommender.scores_frame([(61, 7)], to="polars"), pl.DataFrame)


def test_a_filtered_list_is_the_best_that_passes(recommender):
    options = {"filter": {"price": {"lt": 40}}, "fields": ["price"], "integer_ids": True}
    frame = recommender.lists_frame([61], 3, **options)
    cheap = [int(item) for item, _ in recommender.recommend(61, 25) if int(item) < 20]
    assert frame.target.tolist() == cheap[:3]
    assert frame.price.tolist() == [2 * item for item in cheap[:3]]


@pytest.mark.parametrize("library", [pd, pl])
def test_scores_keep_the_order_of_the_pairs(recommender, library):
    (item, score), *_ = recommender.recommend(61)
    pairs = library.DataFrame({"item_id": [7, int(item), 0], "user_id": [0, 61, 61]})
    frame = recommender.scores_frame(pairs)
    assert isinstance(frame, library.DataFrame)
    assert pa.table(frame)["score"].to_pylist() == [None, pytest.approx(score, rel=1e-4), None]
