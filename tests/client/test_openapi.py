"""The client against the OpenAPI document of a running service."""

import asyncio
import re
import time

import pandas as pd
import pytest

from evenlink_client import AsyncClient, JobFailed
from tests.client.write_types import TYPES, operations, types_of
from tests.support.graphs import named_edges
from tests.support.service import ADMIN_KEY, answer


@pytest.fixture(scope="module")
def document(service):
    return answer(service.http.get("/openapi.json"))


def test_the_types_are_the_documents(document):
    assert TYPES.read_text() == types_of(document), "run: python -m tests.client.write_types"


def test_every_operation_has_a_method_that_works(service, document, people, tmp_path):
    succeeded = []

    async def record(response):
        if response.is_success:
            succeeded.append(f"{response.request.method} {response.url.path}")

    async def tour():
        hooks = {"response": [record]}
        async with AsyncClient(
            service.url, ADMIN_KEY, event_hooks=hooks, trust_env=False
        ) as client:
            graph = client.graph("client-tour")
            nodes = people.sides[0].ids.names
            start = await client.first_rows(pd.DataFrame({"user": ["ana"], "item": ["tea"]}))
            assert start == {"names": ["user", "item"], "rows": [["ana", "tea"]]}
            await tour_data(graph, pd.DataFrame(named_edges(people)), nodes)
            await tour_models(client, graph)
            await tour_lists(graph, nodes, tmp_path)
            await tour_audits(graph, nodes)
            await tour_experiments(graph, nodes)
            await tour_the_rest(client, graph, nodes[0])

    asyncio.run(tour())
    documented = [f"{method} {path}" for method, path, _ in operations(document)]
    patterns = {each: re.sub(r"{\w+}", "[^/]+", each) for each in documented}
    unused = [
        each for each in documented if not any(re.fullmatch(patterns[each], s) for s in succeeded)
    ]
    assert unused == []


async def tour_data(graph, edges, nodes):
    ana, bo = nodes[:2]
    created = await graph.create(edges, "unipartite", source="0", target="1")
    await graph.set_edges(edges, if_revision=created["revision"], source="0", target="1")
    assert len(await graph.edges()) == (await graph.summary())["edges"] == len(edges)
    events = pd.DataFrame({"source": ["new"], "target": [ana], "time": [pd.Timestamp(0, tz="UTC")]})
    await graph.change_edges(add=events)
    assert (await graph.neighbours("new"))["items"][0]["time"] == 0

    teams = ["red", "blue"] * len(nodes)
    await graph.set_attributes(pd.DataFrame({"id": nodes, "team": teams[: len(nodes)]}))
    assert (await graph.change_attributes({"new": {"team": "red"}}))["change"]["added"] == 1
    await graph.change_attributes({ana: {"team": None}})
    assert [each["node"] for each in await graph.wanted_labels("team", 5)] == [ana]
    await graph.change_attributes({ana: {"team": "red"}})
    await graph.set_catalog(pd.DataFrame({"id": nodes, "level": range(len(nodes))}))
    await graph.change_catalog({ana: {"level": -1, "town": "Great Ayr"}, bo: {"town": "Rye"}})
    assert (await graph.find("town", "AYR"))["items"] == [{"node": ana, "value": "Great Ayr"}]
    assert (await graph.catalog())["properties"][0]["min"] == -1

    await graph.change_hidden(add=["new"])
    await graph.change_blocks(add=[(ana, bo)])
    assert len(await graph.hidden()) == len(await graph.blocks()) == 1


async def tour_models(client, graph):
    first = (await graph.train(method="fair_sc", clusters=2))["result"]
    assert len((await graph.clusters())["clusters"]) == 2
    assert set((await graph.assignments())["cluster"]) == {0, 1}
    assert len((await graph.embeddings(space="raw"))["vector"][0]) == 2

    second = (await client.wait(await graph.start_training(method="debayes")))["result"]
    await graph.set_live(model=second, balance="team")
    assert (await graph.live())["model"] == (await graph.model())["id"] == second
    previous = await graph.previous_live()
    assert previous["model"] == (await graph.roll_back(**previous))["model"] == first
    assert (await graph.costs(second))["targets"] == {}
    await graph.delete_model(second)
    assert [model["id"] for model in await graph.models()] == [first]

    await graph.set_policy(limits={"threshold": 0.9})
    assert (await graph.policy())["limits"] == {"threshold": 0.9}
    await graph.delete_policy()

    await graph.set_schedule(86_400, {"method": "debayes"}, keep=2)
    assert (await graph.schedule())["keep"] == 2
    await graph.delete_schedule()

    job = await client.cancel(await graph.start_audit(splits=20))
    assert (await client.job(job["id"]))["status"] == "cancelled"
    with pytest.raises(JobFailed, match="cancelled"):
        await client.wait(job["id"])


async def tour_lists(graph, nodes, folder):
    node = nodes[0]
    items = (await graph.recommend(node, k=3))["items"]
    listed = [item["node"] for item in items]
    (result,) = (await graph.recommend_many(nodes=[node], k=3))["results"]
    assert [item["node"] for item in result["items"]] == listed
    scores = (await graph.scores((node, other) for other in listed))["scores"]
    assert scores == pytest.approx([item["score"] for item in items], rel=1e-4)
    nearest, second = (await graph.similar(node, k=2))["items"]
    assert (await graph.similar(node, k=1, exclude=[nearest["node"]]))["items"] == [second]
    assert [item["node"] for item in (await graph.rerank(node, items))["items"]] == listed

    await graph.set_surface("row", k=2)
    assert (await graph.change_surface("row", fallback="popularity"))["k"] == 2
    assert len((await graph.recommend(node, surface="row"))["items"]) == 2
    assert (await graph.surface("row"))["lists"] == 1
    await graph.delete_surface("row")
    assert "row" not in [each["name"] for each in await graph.surfaces()]

    lists = await graph.export(k=3)
    assert list(lists[lists["node"] == node]["target"]) == listed
    (export,) = await graph.exports()
    assert lists.equals(await graph.read_export(export["id"]))
    await graph.save_export(export["id"], folder / "lists.csv", "csv")
    assert len(pd.read_csv(folder / "lists.csv")) == len(lists)
    await graph.delete_export(export["id"])


async def tour_audits(graph, nodes):
    shown = [
        {"request": f"r{n}", "node": node, "target": nodes[n - 1], "rank": 1, "time": time.time()}
        for n, node in enumerate(nodes)
    ]
    assert (await graph.add_impressions(shown[:5]))["stored"] == 5
    assert (await graph.add_impressions(pd.DataFrame(shown)))["duplicates"] == 5
    assert (await graph.impressions())["rows"] == len(shown)

    audit = await graph.audit(impressions={})
    assert [each["id"] for each in await graph.audits()] == [audit["id"]]
    assert await graph.read_audit(audit["id"]) == audit
    assert len(await graph.audit_groups(audit["id"])) >= 2
    assert "&lt;!doctype html&gt;" in (await graph.report(audit["id"]))._repr_html_()

    await graph.delete_impressions()
    await graph.set_monitor(every_seconds=3600)
    assert (await graph.monitor())["window_seconds"] == 3600
    await graph.delete_monitor()
    assert not any(window["lists"] for window in await graph.monitor_windows())
    assert await graph.alerts() == []


async def tour_experiments(graph, nodes):
    arms = [{"name": "ours", "outside": True}, {"name": "short", "k": 2}]
    id = (await graph.start_experiment(arms=arms))["id"]
    results = (await graph.recommend_many(nodes=nodes))["results"]
    shown = [each for each in results if each["arm"] == "short"]
    answers = [
        {"source": each["node"], "target": each["items"][0]["node"], "request": each["request"]}
        for each in shown
    ]
    await graph.change_edges(add=answers)
    analysed = await graph.analyse(id)
    assert analysed["analysis"]["arms"]["short"]["converted"]["count"] == len(shown)
    assert await graph.experiment(id) == analysed
    assert "“short” is better" in await graph.experiment_report(id)
    await graph.stop_experiment(id, ship="short")
    assert len((await graph.recommend(nodes[0]))["items"]) == 2
    await graph.roll_back_experiment(id)
    assert [each["status"] for each in await graph.experiments()] == ["rolled_back"]
    await graph.delete_experiment(id)


async def tour_the_rest(client, graph, node):
    neighbours = (await graph.node(node))["neighbours"]
    receipt = (await graph.erase(node, reference="ticket"))["receipt"]
    assert receipt["removed"]["edges"] == len(neighbours)
    assert await graph.receipts(reference="ticket") == await graph.receipts() == [receipt]
    await graph.lift_erasure(node)
    assert "erase" in [job["kind"] for job in await graph.jobs()]
    assert (await graph.events(limit=1))[0]["action"] == "lifted_erasure"

    key = await client.create_key(["read"], graphs=[graph.name])
    assert key["id"] in [each["id"] for each in await client.keys()]
    await client.revoke_key(key["id"])
    assert "admin" in (await client.current_key())["scopes"]
    await client.check_health()
    await client.check_ready()
    assert "evenlink_" in await client.metrics()

    await graph.delete()
    assert graph.name not in [each["name"] for each in await client.graphs()]
    assert "deleted_graph" in [event["action"] for event in await client.events(limit=5)]
