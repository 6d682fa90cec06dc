"""Keep a share of this process's own answers as impressions.

A request only adds its list to a queue in memory, and a thread stores what has gathered. So a
crash loses the last few seconds, and a store that is away loses lists but delays none.
"""

import random
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from prometheus_client import Counter
from sqlalchemy import select

from evenlink.errors import NotFound
from evenlink_app.backends import Backends
from evenlink_app.impressions.files import ANONYMOUS, ROWS_IN_A_FILE, as_stored
from evenlink_app.impressions.storing import add_recorded
from evenlink_app.logs import log
from evenlink_app.repeat import repeating
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.monitoring import MonitorRecord

_FOLLOW_SECONDS = 1
_STORE_SECONDS = 5
_MOST_WAITING = ROWS_IN_A_FILE
"""How many places may wait for each graph. It bounds memory while the store is away."""
_DROPPED = Counter("evenlink_recorded_lists_dropped", "Lists that `record` could not store.")


class _Shown(NamedTuple):
    graph: GraphRecord
    side: int
    node: str
    targets: list[str]
    first_rank: int
    time: float


class _Recorder:
    def __init__(self) -> None:
        self._shares: dict[str, tuple[GraphRecord, float]] = {}
        self._waiting: deque[_Shown] = deque()
        self._places: defaultdict[str, int] = defaultdict(int)
        """About how many places are waiting, by the graph's name."""

    def record(
        self, graph: str, side: int, node: str | None, targets: Iterable[str], first_rank: int = 1
    ) -> None:
        """Call it with each list that is answered. `targets` is read only if the list is kept."""
        row, share = self._shares.get(graph, (None, 0))
        if not row or random.random() >= share:
            return
        if self._places[graph] >= _MOST_WAITING:
            _DROPPED.inc()
        elif listed := list(targets):
            self._places[graph] += len(listed)
            shown = _Shown(row, side, node or ANONYMOUS, listed, first_rank, time.time())
            self._waiting.append(shown)

    def follow(self, backends: Backends) -> None:
        """Learns which graphs are recorded."""
        setting = MonitorRecord.settings["record"].as_float()
        query = select(GraphRecord, setting).join(MonitorRecord).where(setting > 0)
        with backends.db.read() as session:
            self._shares = {row.name: (row, share) for row, share in session.execute(query)}

    def store(self, backends: Backends) -> None:
        """Stores the lists that are waiting, in a file for each graph and side."""
        self._places.clear()
        alike = defaultdict(list)
        for _ in range(len(self._waiting)):
            shown = self._waiting.popleft()
            alike[shown.graph.id, shown.side].append(shown)
        for lists in alike.values():
            try:
                with suppress(NotFound):
                    add_recorded(backends, lists[0].graph, lists[0].side, _rows(lists))
            except Exception as error:
                _DROPPED.inc(len(lists))
                log("recorded lists were dropped", error, graph=lists[0].graph.name)


def _rows(lists: list[_Shown]) -> pa.Table:
    lengths = np.array([len(each.targets) for each in lists])
    of_row = np.repeat(np.arange(len(lists)), lengths)
    position = np.arange(len(of_row)) - (np.cumsum(lengths) - lengths)[of_row]
    return as_stored(
        request=np.random.default_rng().integers(2**63, size=len(lists))[of_row],
        node=pa.array([each.node for each in lists]).take(of_row),
        target=list(chain.from_iterable(each.targets for each in lists)),
        rank=np.array([each.first_rank for each in lists])[of_row] + position,
        time=np.array([each.time for each in lists])[of_row],
    )


RECORDER = _Recorder()
record = RECORDER.record


@contextmanager
def recording(backends: Backends) -> Iterator[None]:
    """Makes `record` work during the block, and stores what is left at its end."""
    with (
        repeating("following monitors", lambda: RECORDER.follow(backends), _FOLLOW_SECONDS),
        repeating("storing recorded lists", lambda: RECORDER.store(backends), _STORE_SECONDS),
    ):
        yield
    RECORDER.store(backends)
