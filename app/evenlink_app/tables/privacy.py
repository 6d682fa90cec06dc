"""What erasure keeps."""

from sqlalchemy.orm import Mapped

from evenlink_app.tables.base import GraphKey, Key, Record


class ErasedRecord(Record):
    __tablename__ = "erased"
    graph_id: Mapped[GraphKey]
    digest: Mapped[Key]
