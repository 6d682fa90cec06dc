"""Convert what version 0.1.0 left: its files, and the erasures that it gave up on."""

import time
from functools import partial

import sqlalchemy as sa
from alembic import context, op

from evenlink.errors import Conflict
from evenlink_app.storage import Storage
from evenlink_app.tables.base import new_id
from evenlink_migrations.format_1 import convert

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    connection = op.get_bind()
    schema = sa.MetaData()
    schema.reflect(connection)
    if connection.scalar(sa.text("SELECT count(*) FROM graphs")):
        _convert_files(connection, schema)
        _resume_erasures(connection, schema.tables["graphs"], schema.tables["jobs"])


def _convert_files(connection: sa.Connection, schema: sa.MetaData) -> None:
    """Catalogues and impressions came with format 2."""
    store = Storage(context.config.attributes["settings"]).objects
    if not store.children(connection.execute(sa.text("SELECT id FROM installation")).scalar_one()):
        # Otherwise every file would pass for damaged, and none would ever be converted.
        raise Conflict(
            "the file store has none of this database's files, so nothing was upgraded: check "
            "EVENLINK_STORAGE_URL and EVENLINK_DATA_DIR"
        )
    converted = partial(convert, store)
    graphs = schema.tables["graphs"]
    for graph in connection.execute(sa.select(graphs)).all():
        tables = [each and each | {"path": converted(each["path"])} for each in graph.node_tables]
        moved = {"edges_path": converted(graph.edges_path), "node_tables": tables}
        connection.execute(graphs.update().filter_by(id=graph.id).values(moved))
    for name in "models", "audits", "exports":
        table = schema.tables[name]
        for id, path in connection.execute(sa.select(table.c.id, table.c.path)).all():
            connection.execute(table.update().filter_by(id=id).values(path=converted(path)))


def _resume_erasures(connection: sa.Connection, graphs: sa.Table, jobs: sa.Table) -> None:
    """Numbers the erasures' jobs, and queues one for each graph whose erasures were given up."""
    is_active = jobs.c.kind == "erase", jobs.c.status.in_(("queued", "running"))
    for job in connection.execute(sa.select(jobs).where(*is_active)).all():
        # With the number 0, the next pass ends it.
        params = {"number": 0} | job.params
        connection.execute(jobs.update().filter_by(id=job.id).values(params=params))
    active = sa.select(jobs.c.graph_id).where(*is_active)
    abandoned = graphs.c.erasures_applied < graphs.c.erasure_count, graphs.c.id.not_in(active)
    for graph in connection.execute(sa.select(graphs).where(*abandoned)).all():
        new_job = jobs.insert().values(
            id=new_id(),
            graph_id=graph.id,
            key_id="worker",
            kind="erase",
            params={"number": graph.erasure_count},
            status="queued",
            progress=0,
            stage="waiting for a worker",
            outcome={},
            attempt=0,
            deaths=0,
            not_before=0,
            created_at=time.time(),
        )
        connection.execute(new_job)
