"""The embedded database."""

import fcntl
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, event, exc, text

from evenlink.errors import Conflict, EvenlinkError
from evenlink_app.database.server import Server
from evenlink_app.errors import DiskFull, Unavailable

_OLDEST = (3, 35)
"""The first version that has `RETURNING` and `DROP COLUMN`."""


class Sqlite(Server):
    def __init__(self, url: URL) -> None:
        if sqlite3.sqlite_version_info < _OLDEST:
            raise Conflict(
                f"this Python has SQLite {sqlite3.sqlite_version}, and 3.35 or later is needed: "
                "use a newer Python, or set EVENLINK_DATABASE_URL to PostgreSQL"
            )
        super().__init__(url, pool_size=10, max_overflow=20, connect_args={"timeout": 60})
        event.listen(self.engine, "connect", _set_up)
        event.listen(self.engine, "begin", _begin)
        self.reader = self.engine.execution_options(begin="BEGIN")
        self.writer = self.engine.execution_options(begin="BEGIN IMMEDIATE")

    def explain(self, error: exc.DBAPIError) -> EvenlinkError | None:
        if getattr(error.orig, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
            return DiskFull()
        if isinstance(error, exc.OperationalError | exc.InterfaceError):
            return Unavailable(f"the database cannot be used ({error.orig}): try again shortly")
        return None

    def check(self, connection: Connection) -> None:
        connection.execute(text("SELECT id FROM installation"))

    @contextmanager
    def alone(self) -> Iterator[Connection]:
        # SQLite does not wait for a lock while a new file turns to WAL.
        with Path(f"{self.engine.url.database}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with self.writer.begin() as connection:
                yield connection

    def scrub(self, connection: Connection) -> None:
        if connection.scalar(text("PRAGMA wal_checkpoint(TRUNCATE)")):
            raise Unavailable("a reader kept the database's log from being emptied")


def _set_up(connection: sqlite3.Connection, _: object) -> None:
    # Python's driver must begin no transaction by itself, since `_begin` chooses its kind.
    connection.isolation_level = None
    # secure_delete overwrites freed pages, which erasure relies on.
    for pragma in "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON":
        connection.execute(f"PRAGMA {pragma}")


def _begin(connection: Connection) -> None:
    if statement := connection.get_execution_options().get("begin"):
        connection.exec_driver_sql(statement)
