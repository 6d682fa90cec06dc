"""Find the places, each a request and a rank, that were sent before."""

import hashlib
from functools import cached_property, lru_cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sqlalchemy.orm import Session

from evenlink.arrays import Ints, Mask
from evenlink.errors import InvalidInput
from evenlink_app.backends import Backends
from evenlink_app.impressions.files import IMPRESSIONS
from evenlink_app.impressions.reading import of_side, read_each, stored_files
from evenlink_app.records.bundles import Bundle
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.monitoring import ImpressionsRecord

# A place is its request's hash plus its rank times this. It is SplitMix64's odd increment, less
# the top bit, so places collide no more often than hashes do.
_STRIDE = 0x1E37_79B9_7F4A_7C15


def hash_requests(graph: GraphRecord, requests: pa.ChunkedArray) -> Ints:
    """A 64-bit hash for each row's request id, keyed by the graph."""
    keyed = hashlib.blake2b(key=bytes.fromhex(graph.erasure_key), digest_size=8, person=b"request")

    def digest(request: bytes) -> bytes:
        state = keyed.copy()
        state.update(request)
        return state.digest()

    encoded = requests.dictionary_encode().combine_chunks()
    distinct = encoded.dictionary.cast(pa.large_binary()).to_pylist()
    hashes = np.frombuffer(b"".join(map(digest, distinct)), "<i8")
    return np.asarray(hashes[encoded.indices.to_numpy()])


def without_repeats(rows: pa.Table) -> pa.Table:
    """The first row for each place."""
    places = _places(rows)
    ascending = np.sort(places)
    if (ascending[1:] != ascending[:-1]).all():
        return rows
    _, firsts, of_row = np.unique(places, return_index=True, return_inverse=True)
    _require_same(rows, rows.take(firsts[of_row]))
    return rows.take(np.sort(firsts))


class Duplicates:
    """Compares new rows with a graph's stored files, each file once."""

    def __init__(self, backends: Backends, graph: GraphRecord, side: int, rows: pa.Table) -> None:
        self._backends = backends
        self._graph = graph
        self._rows = rows
        self._requests = np.sort(pc.unique(rows["request"]).to_numpy())
        self._where = of_side(side), ~ImpressionsRecord.facts["recorded"].as_boolean()
        self._compared: set[str] = set()
        self.found: Mask = np.zeros(len(rows), bool)
        """The rows whose place is in one of the files compared so far."""

    def compare_all(self) -> None:
        """Does the bulk of the work, without a lock."""
        compared = read_each(
            self._backends, self._graph, lambda file, _: self._compare(file), *self._where
        )
        known = _requests_by_path(self._graph.id)
        for gone in set(known) - set(compared):
            known.pop(gone, None)

    def compare_latest(self, session: Session) -> None:
        """Compares the files that have come since. Lock the graph's row, so that no more do."""
        for file in stored_files(session, self._graph, *self._where):
            self._compare(file)

    def _compare(self, file: ImpressionsRecord) -> None:
        if file.path in self._compared:
            return
        storage = self._backends.storage
        known = _requests_by_path(self._graph.id)
        if (requests := known.get(file.path)) is None:
            requests = known[file.path] = IMPRESSIONS.read_requests(storage, Bundle.of(file))
        fewer, more = sorted((requests, self._requests), key=len)
        if (more.take(more.searchsorted(fewer), mode="clip") == fewer).any():
            stored = IMPRESSIONS.read(storage, Bundle.of(file))
            order, places = self._by_place
            their_places = _places(stored)
            nearest = np.minimum(places.searchsorted(their_places), len(places) - 1)
            is_again = places[nearest] == their_places
            again = order[nearest[is_again]]
            _require_same(self._rows.take(again), stored.filter(is_again))
            self.found[again] = True
        self._compared.add(file.path)

    @cached_property
    def _by_place(self) -> tuple[Ints, Ints]:
        """The order that sorts the rows by place, and their places in that order."""
        places = _places(self._rows)
        order = np.argsort(places)
        return order, places[order]


@lru_cache(16)
def _requests_by_path(graph_id: str) -> dict[str, Ints]:
    """A file never changes, so a process reads its requests once: 8 bytes for each."""
    return {}


def _places(rows: pa.Table) -> Ints:
    return np.asarray(rows["request"].to_numpy() + rows["rank"].to_numpy() * np.int64(_STRIDE))


def _require_same(rows: pa.Table, earlier: pa.Table) -> None:
    """Refuse rows that have the requests and ranks of `earlier`, but do not repeat those."""
    differs = pc.or_(*(pc.not_equal(rows[name], earlier[name]) for name in ("node", "target")))
    if others := rows.filter(differs)[:1].to_pylist():
        raise InvalidInput(
            f"the row that shows {others[0]['target']!r} to {others[0]['node']!r} has the request "
            "and rank of another row, which it does not repeat: give each list a request id of its "
            "own. In a file, `request` may name several columns, such as the id and the time",
            "request",
        )
