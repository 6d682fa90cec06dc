"""Upload, change, read and erase the properties of nodes."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.erasure import RARE, SECRET, holding
from tests.support.service import answer, refusal

FILMS = [
    ("id", "Title", "year", "genres"),
    ("a", "Alien", 1979, "Horror|Space"),
    ("b", "Brazil", 1985, "Comedy"),
    ("new", "Nope", 2022, "Horror"),
]
SEVERAL = {"separators": '{"genres": "|"}'}


def patch(remote, nodes, **more):
    return remote.call("PATCH", "catalog", json={"nodes": nodes, **more})


def properties(remote, node):
    return answer(remote.get("neighbours", node=node, side="item"))["properties"]


@pytest.fixture
def cinema(idle):
    remote = idle.upload([("ana", "a"), ("ana", "b"), ("bo", "b")], {"ana": "x"}, "bipartite")
    answer(remote.upload("catalog", FILMS, **SEVERAL))
    return remote


def test_an_upload_is_the_items_by_default(cinema):
    graph = answer(cinema.upload("catalog", FILMS, **SEVERAL))
    assert (graph["catalog_upload"]["side"], graph["catalog_upload"]["unmatched"]) == ("item", 1)
    assert graph["sides"] == {"user": 2, "item": 2}
    types = [(each["name"], each["type"]) for each in graph["properties"]]
    assert types == [("title", "text"), ("year", "number"), ("genres", "list")]
    catalog = answer(cinema.get("catalog"))
    _, year, genres = catalog["properties"]
    assert (catalog["nodes"], catalog["without_edges"]) == (3, 1)
    assert (year["min"], year["max"], genres["values"][0]) == (1979, 2022, "Horror")
    assert answer(cinema.get("catalog", side="user"))["properties"] == []


def test_a_history_has_its_items_properties(idle, cinema):
    found = answer(cinema.get("neighbours", node="ana", k=1, fields="title"))
    assert found["count"] == 2
    assert [item["properties"] for item in found["items"]] == [{"title": "Alien"}]
    assert "titel" in refusal(cinema.get("neighbours", node="ana", fields="titel"), 422)
    refusal(cinema.get("neighbours", node="a"), 404)
    refusal(cinema.using(idle.key("read")).get("neighbours", node="ana"), 403)


def test_changes_set_and_remove_values_and_nodes(cinema):
    nodes = {"a": {"Year": 1980, "title": "Alien", "stock": 3}, "b": {"genres": None}, "new": None}
    change = answer(patch(cinema, nodes))["change"]
    assert (change["added"], change["removed"]) == (2, 4)
    alien = {"title": "Alien", "year": 1980, "genres": ["Horror", "Space"], "stock": 3}
    assert properties(cinema, "a") == alien
    assert properties(cinema, "b")["genres"] is None
    refusal(cinema.get("neighbours", node="new", side="item"), 404)
    assert answer(patch(cinema, nodes))["change"]["added"] == 0

    answer(cinema.upload("edges", [("source", "target"), ("ana", "a"), ("ana", "b")]))
    assert properties(cinema, "a") == alien
    answer(cinema.upload("catalog", FILMS, **SEVERAL))
    assert properties(cinema, "a") == {"title": "Alien", "year": 1979, "genres": alien["genres"]}


@pytest.mark.slow
def test_a_list_shows_the_values_that_it_was_filtered_by(trained, people):
    names = people.sides[0].ids.names
    answer(patch(trained, {node: {"stock": 1, "sold": 0} for node in names}))
    asked = {"nodes": names[:20], "filter": {"stock": {"gt": 0}}, "fields": ["stock", "sold"]}

    def restock_and_sell():
        for round in range(60):
            stocks = {node: (number + round) % 2 for number, node in enumerate(names)}
            answer(patch(trained, {n: {"stock": s, "sold": 1 - s} for n, s in stocks.items()}))

    shown = []
    with ThreadPoolExecutor(1) as pool:
        patching = pool.submit(restock_and_sell)
        while not patching.done():
            results = answer(trained.post("recommendations", **asked))["results"]
            shown += [item["properties"] for result in results for item in result["items"]]
        patching.result()
    assert shown and all(each == {"stock": 1, "sold": 0} for each in shown)


def test_a_refused_change_or_a_dry_run_changes_nothing(cinema):
    before = answer(cinema.get()), properties(cinema, "a")
    assert "a number" in refusal(patch(cinema, {"a": {"title": "x", "year": "old"}}), 422)
    assert "attribute" in refusal(patch(cinema, {"a": {"Group": "x"}}), 422)
    assert "100" in refusal(patch(cinema, {"a": {f"p{n}": n for n in range(98)}}), 422)
    assert "attribute" in refusal(cinema.upload("catalog", [("id", "group"), ("a", "x")]), 422)
    assert "attribute" in refusal(
        cinema.upload("attributes", [("id", "title"), ("ana", "dr")]), 422
    )
    preview = answer(cinema.upload("catalog", [("id", "price"), ("a", 3)], dry_run=True))
    assert preview["properties"] == [{"name": "price", "side": "item", "type": "number"}]
    assert (answer(cinema.get()), properties(cinema, "a")) == before


def test_a_node_with_only_properties_is_shown_and_erased(idle, cinema, stepper):
    rows = [*FILMS, (SECRET, RARE, 2000, RARE)]
    answer(cinema.upload("catalog", rows, **SEVERAL))
    answer(cinema.upload("attributes", [("user", "group"), ("ana", "x"), ("bo", "y")]))
    stepper.result(cinema, "models", method="debayes", dimensions=2)
    answer(patch(cinema, {SECRET: {"year": 2001, "genres": [RARE, "x"]}}))
    held = answer(cinema.get("node", node=SECRET, side="item"))
    assert (held["properties"]["year"], held["uploaded_properties"]["year"]) == (2001, 2000)

    stepper.result(cinema, "erasures", node=SECRET, side="item")
    assert answer(patch(cinema, {SECRET: {"title": RARE}}))["change"]["erased"] == 1
    assert answer(cinema.upload("catalog", rows, **SEVERAL))["catalog_upload"]["erased"] == 1
    assert holding(idle.settings, idle.folder) == []
    assert properties(cinema, "new")["title"] == "Nope"
