"""The policy through the service: who may set it, and what follows it."""

import json

import pytest

from tests.support.erasure import RARE, SECRET, holding
from tests.support.policies import ITEM_GROUPS, ITEMS, SHARES, USERS, joint_ratio, share_of, shop
from tests.support.service import answer, refusal, until

SHOP = shop()
QUICK = {"systems": ["model"], "splits": 1}
BRANDS = [("item", "brand"), *ITEM_GROUPS["brand"].items()]


def lists_of(remote, **options):
    found = answer(remote.post("recommendations", nodes=USERS, **options))
    return [[item["node"] for item in each["items"]] for each in found["results"]]


def audited(stepper, remote, **options):
    return answer(remote.get(f"audits/{stepper.result(remote, 'audits', **options)}"))


def test_it_is_kept_as_given_and_needs_sensitive(service):
    remote = service.load(SHOP)
    refusal(remote.get("policy"), 404)
    policy = {
        "targets": {"list_gap": None},
        "attributes": {"origin": None},
        "limits": {"threshold": 0.7},
    }
    writer = remote.using(service.key("read", "write"))
    for response in writer.put("policy", **policy), writer.get("policy"), writer.delete("policy"):
        assert "sensitive" in refusal(response, 403)
    stored = answer(remote.put("policy", **policy))
    assert stored == answer(remote.get("policy")) == stored | policy
    assert "colour" in refusal(remote.put("policy", attributes={"colour": {}}), 422)
    refusal(remote.post("models", policy=policy), 422)
    answer(remote.delete("policy"), 204)
    refusal(remote.get("policy"), 404)


def test_what_is_live_follows_a_new_policy_as_it_says(idle, stepper):
    remote = idle.load(SHOP)
    stepper.result(remote, "models")
    earlier = audited(stepper, remote, **QUICK)
    state = answer(remote.put("policy", targets={"shares": SHARES}))
    assert not state["live_model_fitted"] and "live prices" in state["notes"][0]
    assert answer(remote.get(f"audits/{earlier['id']}"))["stale"] == ["policy"]

    export = remote.rows(f"exports/{stepper.result(remote, 'exports')}")
    exported = [[row["target"] for row in export[at : at + 10]] for at in range(0, 4000, 10)]
    *_, served = (lists_of(remote) for _ in range(8))
    for lists in exported, served, lists_of(remote, balance="brand"):
        assert share_of(lists, brand="own") == pytest.approx(0.3, abs=0.035)
    assert share_of(lists_of(remote, prior="oblivious"), brand="own") > 0.45
    assert audited(stepper, remote, **QUICK)["verdict"] == "disparity"

    stepper.result(remote, "models", promote=True, gate={"min_exposure_ratio": 0.85})
    assert answer(remote.get("policy"))["live_model_fitted"]
    assert audited(stepper, remote, **QUICK)["verdict"] == "no_disparity_found"

    # With no policy, the live model's shares go on.
    answer(remote.delete("policy"), 204)
    assert audited(stepper, remote, **QUICK)["options"]["shares"] == SHARES
    model = stepper.result(remote, "models")
    assert answer(remote.get(f"models/{model}"))["params"]["targets"] == {"shares": SHARES}


def test_an_override_needs_sensitive_and_is_shown(idle, stepper):
    remote = idle.load(SHOP)
    answer(remote.put("policy", targets={"exposure_ratio": 0.95, "shares": SHARES}))
    writer = remote.using(idle.key("read", "write"))
    for targets in {"exposure_ratio": 0.9}, {"shares": "members"}:
        assert "sensitive" in refusal(writer.post("models", targets=targets), 403)
        assert "sensitive" in refusal(writer.put("surfaces/row", targets=targets), 403)
    assert "sensitive" in refusal(writer.post("models", attributes=["origin"]), 403)
    stepper.result(remote, "models", targets={"exposure_ratio": 0.9})
    summary = answer(writer.get("models/live"))
    assert summary["overrides"] == ["exposure_ratio"] and "own" not in json.dumps(summary)
    surface = answer(remote.put("surfaces/row", targets={"shares": "members"}))
    assert surface["overrides"] == ["exposure_ratio", "shares"]
    assert "override" in answer(remote.get("policy"))["notes"][0]


def test_a_model_does_not_go_live_under_a_policy_that_it_never_saw(idle, stepper):
    remote = idle.load(SHOP)
    job = remote.start("models", method="debayes")
    stepper.run(stepper.claim(), "storing", lambda: answer(remote.put("policy", sides=["item"])))
    assert idle.job(job)["status"] != "succeeded" and not answer(remote.get())["live_model"]
    idle.http.delete(f"/v1/jobs/{job}")


def test_a_schedule_trains_for_a_new_policy(service):
    remote = service.load(SHOP)
    remote.train()
    answer(remote.put("schedule", every_seconds=1, model={"method": "debayes", "promote": True}))
    answer(remote.put("policy", attributes={"brand+origin": {"exposure_ratio": 0.9}}))
    until(lambda: answer(remote.get("policy"))["live_model_fitted"])
    assert joint_ratio(lists_of(remote, preview=True)) >= 0.9
    rows = [("item", "origin"), *ITEM_GROUPS["origin"].items()]
    assert "the policy names 'brand'" in refusal(
        remote.upload("attributes", rows, confirm=True), 409
    )


def test_the_monitor_follows_it(service):
    remote = service.load(SHOP)
    crossed = [item for i, item in enumerate(ITEMS) if i % 4 in (0, 3)]
    rows = [
        {"request": user, "node": user, "target": crossed[(i + rank) % 120], "rank": rank}
        for i, user in enumerate(USERS)
        for rank in (1, 2)
    ]
    answer(remote.post("impressions", rows=rows))
    state = answer(remote.put("monitor", every_seconds=1, window_seconds=3600, max_list_gap=0.2))
    limits = {"threshold": 0.6, "max_list_gap": 0.1}
    # Sending the answer back must not fix the limits that it only repeats.
    answer(
        remote.put(
            "monitor",
            **{name: state[name] for name in (*limits, "every_seconds", "window_seconds")},
        )
    )
    answer(remote.put("policy", attributes={"brand+origin": {}}, limits=limits))
    state = until(lambda: (found := answer(remote.get("monitor")))["disparity"] and found)
    assert {alarm["attribute"] for alarm in state["alarms"]} == {"brand+origin"}
    assert (state["threshold"], state["max_list_gap"], state["overrides"]) == (
        0.6,
        0.2,
        ["max_list_gap"],
    )
    answer(remote.delete("monitor"), 204)


def test_a_public_attribute_can_be_filtered_on_and_shown(service):
    remote = service.load(SHOP)
    change = {"nodes": {ITEMS[0]: {"origin": "near"}}}
    assert "`public`" in refusal(remote.upload("catalog", BRANDS), 422)
    answer(remote.put("policy", public=["brand"]))
    answer(remote.upload("catalog", BRANDS))
    assert "`public`" in refusal(remote.call("PATCH", "catalog", json=change), 422)
    answer(remote.put("policy", public=["brand", "origin"]))
    answer(remote.call("PATCH", "catalog", json=change))
    remote.train()
    reader = remote.using(service.key("read"))
    asked = {"filter": json.dumps({"brand": "own"}), "fields": "brand"}
    items = answer(reader.get("recommendations", node=USERS[0], **asked))["items"]
    assert [item["properties"] for item in items] == [{"brand": "own"}] * 10
    for response in remote.put("policy", public=["brand"]), remote.delete("policy"):
        assert "must stay `public`" in refusal(response, 409)


def test_an_erased_group_leaves_it_and_all_that_was_made_under_it(idle, stepper):
    remote = idle.load(SHOP)
    answer(remote.post("edges", add=[[user, SECRET] for user in USERS[:3]]))
    labels = {SECRET: {"brand": RARE, "origin": "far"}}
    answer(remote.call("PATCH", "attributes", json={"side": "item", "nodes": labels}))
    shares = {"brand": {"own": 0.4, RARE: 0.01}}
    joint = {"shares": {"brand+origin": {f"{RARE} + far": 0.01}}}
    answer(remote.put("policy", targets={"shares": shares}, attributes={"brand+origin": joint}))
    stepper.result(remote, "models")
    stepper.result(remote, "models", fair=False)
    audited(stepper, remote, **QUICK)
    lists_of(remote)
    until(lambda: "surfaces" in holding(idle.settings))
    stepper.result(remote, "erasures", node=SECRET, side="item")
    assert holding(idle.settings) == []
    assert answer(remote.get("policy"))["targets"]["shares"] == {"brand": {"own": 0.4}}
    assert len(lists_of(remote)[0]) == 10


def test_a_monitors_own_shares_outlast_the_model_that_had_the_same(idle, stepper):
    remote = idle.load(SHOP)
    stepper.result(remote, "models", method="debayes", targets={"shares": SHARES})
    assert answer(remote.put("monitor"))["shares"] == SHARES
    assert answer(remote.put("monitor", shares="members"))["shares"] == "members"
    answer(remote.put("monitor", shares=SHARES))
    stepper.result(remote, "models", method="cne", promote=True)
    assert answer(remote.get("monitor"))["shares"] == SHARES
