import json

from evenlink_app.records.graphs import find_graph
from tests.support.service import answer, backends_of

ROWS = [("id", "faith"), ("a", "RC"), ("b", "catholic"), ("c", "jedi"), ("d", "none")]
MERGE = json.dumps({"faith": {"christian": ["rc", "catholic"], "knights": ["jedi", "sith"]}})


def merged(service):
    remote = service.upload([("a", "b"), ("b", "c"), ("b", "d"), ("a", "d")])
    (faith,) = answer(remote.upload("attributes", ROWS, merge=MERGE))["attributes"]
    assert faith["groups"] == {"christian": 2, "knights": 1, "none": 1}
    return remote


def test_later_values_are_merged_alike(service):
    remote = merged(service)
    changed = answer(remote.call("PATCH", "attributes", json={"nodes": {"d": {"faith": "Sith"}}}))
    assert changed["attributes"][0]["groups"] == {"christian": 2, "knights": 2}
    stored = answer(remote.get("node", node="a"))
    assert stored["attributes"] == stored["uploaded_attributes"] == {"faith": "christian"}
    assert "knights" not in remote.using(service.key("read")).get().text


def test_the_rule_of_a_group_is_erased_with_its_last_member(service):
    remote = merged(service)
    remote.run("erasures", node="c")
    with backends_of(service.settings) as backends, backends.db.read() as session:
        stored = json.dumps(find_graph(session, remote.name).node_tables)
    assert "catholic" in stored
    assert "knights" not in stored and "jedi" not in stored
