"""An upload's time and memory, and the cost of a small change and of a filter."""

import argparse
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
from pyarrow import csv

from benchmarks.harness import peak_gigabytes, print_row, running, timed, upload
from evenlink import Graph
from evenlink.generators import marketplace
from evenlink.graph.catalog import Catalog
from evenlink.graph.filters import Filter
from evenlink.graph.live import LiveGraph
from tests.support.service import Remote, Service, answer

_ROWS_AT_ONCE = 5_000_000
_ITEMS = 135_000


def write_events(path: Path, rows: int, with_columns: bool) -> None:
    """In no order, with 25 rows for each user and 100 for each item, both long-tailed."""
    rng = np.random.default_rng(0)
    with path.open("wb") as file:
        for start in range(0, rows, _ROWS_AT_ONCE):
            count = min(_ROWS_AT_ONCE, rows - start)
            columns = {
                "source": (rng.random(count) ** 2 * (rows // 25)).astype(int),
                "target": (rng.random(count) ** 2 * (rows // 100)).astype(int),
            }
            if with_columns:
                columns["time"] = rng.integers(1_600_000_000, 1_700_000_000, count)
                columns["weight"] = rng.integers(1, 6, count)
            csv.write_csv(pa.table(columns), file, csv.WriteOptions(include_header=not start))


def parse_and_encode(path: Path) -> None:
    as_text = csv.ConvertOptions(column_types={"source": "string", "target": "string"})
    table = csv.read_csv(path, convert_options=as_text)
    for name in "source", "target":
        table[name].dictionary_encode()


def cpu_seconds(service: Service, work: Callable[[], object]) -> float:
    before = sum(service.process.cpu_times()[:2])
    work()
    return sum(service.process.cpu_times()[:2]) - before


def time_upload(rows: int, with_columns: bool) -> None:
    settings = {"EVENLINK_MAX_UPLOAD_BYTES": str(2**36)}
    with tempfile.NamedTemporaryFile() as file, running(**settings) as service:
        write_events(Path(file.name), rows, with_columns)
        _, floor = timed(lambda: parse_and_encode(Path(file.name)))
        pa.default_memory_pool().release_unused()
        with peak_gigabytes(service) as first:
            made, seconds = timed(lambda: answer(service.post_graph(file, "bipartite"), 201))
            remote = Remote(service, made["name"])
            _, loading = timed(lambda: answer(remote.get("neighbours", node="0")))
        with peak_gigabytes(service) as again:
            answer(remote.call("PUT", "edges", files={"file": file}))
    name = f"{rows:,} rows{' with times and weights' if with_columns else ''}"
    times = f"{seconds:.1f} s", f"{seconds / floor:.2f}×", f"{loading:.1f} s"
    print_row(name, *times, f"{max(first):.2f} GB", f"{max(again):.2f} GB")


def time_writes() -> None:
    graph = marketplace(200_000)
    users, items = (side.ids.names for side in graph.sides)
    with running() as service:
        remote, _ = upload(service, graph)
        remote.run("models")
        remote.top(users[0])

        def among_32(call: Callable[[int], object]) -> float:
            with ThreadPoolExecutor(32) as pool:
                return cpu_seconds(service, lambda: list(pool.map(call, range(3000)))) / 3

        empty = among_32(lambda _: answer(service.http.get("/healthz")))
        write = among_32(lambda i: answer(remote.post("edges", add=[[users[i], items[i % 997]]])))
    print(f"A write among 32 writers: {write:.2f} ms of CPU, {write / empty:.1f}× an empty request")


def time_filter() -> None:
    rng = np.random.default_rng(0)
    ids = [str(item) for item in range(_ITEMS)]
    tags = pa.array(rng.integers(30, size=3 * _ITEMS).astype(str))
    properties = {
        "tags": pa.ListArray.from_arrays(np.arange(0, len(tags) + 1, 3), tags),
        "stock": rng.integers(100, size=_ITEMS),
    }
    graph = Graph.from_edges([("u", item) for item in ids], "bipartite")
    live = LiveGraph(graph.with_catalog(Catalog.of(ids, pa.table(properties))))
    text = '{"tags": {"any": ["1"]}, "stock": {"gt": 0}}'
    changes = {
        "nothing": lambda _: {},
        "a number": lambda n: {"stock": n},
        "a list": lambda n: {"tags": [str(n)]},
    }
    for changed, values in changes.items():
        seconds = []
        for n in range(200):
            live.apply(live.described(1, {"0": values(n)}))
            start = time.perf_counter()
            live.sides[1].catalog.passing(Filter.model_validate(text))
            seconds.append(time.perf_counter() - start)
        microseconds = np.median(seconds) * 1e6
        print(f"A filter on {_ITEMS:,} items after {changed} changed: {microseconds:.0f} µs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    count = parser.parse_args().rows
    print_row("File", "Upload", "Over pyarrow", "Load", "Peak", "Peak to replace it")
    for columns in False, True:
        time_upload(count, columns)
    time_writes()
    time_filter()
