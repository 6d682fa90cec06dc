import io

import pyarrow.parquet as pq
import pytest

from tests.support.service import Remote, answer, as_csv, refusal

PATH = [("a", "b"), ("b", "c"), ("c", "d")]
HEAD = [("source", "target")]


def test_an_upload_counts_what_it_drops(service):
    rows = b"source,target,weight\na,b,1\nb,a,1\na,a,1\nb,c,2\nc,d,0\n"
    graph = answer(service.post_graph(rows, min_weight=1), 201)
    assert (graph["nodes"], graph["edges"], graph["revision"]) == (3, 2, 1)
    counts = [graph["upload"][k] for k in ("rows", "duplicates", "self_loops", "below_min_weight")]
    assert counts == [5, 1, 1, 1]
    assert graph["upload"]["reading"]["columns"]["weight"] == "weight"
    assert answer(service.http.get(f"/v1/graphs/{graph['name']}")) == graph


def test_users_and_items_with_one_id_are_two_nodes(service):
    remote = service.upload([("1", "1"), ("1", "2"), ("2", "1")], {"1": "x"}, "bipartite")
    graph = answer(remote.upload("attributes", [("id", "maker"), ("2", "acme")], side="item"))
    assert (graph["nodes"], graph["edges"]) == (4, 3)
    assert graph["attributes"] == [
        {"name": "group", "side": "user", "groups": {"x": 1}, "missing": 1, "chances": False},
        {"name": "maker", "side": "item", "groups": {"acme": 1}, "missing": 1, "chances": False},
    ]


def test_attributes_wait_for_their_nodes_edge(service):
    remote = service.upload(PATH)
    graph = answer(remote.upload("attributes", [("id", "g"), ("a", "x"), ("late", "y")]))
    assert graph["attribute_upload"]["unmatched"] == 1
    assert graph["attributes"][0]["groups"] == {"x": 1}
    graph = answer(remote.upload("edges", [*HEAD, ("b", "late")]))
    counts = {"groups": {"y": 1}, "missing": 1, "chances": False}
    assert graph["attributes"][0] == {"name": "g", "side": None, **counts}


def test_if_match(service):
    remote = service.upload(PATH)
    tag = {"If-Match": remote.get().headers["etag"]}
    assert answer(remote.upload("edges", HEAD + PATH[:2], tag))["revision"] == 2
    assert "revision 2" in refusal(remote.upload("edges", HEAD + PATH, tag), 412)
    refusal(remote.upload("attributes", [("id", "g"), ("a", "x")], {"If-Match": "1"}), 412)
    assert remote.edges() == set(PATH[:2])


def test_a_dry_run_stores_nothing(service):
    preview = answer(service.post_graph(as_csv(HEAD + PATH), name="dry", dry_run="true"))
    assert preview["edges"] == 3
    refusal(service.http.get("/v1/graphs/dry"), 404)

    remote = service.upload(PATH, {"a": "x", "d": "y"})
    before = answer(remote.get())
    edges = answer(remote.upload("edges", HEAD + PATH[:1], dry_run="true"))
    assert (edges["edges"], edges["attributes"][0]["groups"]) == (1, {"x": 1})
    groups = answer(remote.upload("attributes", [("id", "h"), ("b", "z")], dry_run="true"))
    assert groups["attributes"][0]["groups"] == {"z": 1}
    assert answer(remote.get()) == before


@pytest.mark.parametrize(
    ("content", "form", "cause"),
    [
        (b"source,target\na,a\n", {}, "self-loops"),
        (b"source,target\na,b\nc\n", {}, "3"),
        (b"source,target\na,b\n", {"sorce": "1"}, "sorce"),
        (b"source,target\na,b\n", {"kind": "tripartite"}, "kind"),
        (b"source,target\na,b\n", {"name": "../up"}, "name"),
    ],
)
def test_a_refused_upload_names_the_cause(service, content, form, cause):
    assert cause in refusal(service.post_graph(content, **{"name": "refused"} | form), 422)
    refusal(service.http.get("/v1/graphs/refused"), 404)


def test_a_refused_change_changes_nothing(service):
    remote = service.upload(PATH, {"a": "x"})
    before = answer(remote.get())
    assert "no id" in refusal(remote.upload("attributes", [("id", "g"), ("zz", "x")]), 422)
    assert "side" in refusal(
        remote.upload("attributes", [("id", "g"), ("a", "x")], side="item"), 422
    )
    assert "taken" in refusal(service.post_graph(as_csv(HEAD + PATH), name=remote.name), 409)
    assert answer(remote.get()) == before


def test_edges_download_in_every_format(service):
    remote = service.upload([("007", "7"), ("7", "=1+1")])
    assert remote.edges() == {("007", "7"), ("7", "=1+1")}
    assert remote.get("edges", format="csv").text == "source,target\n007,7\n7,'=1+1\n"
    table = pq.read_table(io.BytesIO(remote.get("edges", format="parquet").content))
    assert table.to_pylist() == remote.rows("edges")


def test_graphs_are_paged_newest_first(service):
    names = [service.upload(PATH).name for _ in range(3)]
    first = answer(service.http.get("/v1/graphs?limit=2"))
    second = answer(service.http.get("/v1/graphs", params={"limit": 1, "cursor": first["next"]}))
    assert [graph["name"] for graph in first["items"] + second["items"]] == names[::-1]


def test_a_deleted_graphs_name_starts_afresh(service, trained, person):
    trained.top(person)
    answer(trained.delete(), 204)
    refusal(trained.get("recommendations", node=person), 404)
    answer(service.post_graph(as_csv(HEAD + PATH), name=trained.name), 201)
    again = Remote(service, trained.name)
    assert answer(again.get("models"))["items"] == []
    refusal(again.get("recommendations", node="a"), 409)
