"""What a job has to work with, inside its own process."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy.orm import Session

from evenlink.progress import Progress
from evenlink_app.backends import Backends
from evenlink_app.jobs.states import Lease, end_job, held
from evenlink_app.records import leases
from evenlink_app.records.bundles import Bundle, BundleKind, Content
from evenlink_app.records.contents import Contents, load_contents
from evenlink_app.records.erased import Erased, being_erased, erased_from
from evenlink_app.records.graphs import lock_again
from evenlink_app.records.rows import erase_from_rows
from evenlink_app.records.writers import Writer
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord


class Superseded(Exception):
    """The job was cancelled, restarted or deleted, so this attempt may publish nothing."""


class Attempt(Writer):
    """One try at a job. A job loads `contents`, computes, calls `store`, and then `finishing`."""

    def __init__(self, backends: Backends, lease: Lease, progress: Progress) -> None:
        with backends.db.read() as session:
            job = session.get(JobRecord, lease.job_id)
            if not job or job.params is None:
                raise Superseded
            super().__init__(backends, session.get_one(GraphRecord, job.graph_id))
            self.params: Json = job.params
            self.key_id = job.key_id
        self.lease = lease
        self.progress = progress
        self._contents: Contents | None = None
        self._erased: Erased | None = None

    def contents(self) -> Contents:
        """The graph as it was at the first call."""
        if not self._contents:
            self.progress("loading the graph", 0)
            self._contents = load_contents(self.backends, self.graph.name)
        return self._contents

    def hold_erasures(self) -> Erased:
        """Makes later erasures wait until the attempt ends, and gives what it must not store.

        `store` calls it. A job that copies ids from stored bundles, rather than from `contents`,
        calls it before it reads them.
        """
        if self._erased is None:
            seconds = self.backends.settings.job_lease_seconds
            with self.backends.db.write() as session:
                graph = self.graph = lock_again(session, self.graph)
                leases.renew(session, self.lease.id, seconds, erasure_count=graph.erasure_count)
            self._erased = self._erased_so_far()
        return self._erased

    def store(self, kind: BundleKind[Content], content: Content, facts: Json | None = None) -> str:
        """Writes a bundle, less whatever was erased while the job ran, and gives its path.

        Args:
            kind: What `register_bundles` gave.
            content: What to write.
            facts: Those that its row will have, if the kind needs them.
        """
        if erased := self.hold_erasures():
            content = kind.without(Bundle("", facts=facts or {}), content, erased)
        return self.write(kind, content)

    @contextmanager
    def committing(self) -> Iterator[tuple[Session, GraphRecord, JobRecord]]:
        """A transaction that happens only if this is still the job's current attempt."""
        with self.transaction() as session:
            graph = session.get(GraphRecord, self.graph.id, with_for_update=True)
            if not graph or not (job := held(session, self.lease)):
                raise Superseded
            self._require_clean(graph)
            yield session, graph, job

    @contextmanager
    def finishing(self) -> Iterator[tuple[Session, GraphRecord, JobRecord]]:
        """The transaction that publishes the result, and with it the job's success."""
        with self.committing() as (session, graph, job):
            yield session, graph, job
            end_job(job, "succeeded")
            if self._erased:
                # The new rows may repeat what the job read before an erasure, such as its request.
                erase_from_rows(session, graph, self._erased)

    def _erased_so_far(self) -> Erased:
        """The erasures under way, with those that have finished since `contents` was loaded."""
        loaded = self._contents
        with self.backends.db.read() as session:
            under_way = being_erased(session, self.graph)
            if not loaded or loaded.record.erasure_count == self.graph.erasure_count:
                return Erased(under_way)
            since = erased_from(session, self.graph, loaded.graph)
        return Erased([a | b for a, b in zip(under_way, since.nodes, strict=True)], since.groups)
