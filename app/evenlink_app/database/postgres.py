"""PostgreSQL, directly or behind a pooler. Nothing is kept in a server's session."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import psycopg
from sqlalchemy import URL, Connection, event, exc, text
from sqlalchemy.orm import Session

from evenlink.errors import Conflict, EvenlinkError
from evenlink_app.database.server import Server
from evenlink_app.errors import DiskFull, Unavailable
from evenlink_app.tables.base import Record

# The key of an advisory lock: any number that fits a signed 64-bit integer.
_MIGRATION_LOCK = int.from_bytes(b"evenlink") >> 1
_MAINTENANCE_SECONDS = 3600
_READ_ONLY = "the database is read-only: point EVENLINK_DATABASE_URL at the primary server"
# Up to its last colon, libpq's message names the server, which a caller need not know.
_BEFORE_THE_CAUSE = re.compile(r".*(FATAL|ERROR|failed):\s+")


class _Connection(psycopg.Connection[Any]):
    """Gives up on a silent server. A frozen one still acknowledges packets, so TCP never does."""

    patience: float

    def wait(self, gen: Any, interval: float = 0.1, timeout: float | None = None) -> Any:
        deadline = time.monotonic() + self.patience
        try:
            return super().wait(gen, interval, timeout or self.patience)
        except psycopg.OperationalError as error:
            if error.sqlstate or time.monotonic() < deadline:
                raise
            self.pgconn.finish()
            raise psycopg.OperationalError(f"no answer in {self.patience:g} s") from None


class Postgres(Server):
    def __init__(self, url: URL, timeout: float, connections: int) -> None:
        self._timeout = timeout
        # A prepared statement lives in one session, and a pooler hands out any.
        options = {"connect_timeout": 3, "prepare_threshold": None, "client_encoding": "UTF8"}
        super().__init__(
            url.set(drivername="postgresql+psycopg"),
            pool_size=connections // 2,
            max_overflow=connections - connections // 2,
            pool_pre_ping=True,
            pool_timeout=timeout,
            connect_args=options,
        )
        event.listen(self.engine, "do_connect", self._connect)
        event.listen(self.engine, "handle_error", _leave_read_only_server)
        self.reader = self.engine.execution_options(isolation_level="REPEATABLE READ")
        self.writer = self.engine

    def limit(self, session: Session) -> None:
        # The idle timeout frees the locks of a machine that vanishes in mid-transaction.
        session.connection().exec_driver_sql(
            f"SET LOCAL statement_timeout = {round(self._timeout * 1000)}; "
            "SET LOCAL idle_in_transaction_session_timeout = '60s'"
        )

    def is_outage(self, error: exc.DBAPIError) -> bool:
        return isinstance(error.orig, psycopg.OperationalError) and not error.orig.sqlstate

    def explain(self, error: exc.DBAPIError) -> EvenlinkError | None:
        cause = _BEFORE_THE_CAUSE.sub("", str(error.orig).partition("\n")[0])
        match error.orig:
            case psycopg.errors.DiskFull():
                return DiskFull()
            case psycopg.errors.ReadOnlySqlTransaction():
                return Unavailable(_READ_ONLY)
            case psycopg.errors.InsufficientPrivilege():
                return Unavailable(f"the database refuses ({cause}): connect as the tables' owner")
            case psycopg.OperationalError() | psycopg.InterfaceError():
                return Unavailable(
                    f"the database cannot be reached ({cause}): try again shortly, or check "
                    "EVENLINK_DATABASE_URL"
                )
        return None

    def check(self, connection: Connection) -> None:
        if connection.scalar(text("SHOW transaction_read_only")) == "on":
            connection.invalidate()
            raise Unavailable(_READ_ONLY)

    @contextmanager
    def alone(self) -> Iterator[Connection]:
        with self.engine.connect() as connection, _patient(connection), connection.begin():
            if (encoding := connection.scalar(text("SHOW server_encoding"))) != "UTF8":
                raise Conflict(
                    f"the database's encoding is {encoding}, and ids need UTF8: make one with "
                    "`createdb --encoding=UTF8 --template=template0`"
                )
            connection.execute(text(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})"))
            yield connection

    def scrub(self, connection: Connection) -> None:
        skipped = []

        def note(notice: psycopg.errors.Diagnostic) -> None:
            # PostgreSQL skips another role's table with a mere warning.
            if notice.severity_nonlocalized == "WARNING":
                skipped.append(notice.message_primary)

        connection.execution_options(isolation_level="AUTOCOMMIT")
        with _patient(connection) as driver:
            driver.add_notice_handler(note)
            # In parallel it would need more shared memory than a container has by default.
            tables = ", ".join(Record.metadata.tables)
            connection.execute(text(f"VACUUM (PARALLEL 0, INDEX_CLEANUP ON) {tables}"))
        if skipped:
            raise Unavailable(
                f"the database did not vacuum ({skipped[0]}): connect as the tables' owner"
            )

    def _connect(self, _: Any, __: Any, arguments: Any, options: dict[str, Any]) -> _Connection:
        connection = _Connection.connect(*arguments, **options)
        # The server's own limit must strike first, since its error says more.
        connection.patience = self._timeout + 1
        return connection


@contextmanager
def _patient(connection: Connection) -> Iterator[_Connection]:
    """Lets statements take long. The connection is not used again afterwards."""
    driver = cast(_Connection, connection.connection.driver_connection)
    driver.patience = _MAINTENANCE_SECONDS
    try:
        yield driver
    finally:
        connection.invalidate()


def _leave_read_only_server(context: Any) -> None:
    """After a failover, only new connections can find the new primary."""
    if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
        context.is_disconnect = True
