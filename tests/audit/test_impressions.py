"""Audits of what was really shown."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest

from evenlink import Graph
from evenlink.audit import AuditOptions, Impressions, NoImpressions, Window, audit
from evenlink.errors import InvalidInput
from evenlink.graph.attributes import NodeTable
from evenlink.graph.live import LiveGraph

USERS, ITEMS, K = 300, 100, 5
NOON = 1_700_000_000.0


@pytest.fixture(scope="module")
def graph():
    """Each user has a few edges, half of them from before noon. One item has only a label."""
    rng = np.random.default_rng(0)
    rows = [(f"u{u}", f"i{v}") for u in range(USERS) for v in rng.choice(ITEMS, 9, replace=False)]
    users, items = zip(*rows, strict=True)
    times = NOON + rng.choice([-60, 60], len(rows))
    base = Graph.from_edges(
        pa.table({"source": users, "target": items, "time": times}), "bipartite"
    )
    ages = {"age": [("young", "old")[u % 2] for u in range(USERS)]}
    makers = {"maker": [("small", "large")[v % 2] for v in range(ITEMS + 1)]}
    return LiveGraph(
        base,
        [
            NodeTable.of([f"u{u}" for u in range(USERS)], ages),
            NodeTable.of([f"i{v}" for v in range(ITEMS + 1)], makers),
        ],
    )


def log(requests=3000, lean=1.0, users=USERS, items=ITEMS):
    rng = np.random.default_rng(1)
    chances = np.where(np.arange(items) % 2, lean, 1.0)
    return pa.table(
        {
            "request": np.repeat([f"r{i}" for i in range(requests)], K),
            "node": np.repeat([f"u{u}" for u in rng.integers(users, size=requests)], K),
            "target": [f"i{v}" for v in rng.choice(items, requests * K, p=chances / chances.sum())],
            "rank": np.tile(np.arange(1, K + 1), requests),
            "time": np.full(requests * K, NOON),
        }
    )


def judged(graph, rows, **options):
    return audit(None, graph, AuditOptions(**options), impressions=rows)


def test_every_request_is_one_list(graph):
    assert judged(graph, log(), max_list_gap=0.2).verdict == "no_disparity_found"
    rows = log(lean=2)
    found = judged(graph, rows)
    weights = Counter()
    for row in rows.to_pylist():
        weights[int(row["target"][1:]) % 2] += 1 / np.log2(row["rank"] + 1)
    ratio = found.judged.attributes["maker"].exposure_ratio
    assert ratio.value == pytest.approx(weights[0] / weights[1]) and ratio.low < 0.5 < ratio.high
    assert found.verdict == "disparity" and "“small”" in found.findings[0]
    assert (found.scope.lists, found.scope.listing_nodes, found.options.k) == (3000, USERS, K)
    assert "3,000 requests by 300 users" in found.report()


def test_the_order_and_encoding_of_the_rows_change_nothing(graph):
    rows = log(500)
    expected = judged(graph, rows).judged.attributes["maker"]
    shuffled = rows.take(np.random.default_rng(0).permutation(len(rows)))
    pieces = [
        pa.table(
            {
                n: c.dictionary_encode() if c.type == "string" else c
                for n, c in zip(piece.column_names, piece.columns, strict=True)
            }
        )
        for piece in (shuffled[:999], shuffled[999:])
    ]
    stamps = pa.array(np.full(len(rows), int(NOON * 1000)), pa.timestamp("ms"))
    indices = Impressions(
        np.repeat(np.arange(500), K),
        *(
            side.ids().find(rows[name])
            for side, name in zip(graph.sides, ["node", "target"], strict=True)
        ),
        rows["rank"].to_numpy(),
    )
    for other in pa.concat_tables(pieces), rows.set_column(4, "time", stamps), indices:
        found = judged(graph, other)
        assert found.scope.lists == 500
        assert found.judged.attributes["maker"].verdicts == expected.verdicts
        ratio = found.judged.attributes["maker"].exposure_ratio
        assert dict(ratio) == pytest.approx(dict(expected.exposure_ratio))


def test_a_frames_categories_are_cleaned_as_its_text_would_be(graph):
    rows = log(500)
    frame = rows.to_pandas().rename(columns={"node": "user_id", "rank": "position"})
    frame["request"] = np.repeat(np.arange(500), K)
    frame["target"] = " " + frame["target"]
    frame["time"] = "2023-11-14 22:13:20"
    frame["position"] = frame["position"].astype(str)
    frame = frame.astype(dict.fromkeys(["user_id", "target", "time", "position"], "category"))
    assert judged(graph, frame).judged == judged(graph, rows).judged


def test_one_persons_many_requests_prove_no_more_than_one(graph):
    once = log(200, lean=1.3)
    renamed = (
        once.set_column(0, "request", pa.array(np.repeat(np.arange(200) + 200 * i, K)))
        for i in range(20)
    )
    often = judged(graph, pa.concat_tables(renamed)).judged.attributes["maker"].exposure_ratio
    expected = judged(graph, once).judged.attributes["maker"].exposure_ratio
    assert dict(often) == pytest.approx(dict(expected))


def test_uptake_counts_the_places_that_an_edge_followed(graph):
    rows, base = log(), graph.base
    names = [side.ids.names for side in base.sides]
    later = {
        (names[0][u], names[1][v])
        for u, v, time in zip(*base.edges(), base.edge_table().edge_columns["time"], strict=True)
        if time > NOON
    }
    attributes = judged(graph, rows).judged.attributes
    for name, end, field, label in (
        ("age", "node", "uptake", "old"),
        ("maker", "target", "uptake_when_shown", "large"),
    ):
        taken = [(r["node"], r["target"]) in later for r in rows.to_pylist() if int(r[end][1:]) % 2]
        (row,) = (each for each in attributes[name].groups if each.label == label)
        found = getattr(row, field)
        assert found.value == pytest.approx(np.mean(taken)) and found.low < 0.045 < found.high
    untimed = judged(graph, rows.drop_columns("time")).judged.attributes["age"]
    assert untimed.groups[0].uptake is None


def test_strangers_lists_count_and_so_do_shown_nodes_with_only_a_label(graph):
    rows = log(users=USERS + 30, items=ITEMS + 2)
    found = judged(graph, rows)
    assert found.scope.skipped == {"places": rows["target"].to_pylist().count(f"i{ITEMS + 1}")}
    assert [row.nodes for row in found.judged.attributes["age"].groups] == [150, 150, 30]
    assert [row.nodes for row in found.judged.attributes["maker"].groups] == [50, 51]


@pytest.mark.parametrize("lean, verdict", [(1, "no_disparity_found"), (2, "disparity")])
def test_a_flood_of_unknown_ids_changes_no_figure(graph, lean, verdict):
    rows = log(lean=lean)
    flood = log(30_000, users=10 * USERS).to_pydict()
    for name in "request", "target":
        flood[name] = [f"unknown {each}" for each in flood[name]]
    found = judged(graph, pa.concat_tables([rows, pa.table(flood, rows.schema)]), max_list_gap=0.2)
    for name, expected in judged(graph, rows, max_list_gap=0.2).judged.attributes.items():
        fairness = found.judged.attributes[name]
        fairness.pairs = [pair for pair in fairness.pairs if pair.listing and pair.listed]
        assert fairness == expected
    assert (found.verdict, found.scope.lists) == (verdict, 3000)
    assert any("left out" in text and "150,000" in text for text in found.findings)


def test_a_flood_of_strangers_does_not_withhold_a_pass(graph):
    found = judged(graph, log(9000, users=3 * USERS), max_list_gap=0.2)
    assert found.judged.attributes["age"].known_share == 1
    assert found.verdict == "no_disparity_found"


def test_anonymous_requests_are_not_one_person(graph):
    rows = log(lean=2)
    found = judged(graph, rows.set_column(1, "node", pa.array([""] * len(rows))))
    assert (found.scope.lists, found.scope.listing_nodes) == (3000, 0)
    assert found.judged.attributes["maker"].verdict == "disparity" and found.report()


def test_places_past_k_are_counted(graph):
    assert judged(graph, log(100), k=3).scope.skipped == {"places_past_k": 200}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows.drop_columns("rank"), "no column fits `rank`"),
        (lambda rows: rows.set_column(3, "rank", pa.array([0] * 50)), "set `first_rank=0`"),
        (lambda rows: rows.set_column(2, "target", pa.nulls(50, pa.string())), "row 1, .* no id"),
        (lambda rows: rows.set_column(4, "time", pa.array([4e9] * 50)), "row 1, .* future"),
        (lambda rows: rows.set_column(2, "target", rows["node"]), "50 of the 50"),
        (lambda _: Impressions(*np.array([[0], [USERS], [0], [1]])), "outside the graph"),
    ],
)
def test_bad_impressions_are_refused(graph, change, message):
    with pytest.raises(InvalidInput, match=message):
        judged(graph, change(log(10)))


def test_no_impressions_are_no_pass(graph):
    with pytest.raises(NoImpressions):
        judged(graph, log(10)[:0])
    assert judged(graph, log(10)).verdict == "insufficient_data"


def test_a_window_takes_unix_seconds_or_iso_8601():
    window = Window(since="2023-11-14T22:13:20", until=NOON * 1000 + 1000)
    assert (window.since, window.until) == (NOON, NOON + 1)
    for_ever = Window(until="9999-12-31")
    assert Window(**for_ever.model_dump()) == for_ever
