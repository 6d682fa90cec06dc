"""Few labels and chances through the service."""

import json

import pytest

from evenlink.generators import social_network
from tests.support.labels import hiding
from tests.support.service import answer, refusal, until

pytestmark = pytest.mark.slow
GRAPH = social_network(6000)
FEW = hiding(GRAPH)
NAMES = GRAPH.sides[0].ids.names


def test_an_estimate_is_shown_in_an_access_request_and_goes_with_erasure(service):
    remote = service.load(FEW)
    missing = answer(remote.get())["attributes"][0]["missing"]
    remote.train("hybrid", promote=True)
    summary = answer(remote.get("models/live"))
    assert summary["estimated"] == ["group"]
    assert summary["targets"]["group"]["segregation"]["high"] is not None
    assert answer(remote.get())["attributes"][0]["missing"] == missing

    refusal(remote.using(service.key("write")).get("attributes/wanted", attribute="group"), 403)
    assert refusal(remote.get("attributes/wanted", attribute="age"), 422)
    first, second = (
        each["node"]
        for each in answer(remote.get("attributes/wanted", attribute="group", limit=2))["items"]
    )
    stored = answer(remote.get("node", node=first))
    assert stored["attributes"] == {"group": None}
    assert stored["models"][0]["estimated_groups"]["group"].keys() == {"a", "b"}

    kept = answer(remote.get("node", node=second))["models"][0]["estimated_groups"]
    remote.run("erasures", node=first)
    refusal(remote.get("node", node=first), 404)
    assert answer(remote.get("node", node=second))["models"][0]["estimated_groups"] == kept
    assert len(remote.top(second)) == 10

    answer(remote.put("policy", estimate_groups=False))
    assert answer(remote.get(f"models/{remote.train('hybrid')}"))["estimated"] == []


def test_chances_are_uploaded_shown_and_replaced_by_a_label(service):
    remote = service.load(GRAPH)
    rows = [("id", "a", "b", "rare"), *((name, 0.7, 0.2, 0.1) for name in NAMES)]
    form = {"probabilities": json.dumps({"group": ["a", "b", "rare"]})}
    (attribute,) = answer(remote.upload("attributes", rows, **form))["attributes"]
    assert attribute["chances"]
    assert attribute["groups"] == {"a": len(NAMES), "b": 0, "rare": 0}
    given = {"group": {"a": 0.7, "b": 0.2, "rare": 0.1}}
    assert answer(remote.get("node", node=NAMES[0]))["chances"] == given

    def wanted():
        return len(answer(remote.get("attributes/wanted", attribute="group", limit=1000))["items"])

    assert wanted() == len(NAMES)
    answer(remote.call("PATCH", "attributes", json={"nodes": {NAMES[0]: {"group": "a"}}}))
    assert wanted() == len(NAMES) - 1

    shares = {"group": {"rare": 0.2}}
    answer(remote.put("policy", targets={"shares": shares}))
    remote.run("erasures", node=NAMES[1])
    assert answer(remote.get("policy"))["targets"]["shares"] == shares


def test_own_recorded_lists_are_judged_on_withheld_labels_unless_they_used_them(service):
    remote = service.load(FEW)
    model = remote.train("hybrid", promote=True)
    answer(remote.put("monitor", record=1))

    def judged():
        until(
            lambda: (
                answer(remote.post("recommendations", nodes=NAMES))
                and answer(remote.get("impressions"))["rows"]
            )
        )
        audit = remote.run("audits", impressions={}, max_segregation=0.9)["result"]
        return answer(remote.get(f"audits/{audit}"))["systems"]["lists"]["attributes"]["group"]

    assert judged()["verdicts"]["segregation"] == "no_disparity_found"
    answer(remote.put("live", model=model, balance="group"))
    balanced = until(lambda: (found := judged())["had_labels"] and found)
    assert balanced["verdicts"]["segregation"] == "insufficient_data"
