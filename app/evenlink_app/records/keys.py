"""Turn a bearer token into what it may do."""

import hashlib
import threading
from dataclasses import dataclass
from typing import Literal, get_args

from sqlalchemy import select
from sqlalchemy.orm import Session

from evenlink_app.backends import Backends
from evenlink_app.errors import Forbidden
from evenlink_app.tables.keys import KeyRecord

Scope = Literal["read", "write", "sensitive", "admin"]
SCOPES: tuple[Scope, ...] = get_args(Scope)


@dataclass(frozen=True)
class Key:
    id: str
    scopes: frozenset[str]
    graphs: frozenset[str] | None = None

    def has(self, scope: Scope) -> bool:
        return scope in self.scopes or "admin" in self.scopes

    def require(self, scope: Scope, what: str = "this") -> None:
        if not self.has(scope):
            raise Forbidden(f"{what} needs a key with the `{scope}` scope")

    def sees(self, graph: str) -> bool:
        return self.graphs is None or graph in self.graphs

    def covers(self, graphs: list[str] | None) -> bool:
        """Whether a key for these graphs would reach no further than this one."""
        return self.graphs is None or (graphs is not None and self.graphs.issuperset(graphs))


def digest(token: str) -> str:
    """Tokens are long and random, so a fast hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def is_revoked(session: Session, key_id: str) -> bool:
    return session.scalar(select(KeyRecord.revoked_at).filter_by(id=key_id)) is not None


def withdraw_graph(session: Session, name: str) -> None:
    """Takes a deleted graph out of the keys that name it, so that they open no later one."""
    limited = select(KeyRecord).where(KeyRecord.graphs.is_not(None)).order_by(KeyRecord.id)
    for key in session.scalars(limited.with_for_update()):
        key.graphs = [each for each in key.graphs or [] if each != name]


class KeyRing:
    """The keys that this process has seen in use, so that a request needs no query."""

    def __init__(self, backends: Backends) -> None:
        self._db = backends.db
        self._lock = threading.Lock()
        admin = backends.settings.admin_key
        self._fixed = (
            {digest(admin.get_secret_value()): Key("admin", frozenset(SCOPES))} if admin else {}
        )
        self._stored: dict[str, Key] = {}

    def known(self, token: str) -> Key | None:
        hashed = digest(token)
        return self._fixed.get(hashed) or self._stored.get(hashed)

    def look_up(self, token: str) -> Key | None:
        """Ask the database, since another process may have just made the key."""
        hashed = digest(token)
        # A wrong token never takes the lock, so a flood of them holds up no one.
        if not self._valid([hashed]):
            return None
        # It is read again under the lock, so that a revocation in between is not undone.
        with self._lock:
            self._stored = self._stored | self._valid([hashed])
        return self._stored.get(hashed)

    def refresh(self) -> None:
        """Forget the keys that were revoked, and the graphs that were withdrawn from the rest."""
        with self._lock:
            self._stored = self._valid(list(self._stored)) if self._stored else {}

    def _valid(self, digests: list[str]) -> dict[str, Key]:
        query = select(KeyRecord).where(KeyRecord.digest.in_(digests))
        with self._db.read() as session:
            return {
                row.digest: Key(
                    row.id,
                    frozenset(row.scopes),
                    None if row.graphs is None else frozenset(row.graphs),
                )
                for row in session.scalars(query.where(KeyRecord.revoked_at.is_(None)))
            }
