"""What differs between the kinds of database."""

from abc import ABC, abstractmethod
from contextlib import AbstractContextManager
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine
from sqlalchemy.exc import DBAPIError
from sqlalchemy.orm import Session

from evenlink.errors import EvenlinkError


class Server(ABC):
    reader: Engine
    writer: Engine

    def __init__(self, url: URL, **options: Any) -> None:
        self.engine = create_engine(url, hide_parameters=True, **options)

    def limit(self, session: Session) -> None:  # noqa: B027
        """Bounds how long a transaction that has just begun may wait for locks, or hold them."""

    def is_outage(self, error: DBAPIError) -> bool:
        """Whether the error means that other queries would wait in vain too."""
        return False

    @abstractmethod
    def explain(self, error: DBAPIError) -> EvenlinkError | None:
        """What to tell the caller, or None if the fault is evenlink's own."""

    @abstractmethod
    def check(self, connection: Connection) -> None:
        """Raises unless the database can be used."""

    @abstractmethod
    def alone(self) -> AbstractContextManager[Connection]:
        """A transaction for migrating, which one process has at a time."""

    @abstractmethod
    def scrub(self, connection: Connection) -> None:
        """Drops what deleted rows left behind."""
