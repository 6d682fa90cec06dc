"""Keep a share of this process's own answers as impressions.

A request only adds its list to a queue in memory, and a thread works out what it allowed and
stores what has gathered. So a crash loses the last few seconds, and a store that is away loses
lists but delays none.
"""

import random
import threading
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from prometheus_client import Counter
from sqlalchemy import select

from evenlink.audit.lists.allowances import Narrowing
from evenlink.errors import NotFound
from evenlink_app.backends import Backends
from evenlink_app.impressions.allowing import allowances
from evenlink_app.impressions.duplicates import hash_requests
from evenlink_app.impressions.files import ANONYMOUS, NOTHING, ROWS_IN_A_FILE, as_stored
from evenlink_app.impressions.storing import add_recorded
from evenlink_app.logs import log
from evenlink_app.repeat import repeating
from evenlink_app.replica import Replica
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.monitoring import MonitorRecord

_FOLLOW_SECONDS = 1
STORE_SECONDS = 5
_MOST_WAITING = ROWS_IN_A_FILE
"""How many ids may wait for each graph. It bounds memory while the store is away."""
_DROPPED = Counter("evenlink_recorded_lists_dropped", "Lists that `record` could not store.")


class ShownList(NamedTuple):
    side: int
    surface: str
    narrowing: Narrowing
    """The lists of one request share it."""
    request: str
    node: str | None
    targets: list[str]
    first_rank: int
    time: float
    values_used: str | None = None
    """Of which attributes it was made with every value, as the column of that name has it."""

    @property
    def is_list(self) -> bool:
        """An empty later page is only a list's end."""
        return bool(self.targets) or self.first_rank == 1


class _Recorder:
    def __init__(self) -> None:
        self._shares: dict[str, tuple[GraphRecord, float]] = {}
        self._waiting: deque[tuple[GraphRecord, ShownList]] = deque()
        self._ids: defaultdict[tuple[str, bool], int] = defaultdict(int)
        """About how many ids are waiting, by the graph's name and whether their requests brought
        ids of their own. Those can bring thousands, and must not crowd out the other lists."""
        self._last_narrowing: Narrowing | None = None
        self._storing = threading.Lock()

    def sampled(self, graph: str) -> GraphRecord | None:
        """Call it for each list that is answered. It gives the graph's row if the list is kept."""
        row, share = self._shares.get(graph, (None, 0))
        return row if row and random.random() < share else None

    def add(self, graph: GraphRecord, shown: ShownList) -> None:
        """Queues a list that was `sampled`."""
        narrowing = shown.narrowing
        brought = len(narrowing.candidates or ()) + len(narrowing.excluded)
        queue = graph.name, brought > 0
        if self._ids[queue] >= _MOST_WAITING:
            _DROPPED.inc()
        elif shown.is_list:
            is_counted = narrowing is self._last_narrowing
            self._ids[queue] += max(len(shown.targets), 1) + (0 if is_counted else brought)
            self._last_narrowing = narrowing
            self._waiting.append((graph, shown))

    def follow(self, backends: Backends) -> None:
        """Learns which graphs are recorded."""
        setting = MonitorRecord.settings["record"].as_float()
        query = select(GraphRecord, setting).join(MonitorRecord).where(setting > 0)
        with backends.db.read() as session:
            self._shares = {row.name: (row, share) for row, share in session.execute(query)}

    def store(self, replica: Replica) -> None:
        """Stores the lists that are waiting, in a file for each graph and side."""
        # A caller also waits for the lists that another thread has taken from the queue.
        with self._storing:
            self._store(replica)

    def _store(self, replica: Replica) -> None:
        self._ids.clear()
        self._last_narrowing = None
        graphs = {}
        alike = defaultdict(list)
        for _ in range(len(self._waiting)):
            graph, shown = self._waiting.popleft()
            graphs[graph.id] = graph
            alike[graph.id, shown.side].append(shown)
        for (id, side), lists in alike.items():
            graph = graphs[id]
            try:
                with suppress(NotFound):
                    add_recorded(
                        replica.backends, graph, side, partial(recorded_rows, replica, graph, lists)
                    )
            except Exception as error:
                _DROPPED.inc(len(lists))
                log("recorded lists were dropped", error, graph=graph.name)


def recorded_rows(replica: Replica, graph: GraphRecord, lists: list[ShownList]) -> pa.Table:
    """A row for each place of these lists of one side. Call it with a writer open."""
    targets = [each.targets or [NOTHING] for each in lists]
    lengths = np.array(list(map(len, targets)))
    of_row = np.repeat(np.arange(len(lists)), lengths)
    position = np.arange(len(of_row)) - (np.cumsum(lengths) - lengths)[of_row]
    requests = pa.chunked_array([[each.request for each in lists]])
    allowed = allowances(replica, graph, lists[0].side, [each.narrowing for each in lists])
    return as_stored(
        request=hash_requests(graph, requests)[of_row],
        node=pa.array([each.node or ANONYMOUS for each in lists]).take(of_row),
        target=list(chain.from_iterable(targets)),
        rank=np.array([each.first_rank for each in lists])[of_row] + position,
        time=np.array([each.time for each in lists])[of_row],
        surface=pa.array([each.surface for each in lists]).take(of_row),
        allowed=pa.array(allowed, pa.string()).dictionary_encode().take(of_row),
        reranked=pa.array([each.narrowing.is_rerank or None for each in lists]).take(of_row),
        values_used=pa.array([each.values_used for each in lists], pa.string()).take(of_row),
    )


RECORDER = _Recorder()


@contextmanager
def recording(backends: Backends, replica: Replica) -> Iterator[None]:
    """Records during the block, and stores what is left at its end."""
    with (
        repeating("following monitors", lambda: RECORDER.follow(backends), _FOLLOW_SECONDS),
        repeating("storing recorded lists", lambda: RECORDER.store(replica), STORE_SECONDS),
    ):
        yield
    RECORDER.store(replica)
