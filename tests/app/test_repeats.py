"""Lists with repeats, through the service."""

import json

import pytest

from evenlink_app.impressions.reading import read_impressions
from evenlink_app.records.graphs import find_graph
from tests.support.logs import habits
from tests.support.service import Remote, answer, as_csv, backends_of, refusal, until

ROWS = habits(people=40, days=120)
HAD = {item for user, item, _ in ROWS if user == "u0"}
MAKERS = {item: "ab"[int(item[1:]) % 2] for _, item, _ in ROWS}


@pytest.fixture(scope="module")
def grocer(service):
    made = answer(service.post_graph(as_csv([("user", "item", "time"), *ROWS]), "bipartite"), 201)
    remote = Remote(service, made["name"])
    answer(remote.upload("attributes", [("item", "maker"), *MAKERS.items()]))
    remote.run("models", targets={})
    return remote


def test_a_request_overrides_its_surface(grocer):
    answer(grocer.put("surfaces/again", repeats="only", k=100))
    assert {*grocer.top("u0", surface="again")} == HAD
    assert not {*grocer.top("u0", surface="again", repeats="exclude")} & HAD
    assert {*grocer.top("u0", surface="again", repeats="include")} > HAD
    assert not {*grocer.top("u0")} & HAD
    assert "repeats" in refusal(grocer.get("recommendations", node="u0", repeats="yes"), 422)
    assert "repeats" in refusal(grocer.get("similar", node="u0", repeats="only"), 422)


@pytest.mark.parametrize("repeats", ["include", "only"])
def test_an_export_holds_the_lists_that_are_served(grocer, repeats):
    export = grocer.run("exports", repeats=repeats)["result"]
    rows = map(json.loads, grocer.get(f"exports/{export}").text.splitlines())
    assert [row["target"] for row in rows if row["node"] == "u0"] == grocer.top(
        "u0", repeats=repeats
    )


def test_a_recorded_list_of_repeats_allowed_only_its_owners_own(grocer, service):
    answer(grocer.put("monitor", record=1))
    grocer.top("u0", repeats="only", k=1)
    until(lambda: answer(grocer.get("impressions"))["rows"] == 1)
    with backends_of(service.settings) as backends:
        with backends.db.read() as session:
            graph = find_graph(session, grocer.name)
        (row,) = read_impressions(backends, graph).to_pylist()
    of_a = {item for item, maker in MAKERS.items() if maker == "a"}
    share, _ = json.loads(row["allowed"])["maker"]["a"]
    assert share == pytest.approx(len(HAD & of_a) / len(of_a), abs=1e-5)
