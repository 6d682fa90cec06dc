"""What an experiment adds to a list's time, and how long its analysis takes."""

import argparse
import tempfile
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import print_row, running, timed, upload
from benchmarks.serving import latencies, list_paths
from evenlink import Graph
from evenlink.compute.threads import spans
from evenlink.generators import marketplace
from evenlink_app.experiments.files import LISTS, OUTCOMES, Holds
from evenlink_app.experiments.logs import MOST_PLACES, committing_logs
from evenlink_app.impressions.files import ROWS_IN_A_FILE, as_stored
from evenlink_app.records.experiments import find_experiment
from evenlink_app.records.graphs import find_graph
from evenlink_app.records.writers import open_writer
from tests.support.service import ADMIN_KEY, Remote, Service, answer, backends_of

_ARMS = [{"name": "old"}, {"name": "new"}]
_REPEATS = 3


def list_time(service: Service, rounds: int) -> None:
    """Like surfaces with and without one take turns, and then the API's processor time is read.

    That time includes the thread which stores the lists.
    """
    graph = marketplace(200_000)
    remote, _ = upload(service, graph)
    remote.train("hybrid")
    surfaces = "plain", "tested"
    for name in surfaces:
        answer(remote.put(f"surfaces/{name}"))
    answer(remote.post("experiments", surface="tested", arms=_ARMS), 201)
    plain, tested = (
        [f"{p}&surface={name}" for p in list_paths(remote, graph)] for name in surfaces
    )
    mixed = [path for pair in zip(plain, reversed(tested), strict=True) for path in pair]
    times = np.reshape([latencies(service.port, ADMIN_KEY, mixed) for _ in range(rounds)], (-1, 2))
    without, within = np.median(times, axis=0)
    print_row(
        "A top ten, median", f"{without:.3f} ms", f"{within:.3f} ms", f"{within / without:.3f}×"
    )

    def busy_seconds(paths: list[str]) -> float:
        before = sum(service.process.cpu_times()[:2])
        count = sum(len(latencies(service.port, ADMIN_KEY, paths)) for _ in range(rounds))
        # This stores the lists that still wait.
        remote.get("node", node="nobody")
        return (sum(service.process.cpu_times()[:2]) - before) / count

    costs = [[busy_seconds(paths) for paths in (plain, tested)] for _ in range(_REPEATS)]
    without, within = 1e3 * np.min(costs, axis=0)
    print_row(
        "Its processor time", f"{without:.3f} ms", f"{within:.3f} ms", f"{within / without:.3f}×"
    )


def analysis_time(service: Service, people: int, events: int) -> None:
    """The whole job, beside pyarrow's reading of the same lists and events and its join on ids."""
    graph = _shop(people)
    remote, _ = upload(service, graph)
    id = answer(remote.post("experiments", arms=_ARMS), 201)["id"]
    logs = _logs(graph, events)
    _store(remote, id, logs)
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("outcomes", "lists")]
        for path in paths:
            pq.write_table(logs[path.name], path)
        del logs

        def read_and_join() -> int:
            outcomes, lists = map(pq.read_table, paths)
            return len(outcomes.join(lists, "node", right_suffix="_of_list"))

        joining = min(timed(read_and_join)[1] for _ in range(_REPEATS))

    def analyse() -> float:
        job = remote.run(f"experiments/{id}/analyses")
        start, end = (datetime.fromisoformat(job[name]) for name in ("started_at", "finished_at"))
        return (end - start).total_seconds()

    seconds = min(analyse() for _ in range(_REPEATS))
    arms = answer(remote.get(f"experiments/{id}"))["analysis"]["arms"].values()
    assert sum(arm["events"]["count"] for arm in arms) == events
    print_row("An analysis", f"{joining:.2f} s", f"{seconds:.2f} s", f"{seconds / joining:.2f}×")


def _shop(people: int) -> Graph:
    random = np.random.default_rng(0)
    users = pc.binary_join_element_wise("user-", pa.array(np.arange(people)).cast(pa.string()), "")
    items = pa.array([f"item-{number}" for number in range(20_000)])
    edges = {
        "user": users.take(np.arange(3 * people) % people),
        "item": items.take(random.integers(len(items), size=3 * people)),
    }
    groups = pa.array([f"g{number}" for number in range(20)]).take(np.arange(people) % 20)
    graph = Graph.from_edges(pa.table(edges), "bipartite")
    return graph.with_attributes(pa.table({"id": users, "group": groups}))


def _logs(graph: Graph, events: int) -> dict[Holds, pa.Table]:
    """One list for each person, of which the last keep their places. A tenth of events name it."""
    random = np.random.default_rng(0)
    users, items = (side.ids.array for side in graph.sides)
    now = time.time()
    requests = random.integers(2**62, size=len(users))
    arms = random.integers(2, size=len(users))
    lists = [requests, users, arms, np.full(len(users), now), graph.sides[0].degrees]
    actors = random.integers(len(users), size=events)
    outcomes = [
        random.integers(2**62, size=events),
        requests[actors] * (random.random(events) < 0.1),
        users.take(actors),
        items.take(random.integers(len(items), size=events)),
        now + random.random(events),
        random.lognormal(0, 1, events),
    ]
    owners = np.arange(min(MOST_PLACES, 10 * len(users))) // 10
    places = as_stored(
        request=requests[owners],
        node=users.take(owners),
        target=items.take(random.integers(len(items), size=len(owners))),
        rank=np.arange(len(owners)) % 10 + 1,
        time=np.full(len(owners), now),
        surface=pa.array([arm["name"] for arm in _ARMS]).take(arms[owners]),
    )
    return {
        "lists": pa.table(lists, LISTS.names).cast(LISTS),
        "outcomes": pa.table(outcomes, OUTCOMES.names).cast(OUTCOMES),
        "places": places,
    }


def _store(remote: Remote, id: str, logs: dict[Holds, pa.Table]) -> None:
    """In files as small as merging leaves them."""
    settings = {"EVENLINK_DATA_DIR": str(remote.service.folder / "data")}
    with backends_of(settings) as backends:
        with backends.db.read() as session:
            graph = find_graph(session, remote.name)
            experiment = find_experiment(session, graph, id)
        for holds, table in logs.items():
            for start, stop in spans(len(table), ROWS_IN_A_FILE // 4):
                with (
                    open_writer(backends, graph) as writer,
                    committing_logs(writer, experiment, {holds: table[start:stop]}),
                ):
                    pass


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5, help="of 2,000 lists each")
    parser.add_argument("--people", type=int, default=1_000_000)
    parser.add_argument("--events", type=int, default=10_000_000)
    arguments = parser.parse_args()
    print_row("", "Without, or pyarrow", "evenlink", "Ratio")
    with running() as service:
        if arguments.rounds:
            list_time(service, arguments.rounds)
        if arguments.people:
            analysis_time(service, arguments.people, arguments.events)


if __name__ == "__main__":
    main()
