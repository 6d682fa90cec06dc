import io
from itertools import pairwise

import pyarrow.parquet as pq
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from evenlink_app.changes.compaction_job import LONGEST_LOG, start_compactions
from evenlink_app.records.contents import read_log
from evenlink_app.records.graphs import find_graph
from tests.support.graphs import named_edges
from tests.support.service import Remote, answer, backends_of, refusal, until


def patch(remote, nodes):
    return remote.call("PATCH", "attributes", json={"nodes": nodes})


def test_an_edge_counts_from_the_next_request_and_may_be_repeated(trained, replica, person):
    there, before = Remote(replica, trained.name), answer(trained.get())
    best = there.top(person)[0]
    first, again = (answer(trained.post("edges", add=[[person, best], [best, best]])) for _ in "12")
    assert first["change"] == {
        "added": 1,
        "updated": 0,
        "seen": 0,
        "removed": 0,
        "unchanged": 1,
        "erased": 0,
    }
    assert (again["edges"], again["revision"]) == (before["edges"] + 1, before["revision"] + 1)
    assert best not in trained.top(person)
    until(lambda: best not in there.top(person))
    assert "both" in refusal(
        trained.post("edges", add=[[person, best]], remove=[[best, person]]), 422
    )
    answer(there.post("edges", remove=[[best, person]]))
    assert there.top(person)[0] == best


def test_a_new_node_gets_lists_and_is_listed(trained, people, person):
    friends = [v for u, v in named_edges(people) if u == person]
    (anonymous,) = answer(trained.post("recommendations", history=[*friends, "gone"]))["results"]
    answer(trained.post("edges", add=[["new", v] for v in friends] + [["far", "away"]]))
    found = answer(trained.get("recommendations", node="new"))
    assert found["source"] == anonymous["source"] == "history"
    assert "new" in trained.top(person, k=1000)
    assert answer(trained.get("recommendations", node="far"))["source"] == "popularity"
    assert answer(trained.post("recommendations", history=[]))["results"][0]["source"] == "none"
    answer(trained.post("edges", remove=[["far", "away"]]))
    refusal(trained.get("recommendations", node="far"), 404)


def test_the_live_model_serves_a_new_upload(trained, people, person):
    best, edges = trained.top(person)[:2], named_edges(people)
    answer(trained.post("edges", add=[["replaced", person]]))
    answer(trained.post("hidden", add=[best[1]]))
    answer(
        trained.upload("edges", [("source", "target"), *edges, (person, best[0]), ("new", best[0])])
    )
    assert not set(best) & set(trained.top(person, k=1000))
    assert answer(trained.get("recommendations", node="new"))["source"] == "history"
    refusal(trained.get("recommendations", node="replaced"), 404)


def test_a_change_made_during_training_is_not_lost(idle, stepper, people, person):
    remote = idle.load(people)
    job = remote.start("models", method="debayes", promote=True)
    stepper.finish(at="priors", do=lambda: answer(remote.post("edges", add=[["late", person]])))
    found = answer(remote.get("recommendations", node="late"))
    # Had the model been trained after the change, the list would be from the model.
    assert (found["model"], found["source"]) == (idle.job(job)["result"], "history")
    assert "late" not in remote.top(person, k=1000)


def test_labels_follow_the_uploads_rules(service):
    remote = service.upload([("a", "b"), ("b", "c")])
    rules = {"bins": '{"age": [30]}', "missing": "-"}
    (age,) = answer(remote.upload("attributes", [("id", "age"), ("a", 20), ("b", 40)], **rules))[
        "attributes"
    ]
    young, old = "under 30", "30 and over"
    assert age["groups"] == {young: 1, old: 1}
    changed = answer(patch(remote, {"a": {"Age": 31}, "b": {"age": "-"}, "later": {"age": 3}}))
    assert (changed["attributes"][0]["groups"], changed["attributes"][0]["missing"]) == (
        {old: 1},
        2,
    )
    groups = answer(remote.post("edges", add=[["later", "c"]]))["attributes"][0]["groups"]
    assert groups == {young: 1, old: 1}
    assert "height" in refusal(patch(remote, {"a": {"height": 2}}), 422)
    assert "number" in refusal(patch(remote, {"a": {"age": "old"}}), 422)
    assert (
        answer(remote.upload("attributes", [("id", "age"), ("c", 1)]))["attributes"][0]["missing"]
        == 3
    )


def test_hidden_and_blocked_nodes_are_on_no_path(trained, person):
    hidden, blocked = trained.top(person, k=2)
    answer(trained.post("hidden", add=[hidden, "not yet here"]))
    answer(trained.post("blocks", add=[[blocked, person]]))
    rows = trained.rows(f"exports/{trained.run('exports')['result']}")
    batch = answer(trained.post("recommendations", nodes=[person], candidates=[hidden, blocked]))
    assert batch["results"][0]["items"] == []
    for listed in (
        trained.top(person),
        trained.top(person, balance="group"),
        [row["target"] for row in rows if row["node"] == person],
    ):
        assert len(listed) == 10 and not {hidden, blocked} & set(listed)
    similar = answer(trained.get("similar", node=person, k=1000))["items"]
    assert not {hidden, blocked} & {item["node"] for item in similar}
    assert hidden not in trained.top("nobody", fallback="popularity", k=1000)

    first = answer(trained.get("hidden", limit=1))
    both = first["items"] + answer(trained.get("hidden", cursor=first["next"]))["items"]
    assert [item["node"] for item in both] == ["not yet here", hidden]
    assert set(answer(trained.get("blocks"))["items"][0].values()) == {blocked, person}


def test_hiding_is_for_one_side(service):
    remote = service.upload([(1, 1), (2, 2), (3, 3)], {1: "x", 2: "y"}, "bipartite")
    remote.train()
    answer(remote.post("hidden", side="item", add=[2]))
    assert (remote.top("1"), sorted(remote.top("1", side="item"))) == (["3"], ["2", "3"])
    assert answer(remote.get("hidden"))["items"] == [{"node": "2", "side": "item"}]
    assert answer(remote.get("hidden", side="user"))["items"] == []


def test_an_export_is_what_is_served(trained, people, person):
    answer(trained.post("edges", add=[["new", person], ["far", "away"]]))
    options = {"k": 3, "offset": 1, "balance": "group"}
    export = trained.run("exports", format="parquet", **options)["result"]
    rows = pq.read_table(io.BytesIO(trained.get(f"exports/{export}").content)).to_pylist()
    assert rows == trained.rows(f"exports/{export}", format="jsonl")
    nodes = [*people.sides[0].ids.names, "new", "away", "far"]
    assert rows == [
        {"node": result["node"], "rank": rank, "target": item["node"], "score": item["score"]}
        for result in answer(trained.post("recommendations", nodes=nodes, **options))["results"]
        for rank, item in enumerate(result["items"], 2)
    ]
    assert trained.get(f"exports/{export}", format="csv").text.startswith(
        "node,rank,target,score\n"
    )
    assert [each["id"] for each in answer(trained.get("exports"))["items"]] == [export]
    answer(trained.delete(f"exports/{export}"), 204)
    refusal(trained.get(f"exports/{export}"), 404)
    refusal(trained.post("exports", balance="height"), 422)


def test_a_long_log_is_folded_into_the_file(service, replica):
    remote = service.upload([("a", "b"), ("b", "c")])
    many = [(f"u{number % 400}", f"v{number // 400}") for number in range(LONGEST_LOG)]
    answer(remote.post("edges", add=many, remove=[["a", "b"]]))
    (job,) = until(lambda: answer(remote.get("jobs"))["items"])
    assert service.finished(job["id"])["status"] == "succeeded"
    assert Remote(replica, remote.name).edges() == remote.edges() == {("b", "c"), *many}
    with backends_of(service.settings) as backends, backends.db.read() as session:
        assert read_log(session, find_graph(session, remote.name)) == []


def test_a_few_large_changes_start_a_compaction_too(idle, stepper):
    remote = idle.upload([("a", "b")])

    def compactions_after(text):
        nodes = {f"n{number}": {"text": text} for number in range(100)}
        answer(remote.call("PATCH", "catalog", json={"nodes": nodes}))
        start_compactions(stepper.backends)
        return len(answer(remote.get("jobs"))["items"])

    assert [compactions_after(letter * 100) for letter in "abcdefghijkl"] == [0] * 12
    assert max(compactions_after(letter * 20_000) for letter in "abcdefghijkl") == 1


def test_no_sequence_of_requests_lists_what_it_must_not(service, replica):
    names = list("abcdefgh")
    ring = {frozenset(pair) for pair in pairwise(names[:6])}
    nodes, ends = st.sampled_from(names), st.permutations(names).map(lambda order: order[:2])
    ways, apis = st.sampled_from(["add", "remove"]), st.sampled_from([service, replica])

    class Requests(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.remote = service.upload(ring, dict(zip(names, "xy" * 4, strict=True)))
            self.remote.train(dimensions=2)
            self.facts = {"edges": set(ring), "blocks": set(), "hidden": set()}
            self.erased = set()

        def teardown(self):
            answer(self.remote.delete(), 204)

        def change(self, api, route, way, entry, fact):
            self.remote = Remote(api, self.remote.name)
            answer(self.remote.post(route, **{way: [entry]}))
            if not fact & self.erased:
                (self.facts[route].add if way == "add" else self.facts[route].discard)(fact)

        @rule(api=apis, route=st.sampled_from(["edges", "blocks"]), way=ways, pair=ends)
        def change_pair(self, api, route, way, pair):
            self.change(api, route, way, pair, frozenset(pair))

        @rule(api=apis, way=ways, node=nodes)
        def change_hidden(self, api, way, node):
            self.change(api, "hidden", way, node, frozenset(node))

        @rule(node=st.sampled_from(names[:2] + names[-1:]))
        def erase(self, node):
            self.remote.start("erasures", node=node)
            self.erased.add(node)
            self.facts = {
                k: {fact for fact in of if node not in fact} for k, of in self.facts.items()
            }

        @rule()
        def upload_again(self):
            answer(self.remote.upload("edges", [("source", "target"), *ring]))
            self.facts["edges"] = {edge for edge in ring if not edge & self.erased}

        @invariant()
        def lists_are_full_and_clean(self):
            edges, blocks, hidden = self.facts.values()
            listable = set().union(*edges) - set().union(*hidden)
            body = {"nodes": names, "fallback": "popularity"}
            for result in answer(self.remote.post("recommendations", **body))["results"]:
                node = result["node"]
                barred = {node}.union(*(pair for pair in edges | blocks if node in pair))
                assert sorted(item["node"] for item in result["items"]) == sorted(listable - barred)

    run_state_machine_as_test(Requests, settings=settings(max_examples=6, stateful_step_count=25))
