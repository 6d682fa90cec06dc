"""Delete the files and leases that a killed process left behind."""

import time

from sqlalchemy import delete, func, select

from evenlink_app.backends import Backends
from evenlink_app.jobs.kinds import every
from evenlink_app.logs import log
from evenlink_app.records.bundles import stored_bundles
from evenlink_app.records.paths import erasures_in, written_at
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.jobs import JobRecord
from evenlink_app.tables.leases import LeaseRecord

# A file that no row points to may be younger than this and still about to be committed.
GRACE_SECONDS = 3600


@every(600, "sweeping")
def sweep(backends: Backends, grace: float = GRACE_SECONDS) -> None:
    for folder in backends.storage.children(backends.root):
        sweep_graph(backends, folder.rpartition("/")[2], grace)
    with backends.db.write() as session:
        session.execute(delete(LeaseRecord).where(LeaseRecord.held_until < time.time() - grace))


def sweep_graph(backends: Backends, graph_id: str, grace: float = GRACE_SECONDS) -> None:
    """Deletes the bundles that no row points to, unless their writer may yet commit them."""
    stored = backends.storage.children(backends.folder(graph_id))
    running = JobRecord.graph_id == graph_id, JobRecord.status == "running"
    with backends.db.read() as session:
        graph = session.get(GraphRecord, graph_id)
        used = {bundle.path for _, bundle in stored_bundles(session, graph)} if graph else set()
        busy_since = session.scalar(select(func.min(JobRecord.started_at)).where(*running))
    applied = graph.erasures_applied if graph else 0
    cutoff = (busy_since or time.time()) - grace
    for path in stored:
        if path in used:
            continue
        # A writer that an erasure has overtaken can no longer commit, however young its files are.
        if erasures_in(path) < applied or written_at(path) <= cutoff:
            backends.storage.delete(path)
            log("swept", path=path)
