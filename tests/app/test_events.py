"""Times, weights and seen pairs, through every way in and out."""

import time

import pytest

from evenlink.graph.edges import EdgeRules
from evenlink_app.graphs.edge_rows import MOST_TIMES_IN_A_ROW
from evenlink_app.graphs.files import EDGES
from evenlink_app.records.contents import load_contents
from evenlink_app.records.graphs import find_graph, revised, rewritten
from tests.support.compaction import compact
from tests.support.erasure import SECRET, holding
from tests.support.graphs import from_events
from tests.support.service import Remote, answer, as_csv, refusal

HEAD = ("user", "item", "rating", "timestamp")
RATINGS = [
    ("ana", "a", 5, 1_000_000_001),
    ("ana", "b", 2, 1_000_000_002),
    ("ana", "c", 0, 1_000_000_003),
    ("bo", "a", 1, 1_000_000_004),
    ("bo", "a", 4.1, 1_000_000_005),
    ("bo", "b", 4, 1_000_000_006),
    ("cy", "c", 5, 1_000_000_007),
    ("cy", "d", 5, 1_000_000_008),
]


def upload(service, rows, **form):
    made = answer(service.post_graph(as_csv(rows), "bipartite", **form), 201)
    return Remote(service, made["name"])


def pairs(remote, **query):
    rows = remote.rows("edges", **query)
    return {
        (row["source"], row["target"]): tuple(
            row[name] for name in ("time", "weight") if name in row
        )
        for row in rows
    }


def counts(remote):
    return {(row["source"], row["target"]): row["count"] for row in remote.rows("edges", seen=True)}


def counted(response):
    return {outcome: count for outcome, count in answer(response)["change"].items() if count}


def event(source, target, seconds, **more):
    return {"source": source, "target": target, "time": 1_000_000_000 + seconds, **more}


@pytest.fixture
def cinema(idle):
    return upload(idle, [HEAD, *RATINGS], min_weight=4)


def test_an_upload_keeps_each_pairs_latest_row(cinema):
    graph = answer(cinema.get())
    assert (graph["edges"], graph["seen"], graph["sides"]) == (5, 1, {"user": 3, "item": 4})
    assert graph["has_times"] and graph["has_weights"] and graph["upload"]["below_min_weight"] == 3
    assert pairs(cinema)["bo", "a"] == (1_000_000_005, 4.1)
    assert pairs(cinema, seen=True).keys() - pairs(cinema).keys() == {("ana", "b")}


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
def test_a_download_uploads_as_the_same_graph(idle, cinema, format):
    answer(cinema.post("edges", add=[event("cy", "a", 0.25, weight=4.5)]))
    content = cinema.get("edges", format=format, seen=True).content
    again = answer(idle.post_graph(content, "bipartite", f"e.{format}", min_weight=4), 201)
    assert Remote(idle, again["name"]).rows("edges", seen=True) == cinema.rows("edges", seen=True)
    assert again["upload"]["repeats"] == 1


@pytest.mark.parametrize("format", ["csv", "jsonl", "parquet"])
@pytest.mark.parametrize("repeats", [0, MOST_TIMES_IN_A_ROW + 2])
def test_a_count_in_a_download_is_no_weight(idle, format, repeats):
    rows = [("ana", "b", 10**9 + n / 4) for n in range(repeats + 1)] + [("bo", "a", 10**9)]
    shop = upload(idle, [("user", "item", "time"), *rows])
    downloaded = shop.rows("edges")
    assert [row["count"] for row in downloaded] == [repeats + 1] * (2 if repeats else 1) + [1]
    content = shop.get("edges", format=format).content
    again = answer(idle.post_graph(content, "bipartite", f"e.{format}"), 201)
    assert Remote(idle, again["name"]).rows("edges") == downloaded and not again["has_weights"]


def test_the_rows_of_a_download_can_be_sent_as_changes(idle, cinema):
    other = upload(idle, [HEAD, RATINGS[0]], min_weight=4)
    answer(other.post("edges", add=cinema.rows("edges", seen=True)))
    assert other.rows("edges", seen=True) == cinema.rows("edges", seen=True)
    assert "only times" in refusal(other.post("edges", add=[event("a", "b", 0, count=2)]), 422)


def test_every_event_counts_once_until_its_pair_is_removed(cinema, stepper):
    events = [event("bo", "a", seconds) for seconds in (2, 9, 4, 9)]
    assert counted(cinema.post("edges", add=events)) == {"updated": 1}
    assert counted(cinema.post("edges", add=events)) == {"unchanged": 1}
    (latest,) = answer(cinema.get("neighbours", node="bo", k=1))["items"]
    assert (latest["node"], latest["count"], latest["weight"]) == ("a", 4, 4.1)
    held = answer(cinema.get("node", node="a", side="item"))["edges"][0]
    assert held["earlier_times"] == [10**9 + 2, 10**9 + 4, 10**9 + 5]
    refusal(cinema.post("edges", add=events, remove=[["bo", "a"]]), 422)

    answer(cinema.post("edges", remove=[["bo", "a"]]))
    answer(cinema.post("edges", add=[event("bo", "a", 3), event("ana", "b", 1, weight=5)]))
    assert answer(cinema.get("node", node="bo"))["former_neighbours"] == []
    before = counts(cinema)
    assert (before["bo", "a"], before["ana", "b"]) == (1, 2)
    reloaded = load_contents(stepper.backends, cinema.name).graph.snapshot()
    assert (len(reloaded.events().times), len(reloaded.seen.events().times)) == (5, 2)
    assert compact(stepper, cinema) == [] and counts(cinema) == before


def test_a_request_without_times_that_is_sent_again_is_one_event(cinema):
    answer(cinema.post("edges", add=[{"source": "cy", "target": "c", "time": time.time() - 90}]))
    liked, disliked = ({"source": "ana", "target": "a", "weight": weight} for weight in (5, 1))
    assert counted(cinema.post("edges", add=[liked, ["cy", "c"]])) == {"updated": 2}
    assert counted(cinema.post("edges", add=[liked, ["cy", "c"]])) == {"unchanged": 2}
    assert counted(cinema.post("edges", add=[disliked])) == {"seen": 1}
    assert counts(cinema)["ana", "a"] == counts(cinema)["cy", "c"] == 3


def test_a_seen_pair_is_listed_to_neither_end(cinema, stepper):
    answer(cinema.upload("attributes", [("user", "g"), ("ana", "x"), ("bo", "y"), ("cy", "x")]))
    stepper.result(cinema, "models", method="debayes", dimensions=2)
    assert sorted(cinema.top("ana")) == ["c", "d"]
    assert cinema.top("b", side="item") == ["cy"]
    assert counted(cinema.post("edges", add=[event("ana", "d", 9, weight=1)])) == {"seen": 1}
    assert counted(cinema.post("edges", remove=[["ana", "b"]])) == {"removed": 1}
    assert sorted(cinema.top("ana")) == ["b", "c"]


def test_only_a_later_event_changes_the_weight_of_a_pair(cinema):
    events = [event("ana", "a", 0, weight=1), event("ana", "b", 9, weight=5)]
    events += [event("bo", "b", 9, weight=1), event("bo", "b", 10, weight=5)]
    assert counted(cinema.post("edges", add=events)) == {"added": 1, "updated": 2}
    assert counted(cinema.post("edges", add=events)) == {"unchanged": 3}
    revision = answer(cinema.get())["revision"]
    assert counted(cinema.post("edges", add=events[::-1])) == {"unchanged": 3}
    assert answer(cinema.get())["revision"] == revision
    found = pairs(cinema)
    assert (found["ana", "a"], found["bo", "b"]) == ((1_000_000_001, 5), (1_000_000_010, 5))


def test_a_pair_without_a_time_is_now_if_the_graph_has_times(idle, cinema):
    before = time.time()
    answer(cinema.post("edges", add=[["ana", "a"], ["ana", "b"]]))
    found = pairs(cinema)
    assert found["ana", "a"][0] > before - 1
    assert (found["ana", "a"][1], found["ana", "b"][1]) == (5, None)

    bare = idle.upload([("a", "b"), ("b", "c")])
    assert not answer(bare.post("edges", add=[["a", "c"]]))["has_times"]
    assert set(pairs(bare).values()) == {()}
    answer(bare.post("edges", add=[{"source": "a", "target": "b", "time": "2001-09-09T01:46:40Z"}]))
    assert pairs(bare)["a", "b"] == (1_000_000_000,)


def test_with_types_a_pair_keeps_its_greatest_weight(idle):
    rows = [("user", "item", "event", "time"), ("ana", "a", "buy", 10**9)]
    rows += [("ana", "a", "view", 10**9 + 1), ("ana", "b", "view", 10**9 + 2)]
    shop = upload(idle, rows, type="event", weights='{"view": 1, "buy": 5}')
    answer(
        shop.post(
            "edges", add=[event("ana", "a", 3, type="view"), event("ana", "b", 0, type="Buy")]
        )
    )
    assert pairs(shop) == {("ana", "a"): (10**9 + 3, 5), ("ana", "b"): (10**9 + 2, 5)}
    assert "view, buy" in refusal(shop.post("edges", add=[event("ana", "c", 0, type="rent")]), 422)
    assert "min_weight" in refusal(shop.post("edges", add=[event("ana", "c", 0, weight=-1)]), 422)


@pytest.mark.parametrize(
    "entry",
    [
        ["a", "b", "c"],
        ["a"],
        "ab",
        {"source": "a"},
        {"source": "a", "target": "b", "time": "1/2/24"},
    ],
)
def test_a_change_of_the_wrong_shape_changes_nothing(cinema, entry):
    refusal(cinema.post("edges", add=[["ana", "d"], entry]), 422)
    assert answer(cinema.get())["revision"] == 1


def test_compaction_keeps_times_weights_seen_pairs_and_properties(cinema, stepper):
    answer(
        cinema.post("edges", add=[event("ana", "a", 9, weight=1), event("di", "e", 9, weight=4)])
    )
    answer(cinema.call("PATCH", "catalog", json={"nodes": {"new": {"tags": ["x"], "gone": 1}}}))
    answer(cinema.call("PATCH", "catalog", json={"nodes": {"new": {"gone": None}}}))
    before = pairs(cinema, seen=True), answer(cinema.get()), answer(cinema.get("catalog"))
    assert compact(stepper, cinema) == []
    assert (pairs(cinema, seen=True), answer(cinema.get()), answer(cinema.get("catalog"))) == before
    assert counted(cinema.post("edges", add=[event("di", "a", 9, weight=2)])) == {"seen": 1}


def test_a_node_with_only_seen_pairs_is_shown_and_erased(idle, stepper):
    cinema = upload(idle, [HEAD, *RATINGS, (SECRET, "a", 1, 1_000_000_009)], min_weight=4)
    answer(cinema.upload("attributes", [("user", "g"), ("ana", "x"), ("bo", "y"), ("cy", "x")]))
    stepper.result(cinema, "models", method="debayes", dimensions=2)
    held = answer(cinema.get("node", node=SECRET))
    assert held["seen"] == [
        {"node": "a", "time": 1_000_000_009, "weight": 1, "count": 1, "earlier_times": []}
    ]
    assert held["neighbours"] == []
    assert answer(cinema.get("node", node="bo"))["edges"][1]["weight"] == 4.1
    stepper.result(cinema, "erasures", node=SECRET)
    assert holding(idle.settings, idle.folder) == []
    assert answer(cinema.get())["seen"] == 1


def test_a_stored_time_in_the_future_is_not_the_newest_and_can_be_corrected(idle, stepper):
    """Earlier versions took such times, so this stores one as they did."""
    cinema = upload(idle, [HEAD, *RATINGS], min_weight=4)
    rows = [(user, item, seconds, stars) for user, item, stars, seconds in RATINGS]
    stored = from_events([*rows, ("ana", "d", 4_070_908_800, 5)], "bipartite", EdgeRules(4))
    with stepper.backends.db.write() as session:
        record = find_graph(session, cinema.name, lock=True)
        record.edges_path += "-of-old"
        EDGES.write(stepper.backends.storage, record.edges_path, stored)
        revised(record)
        rewritten(record)

    answer(cinema.post("edges", add=[["ana", "c"]]))
    newest = answer(cinema.get("neighbours", node="ana"))["items"]
    assert [entry["node"] for entry in newest] == ["c", "a", "d"]
    assert counted(cinema.post("edges", add=[event("ana", "d", 9, weight=4)])) == {"updated": 1}
    assert pairs(cinema)["ana", "d"] == (1_000_000_009, 4)
