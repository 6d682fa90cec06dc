"""The figures for Prometheus."""

import os
from collections.abc import Iterator
from typing import Any, NamedTuple

from prometheus_client import REGISTRY, CollectorRegistry, Gauge, Metric, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.multiprocess import MultiProcessCollector
from sqlalchemy import func, select

from evenlink_app.backends import Backends
from evenlink_app.jobs.states import STATUSES
from evenlink_app.records.keys import Key
from evenlink_app.replica import Replica
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord
from evenlink_app.tables.monitoring import AlertRecord, MonitorRecord

_CACHED = Gauge(
    "evenlink_cached", "What the API holds in memory.", ["kind"], multiprocess_mode="livemax"
)
_GRAPH = GraphRecord.name.label("graph")
# Each query gives a gauge's labels, of which the first is the graph, and then its value.
_BY_GRAPH = {
    "evenlink_disparity": (
        "Whether the monitor has an open alarm.",
        select(_GRAPH, MonitorRecord.disparity).join(MonitorRecord),
    ),
    "evenlink_last_verdict_timestamp_seconds": (
        "When the monitor last reached a clear verdict, or else when it was set.",
        select(_GRAPH, MonitorRecord.judged_at).join(MonitorRecord),
    ),
    "evenlink_last_alert_timestamp_seconds": (
        "When an alert of this type was last raised.",
        select(_GRAPH, AlertRecord.type, func.max(AlertRecord.at))
        .where(GraphRecord.id == AlertRecord.graph_id)
        .group_by(GraphRecord.name, AlertRecord.type),
    ),
}


class Figures(NamedTuple):
    """What the database knows, which is the same whichever process is asked."""

    jobs: dict[str, int]
    by_graph: dict[str, list[Any]]


def read_figures(backends: Backends) -> Figures:
    jobs = select(JobRecord.status, func.count()).group_by(JobRecord.status)
    with backends.db.read() as session:
        by_graph = {name: list(session.execute(query)) for name, (_, query) in _BY_GRAPH.items()}
        return Figures(dict(session.execute(jobs).all()), by_graph)


def count_cached(replica: Replica) -> None:
    for kind, count in replica.sizes().items():
        _CACHED.labels(kind).set(count)


def exposition(figures: Figures | None, key: Key) -> bytes:
    """The text of a scrape. `figures` is None if the database did not answer."""
    registry = REGISTRY
    if "PROMETHEUS_MULTIPROC_DIR" in os.environ:
        registry = CollectorRegistry()
        MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
    return generate_latest(registry) + generate_latest(_DatabaseGauges(figures, key))


class _DatabaseGauges(NamedTuple):
    """A collector of the figures that a key may see."""

    figures: Figures | None
    key: Key

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "evenlink_database_up", "Whether the database answered this scrape.", bool(self.figures)
        )
        if not self.figures:
            return
        jobs = GaugeMetricFamily("evenlink_jobs", "Jobs, by status.", labels=["status"])
        for status in STATUSES:
            jobs.add_metric([status], self.figures.jobs.get(status, 0))
        yield jobs
        for name, (meaning, query) in _BY_GRAPH.items():
            gauge = GaugeMetricFamily(name, meaning, labels=query.selected_columns.keys()[:-1])
            for *labels, value in self.figures.by_graph[name]:
                if self.key.sees(labels[0]):
                    gauge.add_metric(labels, value)
            yield gauge
