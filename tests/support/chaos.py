"""A client that remembers what was acknowledged, and a killer of the processes that serve it."""

import random
import time
from collections import Counter
from contextlib import suppress
from functools import partial

import psutil

from evenlink_app.jobs.states import add_job
from evenlink_app.records.graphs import find_graph
from tests.support.impressions import place
from tests.support.service import Command, Service, answer, until

SERVED_PLACES = 5
"""Sent impressions have higher ranks, which tells them from recorded ones."""
_NODES = 60
_CAP = {"times": 2, "seconds": 86_400}
_MOST_PRODUCTS = 4


class Cluster:
    """One API and three workers, each started again when it is killed."""

    def __init__(self, folder, settings):
        self.folder = folder
        self.settings = settings
        self.api = Service(folder / "api", "--no-worker", **settings)
        self.workers = [self._worker(number) for number in range(3)]
        self.kills = Counter()

    def _worker(self, number):
        return Command(self.folder / f"worker-{number}", "worker", **self.settings)

    def kill(self, count, seed, should_stop):
        """Kills about half of all jobs at some age, and every tenth time a worker or the API."""
        rng = random.Random(seed)
        deadlines = {}
        while self.kills.total() < count and not should_stop():
            time.sleep(0.01)
            if self.kills.total() % 10 == 9:
                self._restart(rng)
                continue
            with suppress(psutil.NoSuchProcess):
                running = [job for worker in self.workers for job in worker.job_processes()]
                deadlines = {job: deadlines.get(job) or _deadline(rng) for job in running}
                due = [job for job in running if deadlines[job] < time.monotonic()]
                if due and due[0].status() != psutil.STATUS_ZOMBIE:
                    due[0].kill()
                    deadlines[due[0]] = float("inf")
                    self.kills["job"] += 1

    def _restart(self, rng):
        if self.kills.total() % 30 == 19:
            self.api.kill()
            self.api = Service(self.api.folder, "--no-worker", port=self.api.port, **self.settings)
            self.kills["api"] += 1
        else:
            busy = [n for n, worker in enumerate(self.workers) if worker.job_processes()]
            number = rng.choice(busy or range(3))
            self.workers[number].kill()
            self.workers[number] = self._worker(number)
            self.kills["worker"] += 1

    def close(self):
        for command in self.api, *self.workers:
            command.kill()


def _deadline(rng):
    """Most jobs here take a fraction of a second, and an erasure over two."""
    return time.monotonic() + rng.choice([0.1, 0.3, 2.3, float("inf")]) * (0.01 + rng.random())


class Client:
    """Works on one graph. Whatever gets no answer it sends again, so its model is exact."""

    def __init__(self, cluster, backends, seed):
        self.rng = random.Random(seed)
        self.backends = backends
        self.prefix = f"node-{seed}"
        self.made = 0
        self.nodes = [self._new_node() for _ in range(_NODES)]
        self.erased = []
        self.edges = self._pairs(5 * _NODES)
        self.labels = self._labels(self.nodes)
        self.remote = cluster.api.upload(sorted(self.edges), self.labels)
        self.times = {}
        """The times of the edges that have any. Every second client's graph gets them."""
        self._has_times = seed % 2 == 1
        self.properties = {}
        self.shown = []
        """The places that were sent as impressions: (node, target, rank, time)."""
        self.pinned = None
        self.capped = Counter()
        """How often each (owner, node) was shown under the cap, by the API that runs now."""
        self._capped_by = None
        self._cluster = cluster
        self.jobs = set()
        self.erasures = {}
        """The node of each erasure's job."""
        self.deleted = set()
        self.steps = Counter()
        answer(self.remote.put("monitor", every_seconds=3, record=1))
        self.set_surface()

    def step(self):
        weights = {
            self.change_edges: 8,
            self.change_labels: 2,
            self.upload_edges: 1,
            self.upload_labels: 1,
            self.change_catalog: 3,
            self.upload_catalog: 1,
            self.send_impressions: 3,
            self.ask_for_lists: 2,
            self.set_surface: 1,
            self.ask_on_surface: 4,
            self.set_monitor: 1,
            self.train: 4,
            self.export: 2,
            self.delete_products: 2,
            self.compact: 1,
            self.erase: 2,
            self.check_graph: 2,
        }
        (action,) = self.rng.choices(list(weights), list(weights.values()))
        action()
        self.steps[action.__name__] += 1

    def change_edges(self):
        add = self._pairs(6)
        remove = set(self.rng.sample(sorted(self.edges), min(3, len(self.edges)))) - add
        sent = [*sorted(add), *self._erased_pairs()]
        if self._has_times:
            add |= set(self.rng.sample(sorted(self.times), min(3, len(self.times)))) - remove
            events = self._events(add)
            sent = [dict(zip(("source", "target", "time"), e, strict=True)) for e in events]
        self._send(lambda: self.remote.post("edges", add=sent, remove=sorted(remove)), 200)
        self.edges = (self.edges | add) - remove
        self._forget_times()

    def change_labels(self):
        labels = self._labels(self.rng.sample(self.nodes, 3))
        body = {"nodes": {node: {"group": label} for node, label in labels.items()}}
        self._send(lambda: self.remote.call("PATCH", "attributes", json=body), 200)
        self.labels |= labels

    def upload_edges(self):
        edges = self._pairs(5 * _NODES)
        rows = [("source", "target"), *sorted(edges), *self._erased_pairs()]
        if self._has_times:
            self.times = {}
            rows = [("source", "target", "time"), *self._events(edges)]
        self._send(lambda: self.remote.upload("edges", rows), 200)
        self.edges = edges

    def upload_labels(self):
        labels = self._labels(self.nodes)
        rows = [("id", "group"), *(labels | self._labels(self.erased[-3:])).items()]
        self._send(lambda: self.remote.upload("attributes", rows, confirm=True), 200)
        self.labels = labels

    def change_catalog(self):
        nodes = {node: self._properties(node) for node in self.rng.sample(self.nodes, 3)}
        body = {"nodes": nodes | {node: self._properties(node) for node in self.erased[-3:]}}
        self._send(lambda: self.remote.call("PATCH", "catalog", json=body), 200)
        self.properties |= nodes

    def upload_catalog(self):
        nodes = {node: self._properties(node) for node in self.nodes}
        sent = nodes | {node: self._properties(node) for node in self.erased[-3:]}
        rows = [("id", "title", "stock"), *((n, *values.values()) for n, values in sent.items())]
        self._send(lambda: self.remote.upload("catalog", rows, confirm=True), 200)
        self.properties = nodes

    def send_impressions(self):
        """Some are late for a window that has been audited."""
        rows = []
        for _ in range(10):
            request = self._new_node().replace("node", "request")
            node, *targets = self.rng.sample(self.nodes + self.erased[-3:], 4)
            moment = round(time.time() - 10 * self.rng.random())
            ranked = enumerate(targets, SERVED_PLACES + 1)
            rows += [place(request, node, target, rank, moment) for rank, target in ranked]
        self._send(lambda: self.remote.post("impressions", rows=rows), 200)
        self.shown += [(row["node"], row["target"], row["rank"], row["time"]) for row in rows]

    def ask_for_lists(self):
        """A monitor records them. 409 is for a graph with no live model."""
        body = {"nodes": self.rng.sample(self.nodes, 5), "k": SERVED_PLACES}
        if self.properties:
            body |= {"filter": {"stock": {"gt": 0}}, "fields": ["title", "stock"]}
        response = self._send(lambda: self.remote.post("recommendations", **body), 200, 409)
        for result in response.json().get("results", []):
            for item in result["items"]:
                assert item["node"] in self.nodes
                if self.properties:
                    assert item["properties"] == self.properties[item["node"]]
                    assert item["properties"]["stock"] > 0

    def set_surface(self):
        """Now and then it is deleted first, and its cap starts afresh."""
        if self.rng.random() < 0.2:
            self._send(lambda: self.remote.delete("surfaces/feed"), 204, 404)
            self.capped.clear()
        self.pinned = self.rng.choice(self.nodes)
        options = {"k": SERVED_PLACES, "fallback": "popularity", "cap": _CAP}
        pins = [{"node": self.pinned, "rank": 1}]
        self._send(lambda: self.remote.put("surfaces/feed", pins=pins, **options), 200)

    def ask_on_surface(self):
        """Some owners come twice, and some are erased. A kill may lose the latest showings."""
        body = {"nodes": self.rng.choices(self.nodes[:8], k=5) + self.erased[-1:]}
        api = self._cluster.api.process
        was_running = api.is_running() and api is self._capped_by
        response = self._send(
            lambda: self.remote.post("recommendations", surface="feed", **body), 200, 409
        )
        if not (was_running and api.is_running()):
            self.capped.clear()
        self._capped_by = api
        for result in response.json().get("results", [])[:5]:
            listed = [item["node"] for item in result["items"]]
            assert {*listed} <= {*self.nodes} and self.pinned not in listed[1:]
            for node in listed:
                assert node == self.pinned or self.capped[result["node"], node] < _CAP["times"]
                self.capped[result["node"], node] += 1

    def set_monitor(self):
        if self.rng.random() < 0.2:
            self.stop_monitor()
        else:
            settings = {"every_seconds": self.rng.choice([3, 5]), "record": 1}
            self._send(lambda: self.remote.put("monitor", **settings), 200)

    def stop_monitor(self):
        self._send(lambda: self.remote.delete("monitor"), 204)

    def train(self):
        method = self.rng.choice(["debayes"] * 3 + ["hybrid"])
        self._start("models", method=method, dimensions=2, promote=self.rng.random() < 0.3)

    def export(self):
        self._start("exports", k=5, exclude=self.rng.sample(self.nodes, 5))

    def delete_products(self):
        for route in "models", "exports":
            for id in self.listed(route)[_MOST_PRODUCTS:]:
                response = self._send(lambda: self.remote.delete(f"{route}/{id}"), 204, 404, 409)  # noqa: B023
                if response.status_code != 409:
                    self.deleted.add(id)

    def compact(self):
        with self.backends.db.write() as session:
            graph = find_graph(session, self.remote.name, lock=True)
            self.jobs.add(add_job(session, graph, "worker", "compact", {}).id)

    def erase(self):
        node = self.nodes.pop(self.rng.randrange(_NODES))
        self.nodes.append(self._new_node())
        job = self._send(lambda: self.remote.post("erasures", node=node), 202).json()["id"]
        self.jobs.add(job)
        self.erasures[job] = node
        self.erased.append(node)
        self.edges = {edge for edge in self.edges if node not in edge}
        self._forget_times()
        self.labels.pop(node, None)
        self.properties.pop(node, None)

    def check_graph(self):
        found = until(partial(self.remote.rows, "edges"), 300)
        rows = {tuple(sorted((row["source"], row["target"]))): row for row in found}
        assert rows.keys() == self.edges
        timed = {edge: row for edge, row in rows.items() if row.get("time")}
        times = {edge: {row["time"], *(row["earlier_times"] or ())} for edge, row in timed.items()}
        assert times == self.times
        (attribute,) = self._send(self.remote.get, 200).json()["attributes"]
        linked = {node for edge in self.edges for node in edge}
        assert attribute["groups"] == Counter(self.labels[n] for n in linked if n in self.labels)
        self.check_properties(self.rng.sample(self.nodes, 5))
        pins = self._send(lambda: self.remote.get("surfaces/feed"), 200).json()["pins"]
        assert {pin["node"] for pin in pins} == {self.pinned} - {*self.erased}

    def check_properties(self, nodes):
        for node in nodes:
            found = self._send(partial(self.remote.get, "neighbours", node=node), 200, 404).json()
            values = found.get("properties", {}).items()
            known = {name: value for name, value in values if value is not None}
            assert known == self.properties.get(node, {})

    def listed(self, route):
        return [item["id"] for item in self.items(route)]

    def items(self, route):
        found = []
        query = {"limit": 1000}
        while query.get("cursor", "") is not None:
            page = answer(self._send(lambda: self.remote.get(route, **query), 200))
            found += page["items"]
            query["cursor"] = page["next"]
        return found

    def _start(self, route, **body):
        """409 is for an export before any model is live."""
        response = self._send(lambda: self.remote.post(route, **body), 202, 409, 429)
        if response.is_success:
            self.jobs.add(response.json()["id"])

    def _send(self, request, *expected):
        def answered():
            response = request()
            return response.status_code != 503 and response

        response = until(answered, 300)
        assert response.status_code in expected, response.text
        return response

    def _new_node(self):
        self.made += 1
        return f"{self.prefix}-{self.made:05}"

    def _pairs(self, count):
        return {tuple(sorted(self.rng.sample(self.nodes, 2))) for _ in range(count)}

    def _events(self, pairs):
        """One or two for each pair, which are noted, and some that name erased nodes."""
        events = [
            (*pair, 10**9 + 86_400 * self.rng.randrange(30))
            for pair in sorted(pairs)
            for _ in range(self.rng.randint(1, 2))
        ]
        for source, target, seconds in events:
            self.times.setdefault((source, target), set()).add(seconds)
        return events + [(*pair, 10**9) for pair in self._erased_pairs()]

    def _forget_times(self):
        self.times = {edge: times for edge, times in self.times.items() if edge in self.edges}

    def _erased_pairs(self):
        return [(node, self.nodes[0]) for node in self.erased[-3:]]

    def _properties(self, node):
        """The title names the node, so that the search for erased ids finds it too."""
        return {"title": f"About {node}", "stock": self.rng.randrange(3)}

    def _labels(self, nodes):
        return {node: self.rng.choice("ab") for node in nodes}
