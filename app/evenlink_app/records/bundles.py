"""The kinds of stored bundle. Erasure, access requests and the sweep work through these alone."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from pydantic import BaseModel
from sqlalchemy import select
from sqlalchemy.orm import Session

from evenlink_app.backends import Backends
from evenlink_app.discovery import load_kinds
from evenlink_app.records.erased import Erased, Group, being_erased
from evenlink_app.records.graphs import find_product
from evenlink_app.records.paths import read_latest
from evenlink_app.storage import Storage
from evenlink_app.tables.base import Json, Product
from evenlink_app.tables.graphs import GraphRecord

Content = TypeVar("Content")
Kind = TypeVar("Kind", bound="BundleKind[Any]")


@dataclass(frozen=True)
class Bundle:
    """Files at one path, with the id and the facts of the row that points to them."""

    path: str
    id: str = ""
    facts: Json = field(default_factory=dict)

    @classmethod
    def of(cls, record: Product) -> "Bundle":
        return cls(record.path, record.id, record.facts)


class BundleKind(ABC, Generic[Content]):
    """One kind of stored thing. `Content` is what it is in memory, and may be a lazy iterable."""

    name: str
    """Starts the paths of its bundles."""
    heading: str | None = None
    """Where erasure receipts and access requests list its bundles, if they do."""
    entry: type[BaseModel] | None = None
    """What `describe` gives."""

    @abstractmethod
    def stored(self, session: Session, graph: GraphRecord) -> list[Bundle]:
        """The graph's bundles that a row points to. The sweep deletes all others."""

    @abstractmethod
    def move(self, session: Session, graph: GraphRecord, bundle: Bundle, path: str) -> None:
        """Points the row of a stored bundle at its rewritten files. `graph` is locked."""

    @abstractmethod
    def read(self, storage: Storage, bundle: Bundle) -> Content: ...

    @abstractmethod
    def write(self, storage: Storage, path: str, content: Content) -> None: ...

    @abstractmethod
    def held(self, bundle: Bundle, content: Content, erased: Erased) -> Erased:
        """The part of `erased` that the content holds. If there is none, it is not rewritten."""

    @abstractmethod
    def without(self, bundle: Bundle, content: Content, erased: Erased) -> Content:
        """The content with no trace of `erased`."""

    def sole_groups(self, storage: Storage, bundle: Bundle, erased: Erased) -> set[Group]:
        """For a kind that keeps nodes' groups: those that only erased nodes are in, there."""
        return set()

    def describe(self, bundle: Bundle, content: Content, side: int, node: str) -> BaseModel | None:
        """For an access request: an `entry` with what the content holds about a node, or None."""
        return None

    def read_without(self, storage: Storage, bundle: Bundle, erased: Erased) -> Content:
        content = self.read(storage, bundle)
        return self.without(bundle, content, erased) if erased else content

    def is_stored(self, session: Session, graph_id: str, bundle: Bundle) -> bool:
        """Whether a row still points to the bundle. If none does, its files may be gone."""
        graph = session.get(GraphRecord, graph_id)
        return graph is not None and any(b.path == bundle.path for b in self.stored(session, graph))


class ProductKind(BundleKind[Content]):
    """A kind whose bundles each have a row of their own."""

    table: type[Product]

    def stored(self, session: Session, graph: GraphRecord) -> list[Bundle]:
        query = select(self.table).filter_by(graph_id=graph.id).order_by(self.table.id)
        return [Bundle.of(record) for record in session.scalars(query)]

    def move(self, session: Session, graph: GraphRecord, bundle: Bundle, path: str) -> None:
        session.get_one(self.table, bundle.id).path = path

    def is_stored(self, session: Session, graph_id: str, bundle: Bundle) -> bool:
        return session.scalar(select(self.table.path).filter_by(id=bundle.id)) == bundle.path

    def load(self, backends: Backends, graph: GraphRecord, id: str) -> Content:
        """The product with this id, less the nodes whose erasure is under way."""

        def read() -> Content:
            with backends.db.read() as session:
                bundle = Bundle.of(find_product(session, self.table, graph, id))
                erased = Erased(being_erased(session, graph))
            return self.read_without(backends.storage, bundle, erased)

        return read_latest(read)


_KINDS: dict[str, BundleKind[Any]] = {}


def register_bundles(kind: Kind) -> Kind:
    """Makes a kind of bundle known to erasure and the sweep, and gives it back.

    Call it in a module whose name ends in `files`. `exports/files.py` is an example.

    Args:
        kind: How such a bundle is read, written and erased from.
    """
    _KINDS[kind.name] = kind
    return kind


def bundle_kinds() -> Iterable[BundleKind[Any]]:
    load_kinds()
    return _KINDS.values()


def stored_bundles(session: Session, graph: GraphRecord) -> list[tuple[BundleKind[Any], Bundle]]:
    """Every bundle of the graph that a row points to, with its kind."""
    return [(kind, bundle) for kind in bundle_kinds() for bundle in kind.stored(session, graph)]
