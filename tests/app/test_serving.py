import numpy as np
import pytest
from scipy.special import expit

from evenlink import Embedding, Recommender, Scoring, fit
from evenlink.serving import ListRequest
from evenlink.serving.model_sources import similar_to
from evenlink.serving.pipeline import serve
from tests.support.graphs import small
from tests.support.service import answer, refusal


@pytest.fixture(scope="module")
def shop(service):
    graph = small("bipartite")
    remote = service.load(graph)
    remote.train()
    return remote, Recommender(fit(graph, Embedding())), *(side.ids.names for side in graph.sides)


def batch(remote, **body):
    found = answer(remote.post("recommendations", **body))
    return [[item["node"] for item in result["items"]] for result in found["results"]]


@pytest.mark.parametrize(
    "options", [{}, {"prior": "biased"}, {"prior": "parity"}, {"blend": 0.5, "balance": "maker"}]
)
def test_the_service_serves_what_the_library_does(shop, options):
    remote, library, users, _ = shop
    found = answer(remote.get("recommendations", node=users[0], **options))
    expected = library.recommend(users[0], scoring=Scoring(**options))
    assert [(item["node"], item["score"]) for item in found["items"]] == expected
    assert (found["source"], found["side"]) == ("model", "user")
    assert batch(remote, nodes=users[:3], **options) == [
        remote.top(u, **options) for u in users[:3]
    ]


def test_items_have_lists_of_users(shop):
    remote, library, _, items = shop
    assert remote.top(items[0], side="item") == [
        u for u, _ in library.recommend(items[0], side="item")
    ]
    similar = answer(remote.get("similar", node=items[0], side="item", k=3))["items"]
    assert [item["node"] for item in similar] == [
        items[v] for v in serve(similar_to(library, 1, 0), ListRequest(3)).lists.nodes[0]
    ]


def test_paging_candidates_and_exclusions(shop):
    remote, _, users, _ = shop
    best = remote.top(users[0], k=12)
    assert remote.top(users[0], k=4, offset=8) == best[8:]
    assert batch(remote, nodes=users[:1], exclude=best[:2]) == [best[2:]]
    asked = {"nodes": users[:1], "candidates": [best[5], "gone", best[1]], "exclude": ["x", "y"]}
    assert batch(remote, **asked) == [[best[1], best[5]]]
    skipped = answer(remote.post("recommendations", **asked))["skipped"]
    assert skipped == {"candidates": 1, "exclude": 2, "history": 0}


def test_unknown_nodes(shop):
    remote, library, users, items = shop
    assert "fallback" in refusal(remote.get("recommendations", node="nobody"), 404)
    results = answer(remote.post("recommendations", nodes=["nobody", 12, users[0]]))["results"]
    assert [(r["node"], r["source"], len(r["items"])) for r in results] == [
        ("nobody", "none", 0),
        ("12", "none", 0),
        (users[0], "model", 10),
    ]
    by_degree = np.argsort(-library.model.graph.sides[1].degrees, kind="stable")[:10]
    assert remote.top("nobody", fallback="popularity") == [items[v] for v in by_degree]


def test_scores_come_with_their_parts(shop):
    remote, _, users, items = shop
    pairs = [[users[0], items[0]], [items[0], users[0]], [users[1], items[1]]]
    found = answer(remote.post("scores", pairs=pairs, explain=True, prior="biased"))
    assert found["scores"][1] is found["explanations"][1] is None
    vectors = {
        row["node"]: row["vector"] for row in remote.rows("models/live/embeddings", space="raw")
    }
    for i in 0, 2:
        parts, gap = found["explanations"][i], np.subtract(*(vectors[node] for node in pairs[i]))
        assert found["scores"][i] == pytest.approx(expit(sum(parts.values())))
        assert parts["affinity"] == pytest.approx(-gap @ gap / 2, rel=1e-4)


def test_a_node_has_no_score_with_itself(trained, person):
    assert answer(trained.post("scores", pairs=[[person, person]]))["scores"] == [None]


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"priro": "biased"}, "priro"),
        ({"k": 1001}, "k"),
        ({"k": [1, 2]}, "more than once"),
        ({"prior": "biased", "blend": 1}, "not both"),
        ({"blend": "nan"}, "blend"),
        ({"balance": "group"}, "maker"),
    ],
)
def test_bad_queries(shop, query, cause):
    remote, _, users, _ = shop
    assert cause in refusal(remote.get("recommendations", node=users[0], **query), 422)


def test_bad_bodies(shop):
    remote = shop[0]
    assert "give `nodes`" in refusal(remote.post("recommendations"), 422)
    assert "nodes.0" in refusal(remote.post("recommendations", nodes=[1.5]), 422)
    assert "1000" in refusal(remote.post("recommendations", nodes=["a"] * 1001), 413)
    assert "100000" in refusal(remote.post("scores", pairs=[["a", "b"]] * 100_001), 413)
    assert "Content-Type" in refusal(remote.call("POST", "scores", data={"pairs": "x"}), 422)
    json = {"content-type": "application/json"}
    assert "JSON" in refusal(remote.call("POST", "scores", content="{", headers=json), 422)
