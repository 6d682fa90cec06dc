"""The same data gives the same graph through an upload, JSON, a frame and the commands."""

import time
from argparse import Namespace
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import polars as pl
import pytest

from evenlink import Graph
from evenlink.errors import InvalidInput
from evenlink.graph.live import LiveGraph
from evenlink_app.offline.inputs import read_graph
from evenlink_client import Client
from tests.support.graphs import pair_values
from tests.support.service import ADMIN_KEY, Remote, answer, as_csv, refusal

DAY = 86_400
DELHI = timezone(timedelta(hours=5.5))


def at(seconds, zone=UTC):
    return datetime.fromtimestamp(seconds, zone)


# Each has the seconds that its times are a multiple of, and how it writes one.
TIMES = {
    "seconds": (1, int),
    "milliseconds": (1, lambda seconds: seconds * 10**3),
    "microseconds": (1, lambda seconds: seconds * 10**6),
    "nanoseconds": (1, lambda seconds: seconds * 10**9),
    "datetimes": (1, at),
    "dates": (DAY, lambda seconds: at(seconds).date()),
    "iso": (1, lambda seconds: at(seconds, DELHI).isoformat()),
    "day as a number": (DAY, lambda seconds: int(f"{at(seconds):%Y%m%d}")),
    "second as digits": (1, lambda seconds: f"{at(seconds):%Y%m%d%H%M%S}"),
    "words": (60, lambda seconds: f"{at(seconds):%B %d, %Y %I:%M %p}"),
    "mail": (1, lambda seconds: f"{at(seconds, DELHI):%a, %d %b %Y %H:%M:%S %z}"),
}
NAMES = [
    ("user_id", "item_id", "timestamp", "rating"),
    ("visitorid", "sku", "order_date", "Stars"),
    ("Customer", "movieId", "played_at", "weight"),
]
IDS = [(int, str), (float, str), (" Zoe\u0308{} ".format, "Zoë{}".format)]
GENDERS = {"F": "f", "f": "f", " M": "m", "m": "m", "?": None, "unknown": None, None: None}
BANDS = {1.0: "1", 2.0: "2", None: None}
PROPERTIES = {
    "Title": [(" Él ", "Él"), ("NA", "NA"), (None, None)],
    "price": [(9.5, 9.5), (1200.0, 1200), (None, None)],
    "stocked": [(True, True), (False, False)],
    "out": [("31 March 2099", "2099-03-31T00:00:00Z"), ("1999-03-31", "1999-03-31T00:00:00Z")],
    "sold": [("3", 3), ("40", 40), ("n/a", None)],
    "genres": [(["War", " Drama", "War"], ["War", "Drama"]), ([], None)],
}


@dataclass
class Shop:
    """Three tables as columns of Python values, and the `meaning` that they were written from."""

    edges: dict
    users: dict
    items: dict
    meaning: tuple


def shop(seed):
    rng = np.random.default_rng(seed)
    step, write_time = list(TIMES.values())[seed % len(TIMES)]
    write_id, read_id = IDS[rng.integers(len(IDS))]
    names = NAMES[rng.integers(len(NAMES))]

    def drawn(spellings):
        """A value for each of 8 nodes, with every spelling among them."""
        places = rng.permutation(np.arange(8) % len(spellings))
        return zip(*(spellings[place] for place in places), strict=True)

    pairs = [(user, (user + gap) % 8) for user in range(8) for gap in rng.permutation(8)[:3]]
    pairs += [(node, node) for node in range(8)]
    rows = [
        (int(user), int(item), int(rng.integers(1.1e9, 1.7e9)) // step * step, rng.integers(1, 10))
        for user, item in pairs
    ]
    edges = {
        (read_id(user), read_id(item)): {"time": seconds, "weight": stars / 2}
        for user, item, seconds, stars in sorted(rows)
    }
    written = [(write_id(u), write_id(i), write_time(t), float(s / 2)) for u, i, t, s in rows]
    columns = list(zip(names, map(list, zip(*written, strict=True)), strict=True))
    tables, meanings = [], []
    attributes = {"Gender": list(GENDERS.items()), "band": list(BANDS.items())}
    for key, spellings in (names[0], attributes), (names[1], PROPERTIES):
        table, meaning = {key: list(map(write_id, range(8)))}, {read_id(n): {} for n in range(8)}
        for name, choices in spellings.items():
            cells, meant = drawn(choices)
            table[name] = list(cells)
            for values, value in zip(meaning.values(), meant, strict=True):
                values[name.lower()] = value
        tables.append(table)
        meanings.append(meaning)
    return Shop(dict(columns[i] for i in rng.permutation(4)), *tables, (edges, *meanings))


def as_text(table):
    """A CSV file, in which a float id is written as a spreadsheet would."""

    def cell(value):
        return "|".join(value) if isinstance(value, list) else plain(value)

    return as_csv([table, *zip(*(map(cell, cells) for cells in table.values()), strict=True)])


def plain(value):
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return int(value) if isinstance(value, float) and value.is_integer() else value


def by_node(table):
    (_, ids), *columns = table.items()
    return {name: dict(zip(ids, cells, strict=True)) for name, cells in columns}


def in_library(graph):
    users, items = LiveGraph(graph).sides
    labels = {node: users.labels(node) for node in graph.sides[0].ids.names}
    catalog = {n: items.catalog.properties(items.index(n)) for n in graph.sides[1].ids.names}
    return pair_values(graph), labels, catalog


def in_service(remote):
    edges = {
        (row["source"], row["target"]): {"time": row["time"], "weight": row["weight"]}
        for row in remote.rows("edges")
    }
    labels = {u: answer(remote.get("node", node=u))["attributes"] for u in {u for u, _ in edges}}
    catalog = {
        item: answer(remote.get("neighbours", node=item, side="item", k=0))["properties"]
        for item in {item for _, item in edges}
    }
    return edges, labels, catalog


def by_upload(data, service, _):
    remote = Remote(
        service, answer(service.post_graph(as_text(data.edges), "bipartite"), 201)["name"]
    )
    answer(remote.call("PUT", "attributes", files={"file": as_text(data.users)}))
    form = {"separators": '{"genres": "|"}'}
    answer(remote.call("PUT", "catalog", data=form, files={"file": as_text(data.items)}))
    return in_service(remote)


def by_json(data, service, _):
    remote = service.upload([("first", "first")], kind="bipartite")
    answer(remote.upload("attributes", [("user", "gender", "band"), ("first", "f", 1)]))
    answer(remote.upload("catalog", [("item", "sold", "out"), ("first", 1, "2001-01-01")]))
    names = next(names for names in NAMES if names[0] in data.edges)
    rows = zip(*(map(plain, data.edges[name]) for name in names), strict=True)
    events = [dict(zip(("source", "target", "time", "weight"), row, strict=True)) for row in rows]
    answer(remote.post("edges", add=events, remove=[["first", "first"]]))
    for route, table in ("attributes", data.users), ("catalog", data.items):
        (_, ids), *columns = table.items()
        nodes = {
            plain(node): {name: cells[row] for name, cells in columns}
            for row, node in enumerate(ids)
        }
        answer(remote.call("PATCH", route, json={"nodes": nodes}))
    return in_service(remote)


def by_client(data, service, _):
    with Client(service.url, ADMIN_KEY, trust_env=False) as client:
        graph = client.graph("sent")
        graph.create(pd.DataFrame(data.edges), "bipartite")
        graph.set_attributes(pd.DataFrame(data.users))
        graph.set_catalog(pl.DataFrame(data.items))
    return in_service(Remote(service, "sent"))


def by_frames(frame, node_frame):
    def read(data, *_):
        graph = Graph.from_edges(frame(data.edges), "bipartite")
        graph = graph.with_attributes(node_frame(data.users))
        return in_library(graph.with_catalog(node_frame(data.items)))

    return read


def by_commands(data, _, folder):
    for name in "edges", "users", "items":
        (folder / name).write_bytes(as_text(getattr(data, name)))
    arguments = Namespace(
        kind="bipartite",
        edges=[str(folder / "edges")],
        attributes=[[str(folder / "users")]],
        catalog=[[str(folder / "items"), 'separators={"genres": "|"}']],
    )
    return in_library(read_graph(arguments, None, None))


WAYS = {
    "upload": by_upload,
    "json": by_json,
    "client": by_client,
    "pandas": by_frames(pd.DataFrame, pd.DataFrame),
    "polars": by_frames(pl.DataFrame, pl.DataFrame),
    "dicts": by_frames(pl.DataFrame, by_node),
    "commands": by_commands,
}


@pytest.mark.parametrize("seed", range(len(TIMES)))
# The service opens each of the client's frames in a new process.
@pytest.mark.parametrize(
    "way", [pytest.param(way, marks=[pytest.mark.slow] * (way == "client")) for way in WAYS]
)
def test_every_way_in_gives_the_graph_that_was_meant(idle, tmp_path, way, seed):
    data = shop(seed)
    assert WAYS[way](data, idle, tmp_path) == data.meaning


@pytest.mark.parametrize("spelling", TIMES)
def test_no_way_in_takes_a_time_far_in_the_future(idle, spelling):
    write = TIMES[spelling][1]
    remote = idle.upload([("a", "b")])
    for ahead, is_refused in (14 * 3600, False), (3 * DAY, True), (70 * 365 * DAY, True):
        when = write(int(time.time()) + ahead)
        edges = {"source": ["a"], "target": ["c"], "time": [when]}
        shown = {"request": "r", "node": "a", "target": "b", "rank": 1, "time": plain(when)}
        log = as_csv([shown, shown.values()])
        answers = [
            idle.post_graph(as_text(edges)),
            remote.post("edges", add=[{"source": "a", "target": "c", "time": plain(when)}]),
            remote.post("impressions", rows=[shown]),
            remote.call("POST", "impressions", files={"file": log}),
        ]
        if is_refused:
            assert ["future" in refusal(each, 422) for each in answers] == [True] * 4
            with pytest.raises(InvalidInput, match="future"):
                Graph.from_edges(pl.DataFrame(edges))
        else:
            assert [each.is_success for each in answers] == [True] * 4
            assert Graph.from_edges(pl.DataFrame(edges)).edge_count == 1


@pytest.mark.parametrize(
    ("first", "options"),
    [(0, {}), (10**6, {}), (20_240_099, {}), (5 * 10**9, {"time_format": "counter"})],
)
def test_a_counter_serves_as_the_time(idle, first, options):
    edges = {"source": ["a", "a"], "target": ["b", "c"], "time": [first + 1, first]}
    graph = Graph.from_edges(pd.DataFrame(edges), "bipartite", **options)
    assert graph.sides[0].times.tolist() == edges["time"]
    made = answer(idle.post_graph(as_text(edges), "bipartite", **options), 201)
    remote = Remote(idle, made["name"])
    answer(remote.post("edges", add=[{"source": "a", "target": "d", "time": first + 2}]))
    assert [row["time"] - first for row in remote.rows("edges")] == [1, 0, 2]
