import json
import re

import pytest

from evenlink_app.records.keys import SCOPES
from tests.support.service import ADMIN_KEY, Command, answer, refusal, until

OPEN = {"/healthz", "/readyz"}
# What a route that can give away a group, or do lasting harm, must ask for.
GUARDED = {
    "sensitive": r"/(embeddings|assignments|clusters|audits)\b",
    "admin": r"/(events|node|erasures)$|^/v1/keys(/\{id\})?$",
}


@pytest.fixture(scope="module")
def operations(service):
    paths = answer(service.http.get("/openapi.json"))["paths"]
    return [
        (method, path, operation.get("x-scope"))
        for path, by_method in paths.items()
        for method, operation in by_method.items()
        if path not in OPEN
    ]


def call(http, method, path, name="nowhere"):
    return http.request(method, re.sub(r"\{\w+\}", "0", path.replace("{name}", name)))


def test_every_route_against_every_scope(service, operations):
    keys = {scope: service.key(scope) for scope in SCOPES}
    strangers = service.client(None), service.client("evl_guess")
    for method, path, needed in operations:
        assert needed, path
        for scope, pattern in GUARDED.items():
            assert needed == scope or not re.search(pattern, path), path
        for stranger in strangers:
            refusal(call(stranger, method, path), 401)
        for scope, key in keys.items():
            allowed = needed in (scope, "any") or scope == "admin"
            assert (call(key, method, path).status_code != 403) == allowed, (method, path, scope)


def test_only_write_or_admin_changes_what_exists(operations):
    """The other routes that are no GET answer a question, or start a job that only adds a file."""
    harmless = {"recommendations", "similar", "scores", "rerank", "exports", "audits"}
    for method, path, needed in operations:
        if method != "get" and not {"write", "admin"} & set(needed.split()):
            assert method == "post" and path.rpartition("/")[2] in harmless, path


def test_no_route_reaches_a_graph_outside_the_key(service, operations, trained):
    outsider = service.key("admin", graphs=["elsewhere"])
    for method, path, _ in operations:
        if "{name}" in path:
            assert "no graph named" in refusal(call(outsider, method, path, trained.name), 404)
    job = answer(trained.get("jobs"))["items"][0]["id"]
    for method in "GET", "DELETE":
        refusal(outsider.request(method, f"/v1/jobs/{job}"), 404)
    form = {"data": {"name": "mine", "kind": "unipartite"}, "files": {"file": b"1,2\n"}}
    refusal(outsider.post("/v1/graphs", **form), 404)
    for listing in "graphs", "events":
        assert answer(outsider.get(f"/v1/{listing}"))["items"] == []


def test_a_limited_admin_cannot_reach_further(service):
    limited = service.key("admin", graphs=["a", "b"])
    wide = answer(service.http.post("/v1/keys", json={"scopes": ["read"]}), 201)
    for graphs in None, ["a", "c"]:
        refusal(limited.post("/v1/keys", json={"scopes": ["read"], "graphs": graphs}), 403)
    own = answer(limited.post("/v1/keys", json={"scopes": ["read"], "graphs": ["a"]}), 201)
    listed = [key["id"] for key in answer(limited.get("/v1/keys"))["items"]]
    assert own["id"] in listed and wide["id"] not in listed
    refusal(limited.delete(f"/v1/keys/{wide['id']}"), 404)
    assert own["key"] not in service.http.get("/v1/keys").text


def test_what_could_reveal_a_group_needs_sensitive(service, trained, person):
    baseline, fair = trained.train("cne"), trained.train(seed=1)
    plain, trusted = (
        trained.using(service.key("read", "write", *more)) for more in ([], ["sensitive"])
    )
    biased_export = trained.run("exports", prior="biased")["result"]
    requests = [
        lambda r: r.get("recommendations", node=person, prior="oblivious"),
        lambda r: r.get("recommendations", node=person, balance=""),
        lambda r: r.get("recommendations", node=person, model=baseline),
        lambda r: r.get("similar", node=person, model=baseline),
        lambda r: r.post("recommendations", nodes=[person], blend=0),
        lambda r: r.post("scores", pairs=[], prior="parity"),
        lambda r: r.post("scores", pairs=[], explain=True),
        lambda r: r.post("exports", balance="group"),
        lambda r: r.get(f"exports/{biased_export}"),
        lambda r: r.put("live", model=baseline),
        lambda r: r.put("live", model=fair, blend=0.1),
        lambda r: r.put("schedule", every_seconds=999, model={"method": "cne", "promote": True}),
        lambda r: r.post("models", method="fair_sc", fair=False, promote=True),
    ]
    for request in requests:
        assert "sensitive" in refusal(request(plain), 403)
        assert request(trusted).is_success
    answer(plain.put("live", model=fair))
    assert answer(plain.get())["attributes"][0]["groups"] is None
    assert answer(plain.post("edges"))["attributes"][0]["groups"] is None


def test_a_write_key_cannot_learn_a_group_by_setting_it(service, trained, person):
    writer = trained.using(service.key("write"))
    patch = {"json": {"nodes": {person: {"group": "a"}}}}
    first, second = (answer(writer.call("PATCH", "attributes", **patch)) for _ in range(2))
    assert first["change"] == second["change"]
    assert second["revision"] == first["revision"] + 1


def test_events_say_which_key_did_what(service, people):
    remote, key = service.load(people), service.key("read", "write")
    model = remote.using(key).train()
    id = answer(key.get("/v1/keys/current"))["id"]
    events = answer(remote.get("events"))["items"]
    assert {(event["action"], event["key"]) for event in events} == {
        ("uploaded_edges", "admin"),
        ("uploaded_attributes", "admin"),
        ("trained", id),
        ("promoted", id),
    }
    assert events[0]["details"]["model"] == model
    answer(remote.delete(), 204)
    last = answer(service.http.get("/v1/events?limit=1"))["items"][0]
    assert (last["action"], last["graph"]) == ("deleted_graph", remote.name)


def test_the_command_line(service, tmp_path):
    def keys(action, *arguments):
        with Command(tmp_path / action, "keys", action, *arguments, **service.settings) as command:
            assert command.process.wait(60) == 0
        return [json.loads(line) for line in command.log.read_text().splitlines()]

    (made,) = keys("create", "read", "--graph", "shop", "--name", "storefront")
    http = service.client(made.pop("key"))
    assert answer(http.get("/v1/keys/current"))["graphs"] == ["shop"]
    assert made in keys("list")
    keys("revoke", made["id"])
    until(lambda: http.get("/v1/graphs").status_code == 401)


def test_every_route_that_writes_to_a_graph_heeds_if_match(service, operations):
    remote = service.upload([("a", "b")])
    stale = service.client(ADMIN_KEY)
    stale.headers["If-Match"] = '"99"'
    for method, path, _ in operations:
        if method != "get" and "{name}" in path:
            # One that checks it under the graph's lock may refuse the missing body first.
            assert call(stale, method, path, remote.name).status_code in (412, 422), path
    for route in "models", "exports", "erasures":
        refusal(remote.using(stale).post(route), 412)
    assert answer(remote.get("jobs"))["items"] == []
