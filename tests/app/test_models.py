from collections import Counter

import pytest

from tests.support.service import answer, refusal

RING = [("a", "b"), ("b", "c"), ("c", "d"), ("d", "e"), ("e", "a")]
GROUPS = dict(zip("abcde", "xyxyx", strict=True))


def live(remote):
    return answer(remote.get())["live_model"]


def test_five_nodes_train_and_serve(service):
    remote = service.upload(RING, GROUPS)
    job = remote.run("models", method="debayes")
    assert (job["progress"], job["promoted"], job["error"]) == (1, True, None)
    assert sorted(remote.top("a")) == ["c", "d"]
    model = answer(remote.get("models/live"))
    assert (model["id"], model["method"], model["graph_revision"]) == (job["result"], "debayes", 2)
    assert model["params"]["attributes"] == ["group"]
    assert answer(remote.get("jobs"))["items"] == [job]


def test_only_the_first_fair_model_goes_live_by_itself(service):
    remote = service.upload(RING, GROUPS)
    baseline = remote.train("cne")
    remote.train(promote=False)
    assert "no live model" in refusal(remote.get("recommendations", node="a"), 409)
    assert len(remote.top("a", model=baseline)) == 2
    first = remote.train()
    remote.train(seed=1)
    assert live(remote) == first
    assert remote.train(seed=2, promote=True) == live(remote)


def test_hopeless_training_is_refused_at_once(service):
    remote = service.upload(RING)
    assert "needs attributes" in refusal(remote.post("models", method="debayes"), 422)
    assert "height" in refusal(remote.post("models", method="cne", attributes=["height"]), 422)
    assert "dimension" in refusal(remote.post("models", method="cne", dimension=8), 422)
    assert "method" in refusal(remote.post("models", method="magic"), 422)
    assert answer(remote.get("jobs"))["items"] == []


def test_live_settings_are_every_requests_defaults(trained, person):
    chosen = {"prior": "biased", "balance": "group"}
    plain, biased = (trained.top(person, prior=prior) for prior in ("oblivious", "biased"))
    both = trained.top(person, **chosen)
    assert plain != biased != both
    assert answer(trained.put("live", **chosen)) == answer(trained.get("live"))
    assert trained.top(person) == both
    assert trained.top(person, balance="") == biased
    assert trained.top(person, blend=0, balance="") == plain
    assert "balance" in refusal(
        trained.upload("attributes", [("id", "h"), (person, "x")], confirm=True), 409
    )
    assert "height" in refusal(trained.put("live", balance="height"), 422)
    answer(trained.put("live"))
    assert trained.top(person) == plain


def test_rollback_retraces_promotions(trained):
    first = live(trained)
    answer(trained.put("live", blend=0.5))
    second, third = trained.train(seed=1, promote=True), trained.train(seed=2, promote=True)
    assert "live" in refusal(trained.delete(f"models/{third}"), 409)
    answer(trained.delete(f"models/{second}"), 204)
    refusal(trained.get(f"models/{second}"), 404)
    steps = [answer(trained.call("POST", "rollback")) for _ in range(2)]
    assert [(step["model"], step["blend"]) for step in steps] == [(first, 0.5), (first, None)]
    refusal(trained.call("POST", "rollback"), 409)


def test_a_rollback_puts_live_only_what_its_caller_expects(trained):
    first, second = live(trained), trained.train(seed=1, promote=True)
    seen = answer(trained.get("rollback"))["to"]
    answer(trained.put("live", model=first, blend=0.5))
    for expected in seen, {"model": first}:
        assert second in refusal(trained.post("rollback", **expected), 409)
    answer(trained.put("live", model=second))
    assert answer(trained.post("rollback", **seen), 409)["field"] == "prior"
    assert live(trained) == second
    assert answer(trained.post("rollback", model=first))["blend"] == 0.5


def test_a_model_belongs_to_its_graph(service, trained):
    other, model = service.upload(RING, GROUPS), live(trained)
    refusal(other.put("live", model=model), 404)
    refusal(other.get("recommendations", node="a", model=model), 404)
    refusal(other.get(f"models/{model}/embeddings"), 404)


def test_more_models_than_the_cache_holds(trained, person):
    lists = {(m := trained.train(seed=seed)): trained.top(person, model=m) for seed in range(5)}
    assert {model: trained.top(person, model=model) for model in lists} == lists


def test_clusters_and_assignments_agree(service, people, person):
    remote = service.load(people)
    remote.train("fair_sc", clusters=3, attributes=["group"], min_balance=0.8)
    report, assigned = (
        answer(remote.get("models/live/clusters")),
        remote.rows("models/live/assignments"),
    )
    assert sorted(row["node"] for row in assigned) == people.sides[0].ids.names
    sizes = Counter(row["cluster"] for row in assigned)
    assert {cluster["id"]: cluster["size"] for cluster in report["clusters"]} == sizes
    assert (
        len(report["eigenvalues"]) == len(remote.rows("models/live/embeddings")[0]["vector"]) == 3
    )
    assert len(remote.top(person)) == 10

    plain = remote.train("fair_sc", clusters=3, fair=False)
    assert not answer(remote.get(f"models/{plain}"))["fair"]
    assert "fair_sc" in refusal(remote.get(f"models/{remote.train()}/assignments"), 422)
    too_many = service.upload(RING, GROUPS).post("models", method="fair_sc", clusters=5)
    assert answer(too_many, 422)["field"] == "clusters"
    assert (
        answer(remote.post("models", method="fair_sc", dimensions=3), 422)["field"] == "dimensions"
    )


def test_the_default_is_a_hybrid_that_says_what_it_reached_and_cost(service, people):
    remote = service.load(people)
    assert answer(remote.get("rollback")) == {"to": None}
    first = remote.run("models")["result"]
    summary = answer(remote.get("models/live"))
    assert (summary["method"], summary["params"]["attributes"]) == ("hybrid", ["group", "group_2"])
    assert summary["targets"]["group"]["exposure_ratio"]["asked"] == 0.9
    assert 0 < summary["cost"]["ndcg"] < 1 and "group_costs" not in summary
    by_group = answer(remote.get("models/live/costs"))["group_costs"]["group"]
    assert {"a", "b"} <= {row["label"] for row in by_group}

    plain = remote.run("models", fair=False)
    assert not plain["promoted"] and not answer(remote.get(f"models/{plain['result']}"))["targets"]
    answer(remote.put("live", model=plain["result"]))
    assert answer(remote.get("rollback"))["to"]["model"] == first


def test_a_model_that_misses_a_named_target_stays_off(service):
    # Each of the 40 users of group a has every item of maker x but one, so x cannot fill lists.
    edges = [(f"u{u}", f"i{i}") for u in range(40) for i in range(60) if i != u and i < 40 + u % 9]
    edges += [(f"u{u}", f"i{i}") for u in range(40) for i in range(40, 80) if i % 10 == u % 10]
    remote = service.upload(edges, kind="bipartite")
    makers = [(f"i{i}", "xy"[i >= 40]) for i in range(80)]
    answer(remote.upload("attributes", [("id", "maker"), *makers], side="item"))
    job = remote.run("models", targets={"exposure_ratio": 0.8}, promote=True)
    assert not job["promoted"] and "exposure_ratio = 0.8 was missed for maker" in job["findings"][0]

    assert remote.run("models")["promoted"]
    assert not answer(remote.get("models/live"))["targets"]["maker"]["exposure_ratio"]["met"]


@pytest.mark.parametrize(
    "options",
    [
        {"prior_smoothing": 1e6},
        {"targets": {}},
        {"targets": {"segregation": 0.9}},
        {"targets": {"shares": {"group": {"a": 0.5}}}},
        {"groups_at_serving": True},
    ],
    ids=str,
)
def test_a_weakened_model_goes_live_only_for_a_key_that_may_see_groups(service, trained, options):
    writer = trained.using(service.key("read", "write"))
    assert "sensitive" in refusal(writer.post("models", **options), 403)
    if "shares" not in str(options):
        model = trained.run("models", promote=False, **options)["result"]
        assert "sensitive" in refusal(writer.put("live", model=model), 403)
        answer(trained.put("live", model=model))


def test_stated_shares_name_no_group_to_a_key_that_may_not_see_groups(service, trained):
    label = min(answer(trained.get())["attributes"][0]["groups"])
    options = {"targets": {"shares": {"group": {label: 0.5}}}, "promote": False}
    model = trained.run("models", **options)["result"]
    answer(trained.put("schedule", every_seconds=86400, model=options))
    reader = trained.using(service.key("read"))
    for remote, shares in (trained, options["targets"]["shares"]), (reader, {}):
        assert answer(remote.get(f"models/{model}"))["params"]["targets"]["shares"] == shares
        assert answer(remote.get("schedule"))["model"]["targets"]["shares"] == shares
    answer(trained.delete("schedule"), 204)
