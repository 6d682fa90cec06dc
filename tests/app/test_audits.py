import csv
import io
import time

import numpy as np
import pytest

from evenlink.generators import social_network
from tests.support.graphs import named_edges
from tests.support.service import answer, refusal

LABEL = "<i id=planted>a"
NOW = int(time.time())


@pytest.fixture(scope="module")
def network(service):
    """A graph with a live model, and edges that it was not given."""
    graph = social_network(12_000)
    edges, side = named_edges(graph), graph.sides[0]
    codes = side.attributes["group"].codes
    groups = {node: (LABEL, "b")[code] for node, code in zip(side.ids.names, codes, strict=True)}
    remote = service.upload([edge for i, edge in enumerate(edges) if i % 10], groups)
    remote.train()
    known = {node for edge in remote.edges() for node in edge}
    return remote, [edge for edge in edges[::10] if known.issuperset(edge)], groups


def audited(remote, **options):
    return answer(remote.get(f"audits/{remote.run('audits', **options)['result']}"))


def test_it_measures_what_the_live_settings_serve(network):
    remote, held_out, _ = network
    answer(remote.put("live", blend=0.5, balance="group"))
    audit = audited(remote, test_edges=held_out, systems=["model"])
    wanted = {}
    for u, v in held_out:
        wanted.setdefault(u, set()).add(v)
        wanted.setdefault(v, set()).add(u)
    results = answer(remote.post("recommendations", nodes=list(wanted)))["results"]
    answer(remote.put("live"))
    gains = 1 / np.log2(np.arange(10) + 2)
    ndcg = [
        gains
        @ [item["node"] in wanted[r["node"]] for item in r["items"]]
        / gains[: len(wanted[r["node"]])].sum()
        for r in results
    ]
    assert audit["systems"]["model"]["ndcg"]["value"] == pytest.approx(np.mean(ndcg))
    (listed,) = answer(remote.get("audits", limit=1))["items"]
    assert listed["setting"] == {"blend": 0.5, "balance": "group"}
    assert (listed["id"], listed["ndcg"]) == (audit["id"], audit["systems"]["model"]["ndcg"])


def test_anothers_lists_need_no_model(service, network):
    remote, _, groups = network
    bare, rng = service.upload(remote.edges(), groups), np.random.default_rng(0)
    members = {label: [n for n in groups if groups[n] == label] for label in (LABEL, "b")}
    lists = {n: rng.choice(members[groups[n]], 10, replace=False).tolist() for n in groups}
    audit = audited(bare, lists=lists)
    assert (audit["verdict"], audit["model"], list(audit["systems"])) == (
        "disparity",
        None,
        ["lists"],
    )
    assert "their own group in 100%" in audit["findings"][0]
    assert "<h1" in bare.get(f"audits/{audit['id']}/report").text
    refusal(bare.post("audits"), 409)


def test_a_repeated_key_in_given_lists_is_refused(network):
    remote, _, groups = network
    one, two, three = list(groups)[:3]
    text = f'{{"lists": {{"{one}": ["{two}"], "{one}": ["{three}"]}}}}'
    headers = {"Content-Type": "application/json"}
    sent = remote.http.post(f"/v1/graphs/{remote.name}/audits", content=text, headers=headers)
    assert "repeats a key" in refusal(sent, 422)


def test_the_groups_download_as_csv_with_labels_as_text(service, network):
    remote, _, groups = network
    labels = {node: "=1+1" if label == "b" else 'a, "b"' for node, label in groups.items()}
    bare, nodes = service.upload(remote.edges(), labels), list(groups)
    audit = audited(bare, lists={node: nodes[i + 1 : i + 4] for i, node in enumerate(nodes[:-1])})
    sent = bare.get(f"audits/{audit['id']}/groups")
    assert sent.headers["content-type"].startswith("text/csv")
    rows = list(csv.DictReader(io.StringIO(sent.text)))
    assert [row["group"] for row in rows] == ["'=1+1", 'a, "b"']
    shown = audit["systems"]["lists"]["attributes"]["group"]["groups"]
    assert [float(row["exposure_to_best"]) for row in rows] == [
        r["exposure_to_best"] for r in shown
    ]
    (listed,) = answer(bare.get("audits"))["items"]
    judged = set(listed["attributes"]["group"]["verdicts"])
    assert judged == {"exposure_ratio", "segregation", "fullness_ratio"}


def test_an_audit_of_impressions_takes_its_window(service, network):
    remote, _, groups = network
    bare, nodes = service.upload(remote.edges(), groups), list(groups)[:200]
    rows = [
        {"request": f"{when}-{i}", "node": node, "target": nodes[i - 1], "rank": 1, "time": when}
        for when, count in ((NOW - 900, 200), (NOW - 100, 50))
        for i, node in enumerate(nodes[:count])
    ]
    answer(bare.post("impressions", rows=rows))
    windows = [{}, {"until": NOW - 500}, {"since": NOW - 500}]
    audits = [audited(bare, impressions=window) for window in windows]
    assert [audit["scope"]["lists"] for audit in audits] == [250, 200, 50]
    assert audits[2]["options"]["impressions"] == {"since": NOW - 500, "until": None}
    assert "50 requests" in bare.get(f"audits/{audits[2]['id']}/report").text


def test_audits_that_would_flatter_are_refused(network):
    remote = network[0]
    assert "train" in refusal(remote.post("audits", test_edges=list(remote.edges())[:9]), 422)
    refusal(remote.post("audits", lists={"nobody": ["no one"]}), 422)
    assert "height" in refusal(remote.post("audits", attributes=["height"]), 422)


def test_a_clusterings_report_shows_plain_clustering_and_keeps_labels_as_text(network):
    remote = network[0]
    model = remote.train("fair_sc", clusters=4)
    audit = audited(remote, model=model, systems=["model"])
    assert audit["clusters"]["model"] == answer(remote.get(f"models/{model}/clusters"))
    plain = remote.train("fair_sc", clusters=4, fair=False)
    assert audit["clusters"]["plain"] == answer(remote.get(f"models/{plain}/clusters"))
    report = remote.get(f"audits/{audit['id']}/report")
    assert "default-src 'none'" in report.headers["content-security-policy"]
    assert "Plain clustering" in report.text and model in report.text
    assert "planted" in report.text and LABEL not in report.text


def test_every_model_carries_a_look_at_its_lists(network):
    remote = network[0]
    fair, plain = (
        answer(remote.get(f"models/{m}"))["list_check"]["group"]
        for m in ("live", remote.train("cne"))
    )
    assert plain["verdict"] == "disparity"
    assert plain["impact_ratio"]["high"] < fair["impact_ratio"]["low"]


def test_embeddings_are_aligned_by_default(network):
    remote, _, groups = network

    def gap_between_means(**query):
        rows = remote.rows("models/live/embeddings", **query)
        a, b = ([row["vector"] for row in rows if groups[row["node"]] == g] for g in (LABEL, "b"))
        return np.linalg.norm(np.mean(a, axis=0) - np.mean(b, axis=0))

    assert gap_between_means() < gap_between_means(space="raw") / 100


def test_a_gate_decides_the_promotion(service, network):
    remote, gate = network[0], {"max_relative_dp": 0.8, "min_auc": 0.6}
    before = answer(remote.get())["live_model"]
    failed = remote.run("models", method="cne", promote=True, gate=gate)
    assert not failed["promoted"] and not failed["gate"]["bounds"]["max_relative_dp"]["passed"]
    assert answer(remote.get())["live_model"] == before
    passed = remote.run("models", promote=True, gate=gate)
    assert passed["promoted"] and answer(remote.get("models/live"))["gate"] == passed["gate"]

    shop = service.upload([("a", "x"), ("b", "y")], {"a": "f", "b": "m"}, "bipartite")
    assert "min_impact_ratio" in refusal(shop.post("models", gate={"min_impact_ratio": 0.8}), 422)
