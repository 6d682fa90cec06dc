"""What lists do with times, dislikes and the catalogue, through the service."""

import json
from collections import Counter

import numpy as np
import pytest

from tests.support.service import Remote, answer, as_csv, refusal

ITEMS = 120
NEW = "i-new"


def genre(item):
    return "abcd"[item % 4]


@pytest.fixture(scope="module")
def shop(service):
    """Each user walks along one genre's items in order, and dislikes the next one."""
    rng, rows = np.random.default_rng(0), [("user", "item", "time", "rating")]
    for user in range(200):
        first = int(rng.integers(ITEMS))
        for step in range(9):
            item = (first + 4 * step) % ITEMS
            rows.append((f"u{user}", f"i{item}", 1_700_000_000 + 3600 * step, 5 - 4 * (step == 8)))
    made = answer(service.post_graph(as_csv(rows), "bipartite", min_weight=4), 201)
    remote = Remote(service, made["name"])
    groups = [(f"u{user}", "fm"[user % 2]) for user in range(200)]
    answer(remote.upload("attributes", [("id", "gender"), *groups]))
    catalog = [(f"i{i}", f"Title {i}", genre(i), f"author {i // 24}", i) for i in range(ITEMS)]
    catalog.append((NEW, "Title new", "b", "author 1", 33))
    answer(remote.upload("catalog", [("id", "title", "genre", "author", "price"), *catalog]))
    remote.run("models")
    remote.rows_of_u0 = [row[1] for row in rows if row[0] == "u0"]
    return remote


def items(remote, route="recommendations", **query):
    return answer(remote.get(route, **query))["items"]


def test_a_history_is_followed_in_its_order_and_says_why(shop):
    def first(history):
        found = answer(shop.post("recommendations", history=history, because=True, fields="title"))
        return found["results"][0]["items"][0]

    entry = first(["i1", "i5", "i40", "i44"])
    assert entry["node"] == "i48" and entry["properties"] == {"title": "Title 48"}
    assert entry["because"][0] == {"node": "i44", "properties": {"title": "Title 44"}}
    assert first(["i40", "i44", "i1", "i5"])["node"] == "i9"


def test_a_disliked_item_is_never_listed_or_given_as_a_reason(shop):
    *liked, disliked = shop.rows_of_u0
    found = items(shop, node="u0", k=200, because=True)
    assert len(found) == ITEMS + 1 - 9 and disliked not in [item["node"] for item in found]
    assert {reason["node"] for item in found for reason in item["because"]} <= set(liked)


def test_a_hidden_neighbour_is_no_reason(shop):
    def reasons():
        return [reason["node"] for reason in items(shop, node="u1", because=True)[0]["because"]]

    strongest = reasons()[0]
    answer(shop.post("hidden", side="item", add=[strongest]))
    assert reasons() and strongest not in reasons()
    answer(shop.post("hidden", side="item", remove=[strongest]))


def test_a_filtered_list_is_the_best_that_passes(shop):
    wanted = {"genre": {"any": ["a", "c"]}, "price": {"lt": 70}}
    everything = items(shop, node="u2", k=200, fields="genre,price")
    passing = [
        item["node"]
        for item in everything
        if item["properties"]["genre"] in "ac" and item["properties"]["price"] < 70
    ]
    assert shop.top("u2", filter=json.dumps(wanted)) == passing[:10]
    export = shop.run("exports", filter=wanted, fields=["price"])["result"]
    rows = [row for row in shop.rows(f"exports/{export}") if row["node"] == "u2"]
    assert [row["target"] for row in rows] == passing[:10]
    assert rows[0]["properties"] == {"price": int(passing[0][1:])}
    for bad in {"filter": '{"colour": "red"}'}, {"fields": "colour"}, {"diversify": "colour"}:
        assert "colour" in refusal(shop.get("recommendations", node="u2", **bad), 422)


def test_no_value_fills_more_than_its_places(shop):
    taken, expected = Counter(), []
    for item in items(shop, node="u3", k=200, fields="author"):
        taken[item["properties"]["author"]] += 1
        if taken[item["properties"]["author"]] <= 2:
            expected.append(item["node"])
    options = {"diversify": "author", "max_per_value": 2}
    assert shop.top("u3", k=30, **options) == expected and len(expected) == 10
    assert shop.top("u3", k=3, offset=4, **options) == expected[4:7]


def test_a_new_item_is_placed_among_its_kind(shop):
    similar = items(shop, "similar", node=NEW, side="item", k=8, fields="genre")
    assert [item["properties"]["genre"] for item in similar] == ["b"] * 8
    users = [f"u{user}" for user in range(200)]
    scores = answer(shop.post("scores", pairs=[[user, NEW] for user in users]))["scores"]
    fan = users[int(np.argmax(scores))]
    assert items(shop, node=fan, k=1, fields="genre")[0]["properties"]["genre"] == "b"


def test_similar_nodes_take_candidates_and_exclusions(shop):
    nearest = [item["node"] for item in items(shop, "similar", node="i0", side="item", k=6)]
    chosen = {"candidates": nearest[::-1], "exclude": nearest[:2]}
    found = answer(shop.post("similar", node="i0", side="item", **chosen))["items"]
    assert [item["node"] for item in found] == nearest[2:]
    in_query = {name: json.dumps(nodes) for name, nodes in chosen.items()}
    assert items(shop, "similar", node="i0", side="item", **in_query) == found


def test_many_new_events_make_a_trend_and_one_does_not(shop):
    def first(fallback):
        found = answer(shop.get("recommendations", node="nobody", fallback=fallback))
        assert found["source"] == fallback
        return found["items"][0]["node"]

    def send(*users):
        answer(shop.post("edges", add=[{"source": u, "target": NEW, "weight": 5} for u in users]))

    trending, popular = first("trending"), first("popularity")
    send("late")
    assert first("trending") == trending != NEW
    send(*(f"late{i}" for i in range(14)))
    assert (first("trending"), first("popularity")) == (NEW, popular)


def test_a_known_node_can_bring_its_basket(shop):
    body = {"nodes": ["u0"], "history": ["i44", "i40", "gone"], "k": 200}
    found = answer(shop.post("recommendations", **body))
    (result,) = found["results"]
    assert (result["node"], result["source"], found["skipped"]["history"]) == ("u0", "model", 1)
    listed = [item["node"] for item in result["items"]]
    usual = [item["node"] for item in items(shop, node="u0", k=200)]
    assert set(listed) == set(usual) - {"i40", "i44"} and listed.index("i48") < usual.index("i48")
    assert shop.post("recommendations", **body | {"nodes": ["u0", "u1"]}).status_code == 422
