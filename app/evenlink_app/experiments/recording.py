"""Keep who was in which arm, off the request's path.

All arms' lists wait in one queue and are stored in one commit. So whatever a crash or a full queue
loses, it loses of every arm alike.
"""

import random
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

import pyarrow as pa
from prometheus_client import Counter

from evenlink.errors import NotFound
from evenlink_app.errors import Unavailable
from evenlink_app.experiments.files import LISTS, Holds
from evenlink_app.experiments.logs import committing_logs, facts_of
from evenlink_app.impressions.duplicates import hash_requests
from evenlink_app.impressions.recording import STORE_SECONDS, ShownList, recorded_rows
from evenlink_app.impressions.storing import without_erased
from evenlink_app.records.erased import erased_among
from evenlink_app.records.experiments import find_experiment
from evenlink_app.records.writers import open_writer
from evenlink_app.repeat import repeating
from evenlink_app.replica import Replica
from evenlink_app.tables.graphs import GraphRecord

_MOST_WAITING = 1_000_000
"""It bounds memory while the store is away: a list takes about 250 bytes without its places."""
_IDS_KEPT_IN_FULL = 4000
"""Between two stores, lists keep their places until they have brought this many ids, and ever
fewer do after that. Keeping places is most of what an experiment adds to a list, so a busy surface
keeps those of about one list in six."""
_DROPPED = Counter("evenlink_experiment_lists_dropped", "Lists that an experiment could not keep.")

NO_ARM = -1
"""The arm of a list whose request named no person."""
_Served = tuple[str, str, int, float, int]
"""A row of `LISTS`, with the request's own id."""


class _ArmQueue:
    def __init__(self, graph: GraphRecord) -> None:
        self.graph = graph
        self.lists: deque[_Served] = deque()
        self.shown: deque[ShownList] = deque()
        self.ids = 0
        """How many ids its lists have brought since they were last stored, kept or not."""


class _ArmRecorder:
    def __init__(self) -> None:
        self._queues: dict[str, _ArmQueue] = {}
        self._storing = threading.Lock()

    def add(self, graph: GraphRecord, experiment: str, served: _Served) -> None:
        """Notes that a list was asked for."""
        queue = self._queues.get(experiment) or self._queues.setdefault(
            experiment, _ArmQueue(graph)
        )
        if len(queue.lists) < _MOST_WAITING:
            queue.lists.append(served)
        else:
            _DROPPED.inc()

    def sample(self, experiment: str, ids: int, shown: Callable[[], ShownList]) -> None:
        """After `add`: perhaps keeps the places of that list, which come with so many ids."""
        if queue := self._queues.get(experiment):
            if random.random() * queue.ids < _IDS_KEPT_IN_FULL and (kept := shown()).is_list:
                queue.shown.append(kept)
            queue.ids += ids

    def store(self, replica: Replica) -> None:
        """Stores all that is waiting. If that fails, it waits for the next time."""
        with self._storing:
            failure = None
            for id, queue in list(self._queues.items()):
                try:
                    self._store(replica, id, queue)
                except NotFound:
                    del self._queues[id]
                except Exception as error:
                    failure = error
            if failure:
                raise failure

    def _store(self, replica: Replica, id: str, queue: _ArmQueue) -> None:
        if not (lists := list(queue.lists.copy())):
            return
        shown = list(queue.shown.copy())
        with open_writer(replica.backends, queue.graph) as writer:
            graph = writer.graph
            rows = pa.table(list(zip(*lists, strict=True)), LISTS.names)
            rows = rows.set_column(0, "request", [hash_requests(graph, rows["request"])])
            with replica.backends.db.read() as session:
                experiment = find_experiment(session, graph, id)
                is_erased = erased_among(session, graph, experiment.side, rows["node"])
            tables: dict[Holds, pa.Table] = {"lists": rows.cast(LISTS).filter(~is_erased)}
            if shown:
                places = recorded_rows(replica, graph, shown)
                facts = facts_of(graph, experiment, "places")
                tables["places"] = without_erased(writer, facts, places)
            with committing_logs(writer, experiment, tables):
                queue.ids = 0
        for waiting, stored in (queue.lists, lists), (queue.shown, shown):
            for _ in stored:
                waiting.popleft()


ARM_RECORDER = _ArmRecorder()


@contextmanager
def recording_arms(replica: Replica) -> Iterator[None]:
    """Stores lists during the block, and what is left at its end."""
    with repeating(
        "storing experiments' lists", partial(ARM_RECORDER.store, replica), STORE_SECONDS
    ):
        yield
    with suppress(Unavailable):
        ARM_RECORDER.store(replica)
