"""Lists a second and their 99th percentile, with all that a surface can do turned on.

Each list has a filter, live prices, a cap and an arm of an experiment, while events stream in. The
load comes from this process, on the same cores as the service.
"""

import argparse
import json
import re
import socket
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import count, cycle
from urllib.parse import quote

import numpy as np

from benchmarks.harness import print_row, running, upload
from evenlink import Graph
from evenlink.generators import marketplace
from tests.support.service import ADMIN_KEY, Remote, answer

_CONNECTIONS = 16
_WRITERS = 64
_EVENTS_A_SECOND = 200
_SHELVES = 10
_LENGTH = re.compile(rb"content-length: (\d+)")


def request(method: str, path: str, body: object = None) -> bytes:
    content = b"" if body is None else json.dumps(body).encode()
    lines = (
        f"{method} {path} HTTP/1.1",
        "Host: localhost",
        f"Authorization: Bearer {ADMIN_KEY}",
        "Content-Type: application/json",
        f"Content-Length: {len(content)}",
    )
    return "\r\n".join([*lines, "", ""]).encode() + content


def drive(
    connections: list[socket.socket], requests: Iterator[bytes], seconds: float, rate: float | None
) -> list[float]:
    """Each answer's milliseconds. Without a `rate`, each connection asks again at once.

    At a rate, time runs from when a request was due, so a stall counts for all that it holds up.
    """
    start, numbers = time.perf_counter(), count()

    def ask_in_turn(connection: socket.socket) -> list[float]:
        found = []
        while True:
            due = start + next(numbers) / rate if rate else time.perf_counter()
            if due > start + seconds:
                return found
            time.sleep(max(due - time.perf_counter(), 0))
            connection.sendall(next(requests))
            _read_answer(connection)
            found.append((time.perf_counter() - due) * 1e3)

    with ThreadPoolExecutor(len(connections)) as pool:
        return [each for own in pool.map(ask_in_turn, connections) for each in own]


def _connected(port: int) -> socket.socket:
    """A connection that the service has taken up, as those in a client's pool are."""
    connection = socket.create_connection(("127.0.0.1", port))
    connection.sendall(request("GET", "/healthz"))
    _read_answer(connection)
    return connection


def _read_answer(connection: socket.socket) -> None:
    received = b""
    while True:
        more = connection.recv(2**16)
        assert more, "the service hung up"
        received += more
        head, is_whole, body = received.partition(b"\r\n\r\n")
        if is_whole and len(body) == int(_LENGTH.findall(head)[0]):
            assert head.startswith(b"HTTP/1.1 200"), received
            return


def set_up(remote: Remote, graph: Graph) -> None:
    """The surface `busy`, over a trained model whose items have groups and shelves."""
    shelves = [(item, i % _SHELVES) for i, item in enumerate(graph.sides[1].ids.names)]
    answer(remote.upload("catalog", [("id", "shelf"), *shelves]))
    sellers = [(item, "small" if i % 7 < 2 else "large") for i, (item, _) in enumerate(shelves)]
    answer(remote.upload("attributes", [("id", "seller"), *sellers], side="item"))
    remote.run("models")
    answer(remote.put("surfaces/busy", cap={"times": 2, "seconds": 3600}))
    arms = [{"name": "usual"}, {"name": "stricter", "targets": {"exposure_ratio": 0.95}}]
    answer(remote.post("experiments", surface="busy", arms=arms), 201)


def measure(remote: Remote, graph: Graph, seconds: float) -> None:
    """A tenth of the events are a new user's first, and a hundredth a new item's."""
    rng = np.random.default_rng(0)
    path, port = f"/v1/graphs/{remote.name}", remote.service.port
    users, items = (side.ids.names for side in graph.sides)
    # Busy users come back often, so the cap has something to remember.
    owners = [users[each] for each in rng.choice(graph.edges()[0], 20_000)]
    filters = [quote(json.dumps({"shelf": shelf})) for shelf in range(_SHELVES)]
    asking = [
        request("GET", f"{path}/recommendations?node={owner}&surface=busy&filter={filters[i % 10]}")
        for i, owner in enumerate(owners)
    ]

    def event(number: int) -> bytes:
        user = owners[number % len(owners)] if number % 10 else f"new user {number}"
        item = items[number * 7919 % len(items)] if number % 100 != 1 else f"new item {number}"
        return request("POST", f"{path}/edges", {"add": [[user, item]]})

    lists, events = cycle(asking), map(event, count())

    def run(seconds: float, rate: float | None) -> tuple[list[float], list[float]]:
        with ExitStack() as stack, ThreadPoolExecutor(1) as pool:
            readers, writers = (
                [stack.enter_context(_connected(port)) for _ in range(connections)]
                for connections in (_CONNECTIONS, _WRITERS)
            )
            writes = pool.submit(drive, writers, events, seconds, _EVENTS_A_SECOND)
            return drive(readers, lists, seconds, rate), writes.result()

    def report(name: str, rate: float | None) -> float:
        times, writes = run(seconds, rate)
        percentiles = *np.percentile(times, [50, 99, 100]), np.percentile(writes, 99)
        print_row(name, f"{len(times) / seconds:,.0f}", *(f"{each:.1f}" for each in percentiles))
        return len(times) / seconds

    run(2, None)
    print_row("Load", "Lists a second", "Median, ms", "p99, ms", "Worst, ms", "Events' p99, ms")
    most = report(f"{_CONNECTIONS} clients without a pause", None)
    report("Half that rate", most / 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--edges", type=int, default=12_150_000, help="which gives 135,000 items")
    parser.add_argument("--seconds", type=float, default=10, help="of each load")
    arguments = parser.parse_args()
    graph = marketplace(arguments.edges)
    with running() as service:
        remote, _ = upload(service, graph)
        set_up(remote, graph)
        measure(remote, graph, arguments.seconds)


if __name__ == "__main__":
    main()
