"""Note where a graph's log stood when each upload began to arrive.

Whatever is acknowledged after that survives the upload. So while its lease is held, a change is
logged even if it makes no difference yet, and compaction leaves the later rows in the log.
"""

from contextlib import ExitStack

from sqlalchemy.orm import Session

from evenlink.errors import Conflict
from evenlink_app.backends import Backends
from evenlink_app.records import leases
from evenlink_app.records.graphs import find_graph, require_revision
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.leases import LeaseRecord

# Far longer than a job's lease, since nobody waits for this one, and a lapse costs the upload.
_LEASE_SECONDS = 300


class Arrival:
    """An upload to a graph that exists, from its headers until `close`."""

    def __init__(self, backends: Backends, name: str, if_match: str | None) -> None:
        self._if_match = if_match
        with backends.db.write() as session:
            self.graph = graph = find_graph(session, name, lock=True)
            """The graph's row when the upload began."""
            require_revision(graph, if_match)
            self._lease = leases.take(session, graph.id, _LEASE_SECONDS, log_head=graph.log_head)
        self._keeping = ExitStack()
        self._keeping.enter_context(leases.keeping(backends, self._lease, _LEASE_SECONDS))

    def require_unbroken(self, session: Session, locked: GraphRecord) -> None:
        """Refuses to commit unless the log still has all that was acknowledged meanwhile."""
        require_revision(locked, self._if_match)
        if not session.get(LeaseRecord, self._lease):
            raise Conflict("the upload stalled for too long, so nothing was stored: send it again")

    def close(self) -> None:
        self._keeping.close()
