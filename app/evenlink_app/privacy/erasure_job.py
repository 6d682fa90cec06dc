"""Take erased nodes out of every file and row of a graph.

A pass covers the erasures that were asked for before it began, and ends all their jobs. Later ones
wait for the next. Each step is committed with its part of the receipts, so a pass can be taken up
after a crash.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from evenlink_app.errors import Corrupt
from evenlink_app.jobs.attempt import Attempt
from evenlink_app.jobs.kinds import job_kind, job_kinds
from evenlink_app.jobs.states import ACTIVE, ERASE, end_job
from evenlink_app.jobs.sweep_upkeep import sweep_graph
from evenlink_app.privacy.schemas import Receipt
from evenlink_app.records.bundles import (
    Bundle,
    BundleKind,
    ProductKind,
    bundle_kinds,
    stored_bundles,
)
from evenlink_app.records.contents import Contents, drop_from_log, naming, read_log
from evenlink_app.records.erased import (
    Erased,
    Group,
    being_erased,
    digest,
    group_members,
    groups_in,
)
from evenlink_app.records.events import record_event
from evenlink_app.records.graphs import find_graph, kind_of, rewritten
from evenlink_app.records.leases import has_earlier_writers
from evenlink_app.records.paths import erasures_in, read_latest
from evenlink_app.records.rows import erase_from_rows, erases_rows
from evenlink_app.tables.changes import ChangeRecord
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord

# Each API process looks for changes four times a second, and then lets go of the old files.
_FOLLOWING_SECONDS = 2
_LOOK_SECONDS = 0.1
_OUT_OF_REACH = [
    "Backups, old versions of objects in a versioned bucket, and files already downloaded.",
    "The node's influence on other nodes' vectors in `models_still_influenced`, and in a model "
    "that was being trained, until those models are replaced and deleted.",
    "The memory of a job that is still running. It leaves the node out of what it stores.",
    "Freed space on disks and in memory, and PostgreSQL's write-ahead log, until they are reused.",
    "Deleted objects on the disks of an S3 store, until it compacts them.",
    "PostgreSQL's index pages, which can keep an id as a separator until REINDEX.",
]


class _Rewrite(NamedTuple):
    kind: BundleKind[Any]
    bundle: Bundle
    new_path: str
    held: Erased


@job_kind(ERASE)
def erase(attempt: Attempt, _: None) -> None:
    _Pass(attempt).run()


@erases_rows
def _erase_from_requests(session: Session, graph: GraphRecord, erased: Erased) -> None:
    """A job that has yet to end may name nodes."""
    for job in other_active_jobs(session, graph):
        if job.params and (keeping := job_kinds()[job.kind].keeping):
            request = keeping(job.params["request"], kind_of(graph), erased.spares)
            job.params = job.params | {"request": request}


@erases_rows
def _erase_from_errors(session: Session, graph: GraphRecord, erased: Erased) -> None:
    """A job's error quotes the group that was at fault."""
    for attribute, label in erased.groups:
        query = update(JobRecord).where(
            JobRecord.graph_id == graph.id,
            JobRecord.error.contains(attribute, autoescape=True),
            JobRecord.error.contains(repr(label), autoescape=True),
        )
        session.execute(query.values(error=func.replace(JobRecord.error, repr(label), "(erased)")))


def other_active_jobs(session: Session, graph: GraphRecord) -> Sequence[JobRecord]:
    """The graph's queued and running jobs that are no erasures, locked."""
    query = select(JobRecord).where(JobRecord.graph_id == graph.id, JobRecord.kind != ERASE)
    return session.scalars(query.where(JobRecord.status.in_(ACTIVE)).with_for_update()).all()


class _Pass:
    def __init__(self, attempt: Attempt) -> None:
        self._attempt = attempt
        self._db = attempt.backends.db
        self._storage = attempt.backends.storage
        with self._db.read() as session:
            attempt.graph = self._graph = session.get_one(GraphRecord, attempt.graph.id)
            self._erased = Erased(being_erased(session, self._graph))
        self._clean: set[str] = set()
        """The paths that were read, and hold nothing erased."""

    def run(self) -> None:
        attempt = self._attempt
        if self._erased:
            self._note_emptied_groups()
        self._wait_for_writers()
        while not read_latest(self._apply):
            pass
        attempt.progress("waiting for replicas to let go", 0.8)
        time.sleep(_FOLLOWING_SECONDS)
        attempt.progress("deleting old files", 0.9)
        sweep_graph(attempt.backends, self._graph.id)
        self._db.scrub()
        with attempt.committing() as (session, graph, _):
            for job in self._jobs(session):
                job.outcome = {"receipt": _receipt(job).model_dump(mode="json")}
                record_event(session, graph, job.key_id, "erased", job=job.id)
                end_job(job, "succeeded")

    def _wait_for_writers(self) -> None:
        while True:
            with self._db.read() as session:
                if not has_earlier_writers(session, self._graph):
                    return
            self._attempt.progress("waiting for files that are being written", 0.05)
            time.sleep(_LOOK_SECONDS)

    def _apply(self) -> bool:
        """Rewrites what holds an erased node. Gives False if more was stored in the meantime."""
        with self._db.read() as session:
            suspects = self._suspects(session, find_graph(session, self._graph.name))
        # The graph's own files come last and change together, so that replicas reload once.
        suspects.sort(key=lambda suspect: not isinstance(suspect[0], ProductKind))
        graph_files = []
        damage = None
        for done, (kind, bundle) in enumerate(suspects):
            self._attempt.progress(f"rewriting {kind.name} files", 0.1 + 0.7 * done / len(suspects))
            try:
                rewrite = self._rewrite(kind, bundle)
            except Corrupt as error:
                # One damaged file must not keep the node in all the others.
                damage = error
                continue
            if not rewrite:
                continue
            if isinstance(kind, ProductKind):
                with self._attempt.committing() as (session, graph, _):
                    unused = self._commit(session, graph, rewrite)
                self._storage.delete(unused)
            else:
                graph_files.append(rewrite)
        with self._attempt.committing() as (session, graph, _):
            unused_paths = [self._commit(session, graph, rewrite) for rewrite in graph_files]
            if is_done := not self._suspects(session, graph):
                self._erase_last_rows(session, graph)
            if graph_files or (is_done and self._erased):
                graph.summary = None
                rewritten(graph)
        self._storage.discard(unused_paths)
        if damage:
            raise damage
        return is_done

    def _erase_last_rows(self, session: Session, graph: GraphRecord) -> None:
        """Once no file holds the nodes, what this pass knew them by can go too."""
        for side, node in self._erased:
            drop_from_log(session, graph, naming(graph, side, node))
        for job in self._jobs(session):
            job.params = (job.params or {}) | {"groups": []}
        erase_from_rows(session, graph, self._erased)
        graph.erasures_applied = max(graph.erasures_applied, self._graph.erasure_count)

    def _suspects(
        self, session: Session, graph: GraphRecord
    ) -> list[tuple[BundleKind[Any], Bundle]]:
        """The bundles that may hold a node of this pass."""
        return [
            (kind, bundle)
            for kind, bundle in (stored_bundles(session, graph) if self._erased else [])
            if erasures_in(bundle.path) < self._graph.erasure_count
            and bundle.path not in self._clean
        ]

    def _rewrite(self, kind: BundleKind[Any], bundle: Bundle) -> _Rewrite | None:
        """Writes the bundle again without the erased nodes, if it holds any."""
        held = kind.held(bundle, kind.read(self._storage, bundle), self._erased)
        if not held:
            self._clean.add(bundle.path)
            return None
        # It is read again, since the content may be a stream.
        content = kind.read_without(self._storage, bundle, self._erased)
        return _Rewrite(kind, bundle, self._attempt.write(kind, content), held)

    def _commit(self, session: Session, graph: GraphRecord, rewrite: _Rewrite) -> str:
        """Points the row at the new files, unless it has moved on. Gives the path left unused."""
        kind, bundle, new_path, held = rewrite
        if not kind.is_stored(session, graph.id, bundle):
            return new_path
        kind.move(session, graph, bundle, new_path)
        graph.version += 1
        if kind.heading:
            digests = {digest(graph, side, node) for side, node in held}
            for job in self._jobs(session):
                if job.params and job.params.get("digest") in digests:
                    earlier = job.params.get(kind.heading, [])
                    job.params = job.params | {kind.heading: [*earlier, bundle.id]}
        return bundle.path

    def _jobs(self, session: Session) -> Sequence[JobRecord]:
        """Those that this pass ends, locked."""
        query = select(JobRecord).filter_by(graph_id=self._graph.id, kind=ERASE)
        jobs = session.scalars(query.where(JobRecord.status.in_(ACTIVE)).with_for_update())
        count = self._graph.erasure_count
        return [job for job in jobs if job.params and job.params["number"] <= count]

    def _note_emptied_groups(self) -> None:
        """They are kept with the job, since a later attempt finds files that no longer tell."""
        contents = self._attempt.contents()
        groups = self._groups_of_the_erased(contents) - group_members(contents.graph).keys()
        with self._attempt.committing() as (session, _, job):
            for each in self._jobs(session):
                groups.update(map(tuple, (each.params or {}).get("groups", [])))
            job.params = (job.params or {}) | {"groups": sorted(groups)}
        self._erased.groups.update(groups)

    def _groups_of_the_erased(self, contents: Contents) -> set[Group]:
        """Their groups in the log and the uploads, and those that they alone make up elsewhere."""
        nodes = self._erased.nodes
        with self._db.read() as session:
            logged = read_log(session, self._graph, ChangeRecord.kind == "label")
            suspects = self._suspects(session, self._graph)
        groups = {(c.other, c.value) for c in logged if c.value and c.node in nodes[c.side]}
        for node_table, erased in zip(contents.node_tables, nodes, strict=True):
            groups |= groups_in(node_table.at(node_table.ids.find(list(erased))))
        for kind, bundle in suspects:
            # A damaged file is reported when its turn comes to be rewritten.
            with suppress(Corrupt):
                groups |= kind.sole_groups(self._storage, bundle, self._erased)
        return groups


def _receipt(job: JobRecord) -> Receipt:
    params = job.params or {}
    headings = sorted(kind.heading for kind in bundle_kinds() if kind.heading)
    removed = params.get("removed", {}) | {heading: params.get(heading, []) for heading in headings}
    return Receipt(
        reference=params.get("reference") or job.id,
        finished_at=datetime.now(UTC),
        removed=removed,
        models_still_influenced=removed["models"],
        out_of_reach=_OUT_OF_REACH,
    )
