"""Delete the impressions that have expired, and merge small files."""

import time
from collections import defaultdict
from contextlib import suppress
from functools import partial
from itertools import accumulate

from sqlalchemy import ColumnElement, delete, select
from sqlalchemy.orm import Session

from evenlink.errors import NotFound
from evenlink_app.backends import Backends
from evenlink_app.errors import Corrupt
from evenlink_app.impressions.files import IMPRESSIONS, ROWS_IN_A_FILE, joined
from evenlink_app.impressions.reading import read_each, read_rows, stored_files
from evenlink_app.impressions.storing import FilesChanged, committing_files, keep_seconds
from evenlink_app.jobs.kinds import every
from evenlink_app.logs import log
from evenlink_app.records.bundles import Bundle
from evenlink_app.records.windows import outdate_windows
from evenlink_app.records.writers import Overtaken, open_writer
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord
from evenlink_app.tables.monitoring import ImpressionsRecord

# These were not tuned. They keep files few, without rewriting a row for each batch that arrives.
SMALL = ROWS_IN_A_FILE // 4
WORTH_MERGING = 8
MOST_AT_ONCE = 500
_TAKE_BACK_SECONDS = 86_400
# An upload's files are merged only once it can no longer be taken back, with an hour to spare.
_UPLOADS_APART_SECONDS = _TAKE_BACK_SECONDS + 3600


@every(5, "expiring impressions")
def expire(backends: Backends) -> None:
    is_expired = ImpressionsRecord.expires_at <= time.time()
    with backends.db.read() as session:
        graphs = session.scalars(select(ImpressionsRecord.graph_id).where(is_expired)).all()
    for id in set(graphs):
        with backends.db.write() as session:
            graph = session.get(GraphRecord, id, with_for_update=True)
            paths = remove_files(session, graph, is_expired) if graph else []
        backends.storage.discard(paths)


def remove_files(session: Session, graph: GraphRecord, *where: ColumnElement[bool]) -> list[str]:
    """Deletes rows of a locked graph. Gives their paths, to discard after the commit."""
    query = delete(ImpressionsRecord).filter_by(graph_id=graph.id).where(*where)
    return list(session.scalars(query.returning(ImpressionsRecord.path)))


def remove_upload(session: Session, backends: Backends, graph: GraphRecord, id: str) -> list[str]:
    """As `remove_files`, for one upload. The monitor judges the windows that held it again."""
    is_own = ImpressionsRecord.facts["upload"].as_string() == id
    files = stored_files(session, graph, is_own)
    if not files or min(file.created_at for file in files) < time.time() - _TAKE_BACK_SECONDS:
        raise NotFound("there is no such upload, or it is too old to be taken back", "upload")
    for file in files:
        times = IMPRESSIONS.read(backends.storage, Bundle.of(file), ["time"])["time"]
        outdate_windows(session, graph, times.to_numpy(), keep_seconds(session, graph))
    return remove_files(session, graph, is_own)


@every(30, "merging impressions")
def merge(backends: Backends) -> None:
    """Files are merged only with those of about their age, since they then expire together."""
    query = select(ImpressionsRecord).where(ImpressionsRecord.rows < SMALL)
    with backends.db.read() as session:
        small = session.scalars(query.order_by(ImpressionsRecord.rows)).all()
    alike = defaultdict(list)
    for file in small:
        if "upload" in file.facts and file.created_at > time.time() - _UPLOADS_APART_SECONDS:
            continue
        # A merged file expires with its oldest part, so the period bounds how early a row can go.
        lifetime = round(file.expires_at - file.created_at)
        period = min(max(lifetime / 24, 1), 86_400)
        period_end = (file.created_at // period + 1) * period
        alike[period_end, period, file.graph_id, str(_shared_facts(file))].append(file)
    for (period_end, *_), files in alike.items():
        is_growing = period_end > time.time()
        if len(files) < (WORTH_MERGING if is_growing else 2):
            continue
        try:
            with suppress(FilesChanged, Overtaken, NotFound):
                _merge(backends, files[:MOST_AT_ONCE])
        except Corrupt as error:
            log("impressions cannot be merged", error)


def _shared_facts(file: ImpressionsRecord) -> Json:
    return {name: fact for name, fact in file.facts.items() if name != "upload"}


def _merge(backends: Backends, files: list[ImpressionsRecord]) -> None:
    totals = accumulate(file.rows for file in files)
    ids = [file.id for file, total in zip(files, totals, strict=True) if total <= ROWS_IN_A_FILE]
    is_chosen = ImpressionsRecord.id.in_(ids)
    with backends.db.read() as session:
        if not (graph := session.get(GraphRecord, files[0].graph_id)):
            return
    with open_writer(backends, graph) as writer:
        parts = read_each(backends, writer.graph, partial(read_rows, backends), is_chosen)
        if len(parts) < 2:
            return
        rows = joined(parts.values())
        with committing_files(writer, _shared_facts(files[0]), rows) as (session, graph, merged):
            sources = stored_files(session, graph, is_chosen)
            if {file.path for file in sources} != set(parts):
                raise FilesChanged
            for file in merged:
                file.created_at = min(source.created_at for source in sources)
                file.expires_at = min(source.expires_at for source in sources)
            remove_files(session, graph, ImpressionsRecord.path.in_(parts))
    backends.storage.discard(parts)
