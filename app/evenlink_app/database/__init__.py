"""Transactions and migrations, alike on SQLite and PostgreSQL."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import URL, Connection, exc, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from evenlink.errors import Conflict
from evenlink_app.database.embedded import Sqlite
from evenlink_app.database.postgres import Postgres
from evenlink_app.errors import Unavailable
from evenlink_app.settings import Settings
from evenlink_app.tables.base import Record

# A server that is back answers a probe well within this.
_WAIT_FOR_PROBE_SECONDS = 0.25


class Database:
    """Its failures are raised as `Unavailable`, with their cause, or as `DiskFull`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        if settings.database_url:
            url = make_url(settings.database_url)
        else:
            url = URL.create("sqlite", database=str(settings.embedded("evenlink.db")))
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self._server = (
            Sqlite(url)
            if self.is_sqlite
            else Postgres(url, settings.database_timeout_seconds, settings.database_connections)
        )
        self.engine = self._server.engine
        self._outage: str | None = None
        """Why the server could not be reached, until it has answered again."""
        self._probing = threading.Lock()

    @contextmanager
    def read(self) -> Iterator[Session]:
        """A session in which every query sees the database as it was at one moment."""
        with self._reaching(), Session(self._server.reader) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """A transaction that commits at the end. Lock a graph's row before those of its jobs."""
        with (
            self._reaching(),
            Session(self._server.writer, expire_on_commit=False) as session,
            session.begin(),
        ):
            self._server.limit(session)
            yield session

    def insert(self, table: type[Record]) -> sqlite.Insert | postgresql.Insert:
        """An insert that takes `on_conflict_…`."""
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def check(self) -> None:
        """Raises unless the database answers and takes writes."""
        with self._connection() as connection:
            self._server.check(connection)

    def migrate(self) -> None:
        """Upgrades the schema and the files. Of processes that start together, one does it."""
        from alembic import command, config, util

        setup = config.Config()
        setup.set_main_option("script_location", "evenlink_migrations:.")
        with self._reaching(), self._server.alone() as connection:
            setup.attributes.update(connection=connection, settings=self._settings)
            try:
                command.upgrade(setup, "head")
            except util.CommandError as error:
                raise Conflict("a newer evenlink has migrated this database: upgrade") from error

    def scrub(self) -> None:
        """Drops what deleted rows left behind: SQLite's log, or PostgreSQL's dead rows."""
        with self._connection() as connection:
            self._server.scrub(connection)

    @contextmanager
    def _connection(self) -> Iterator[Connection]:
        with self._reaching(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def _reaching(self) -> Iterator[None]:
        """Turns the driver's errors into evenlink's, and fails at once during a known outage."""
        try:
            if outage := self._outage:
                self._probe(outage)
            yield
        except exc.TimeoutError as error:
            raise Unavailable("all database connections are busy: try again shortly") from error
        except exc.DBAPIError as error:
            if not (failure := self._server.explain(error)):
                raise
            if self._server.is_outage(error):
                self._outage = str(failure)
            raise failure from error

    def _probe(self, outage: str) -> None:
        """One thread at a time waits for a silent server, so that it cannot tie up them all."""
        if not self._probing.acquire(timeout=_WAIT_FOR_PROBE_SECONDS):
            raise Unavailable(outage)
        try:
            if self._outage:
                self.engine.connect().close()
                self._outage = None
        finally:
            self._probing.release()
