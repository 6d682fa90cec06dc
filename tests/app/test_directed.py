"""A directed graph through the service."""

import pytest

from evenlink.generators import follower_network
from tests.support.erasure import SECRET, holding
from tests.support.graphs import named_edges
from tests.support.service import Command, Remote, answer, refusal

PAIRS = [("a", "b"), ("b", "a"), ("b", "c")]
GML = "graph [ directed {} " + "".join(f"edge [ source {u} target {v} ] " for u, v in PAIRS) + "]"
GRAPHML = (
    '<graphml><graph edgedefault="{}"><edge source="a" target="b"/>'
    '<edge source="b" target="a"/><edge source="b" target="c"/></graph></graphml>'
)
GEXF = GRAPHML.replace("graphml", "gexf").replace("edgedefault", "defaultedgetype")
JSON = (
    '{{"directed": {}, "links": [{{"source": "a", "target": "b"}},\n'
    '{{"source": "b", "target": "a"}}, {{"source": "b", "target": "c"}}]}}'
)
KONECT = "% {} unweighted\n% 3 3 3\na b\nb a\nb c\n"
DECLARING = pytest.mark.parametrize(
    ("text", "directed", "undirected"),
    [
        (GML, 1, 0),
        (GRAPHML, "directed", "undirected"),
        (GEXF, "directed", "undirected"),
        (JSON, "true", "false"),
        (KONECT, "asym", "sym"),
    ],
    ids=["gml", "graphml", "gexf", "json", "konect"],
)


@DECLARING
def test_a_file_that_declares_a_direction_is_told_what_became_of_it(
    service, text, directed, undirected
):
    def read(declared, kind):
        form = {"header": "false"} if text == KONECT else {}
        made = answer(service.post_graph(text.format(declared).encode(), kind, "file", **form), 201)
        return Remote(service, made["name"]).edges(), made["upload"]["reading"]

    edges, reading = read(directed, "unipartite")
    assert (len(edges), reading["merged_pairs"]) == (2, 1)
    assert "kind=directed" in reading["note"]
    edges, reading = read(directed, "directed")
    assert (edges, reading["note"]) == (set(PAIRS), None)
    edges, reading = read(undirected, "directed")
    assert edges == {*PAIRS, ("c", "b")} and "both ways" in reading["note"]
    assert read(undirected, "unipartite")[1]["note"] is None


def test_each_direction_changes_alone(service):
    remote = service.upload([*PAIRS, ("c", "c")], kind="directed")
    assert answer(remote.get())["upload"]["self_loops"] == 1
    changed = answer(remote.post("edges", add=[["c", "b"], ["a", "a"]], remove=[["a", "b"]]))
    assert [changed["change"][each] for each in ("added", "unchanged", "removed")] == [1, 1, 1]
    assert remote.edges() == {("b", "a"), ("b", "c"), ("c", "b")}
    found = answer(remote.get("neighbours", node="a"))
    assert (found["count"], found["followers"], found["items"]) == (0, 1, [])
    replacing = answer(remote.upload("edges", [("source", "target"), *PAIRS], dry_run=True))
    assert [replacing["replacing"][f"edges_{n}"] for n in ("kept", "added", "lost")] == [2, 1, 1]
    assert "no item side" in refusal(remote.get("neighbours", node="a", side="item"), 422)


@pytest.mark.slow
def test_a_follower_is_listed_at_once_until_blocked_and_can_be_erased(idle, tmp_path):
    graph = follower_network(2000, mutual=0.6)
    owner, other = graph.sides[0].ids.names[:2]
    remote = idle.load(graph)
    answer(remote.post("edges", add=[[other, SECRET]]))
    with Command(tmp_path / "worker", "worker", **idle.settings):
        model = remote.train("hybrid")
        assert SECRET not in remote.top(owner)

        answer(remote.post("edges", add=[[SECRET, owner]]))
        listed = answer(remote.get("recommendations", node=owner, because=True, k=100))["items"]
        assert SECRET in [entry["node"] for entry in listed[:10]]
        followers = {u for u, v in named_edges(graph) if v == owner} | {SECRET}
        assert all(entry["is_follower"] == (entry["node"] in followers) for entry in listed)
        export = remote.run("exports")["result"]
        assert (owner, SECRET) in [
            (r["node"], r["target"]) for r in remote.rows(f"exports/{export}")
        ]

        answer(remote.post("blocks", add=[[SECRET, owner]]))
        assert SECRET not in remote.top(owner, k=1000)
        answer(remote.post("blocks", remove=[[owner, SECRET]]))
        assert SECRET in remote.top(owner)

        stored = answer(remote.get("node", node=SECRET))
        (in_model,) = stored["models"]
        assert (stored["neighbours"], in_model["neighbours"]) == ([owner], [])
        for held in stored, in_model:
            assert [each["node"] for each in held["followers"]] == [other]
        receipt = remote.run("erasures", node=SECRET)["receipt"]["removed"]
        assert (receipt["edges"], receipt["models"]) == (2, [model])
    assert holding(idle.settings, tmp_path, idle.folder) == []
    assert remote.edges() == set(named_edges(graph))
