"""What the export routes take and give."""

from datetime import datetime

from pydantic import BaseModel

from evenlink.writers import Format
from evenlink_app.models.schemas import MODEL_ID
from evenlink_app.schemas import example
from evenlink_app.serving.schemas import ByIds, ListOptions
from evenlink_app.tables.exports import ExportRecord


class ExportRequest(ListOptions, ByIds):
    model_config = example(k=10, format="csv")
    format: Format = "jsonl"


class ExportSummary(BaseModel):
    model_config = example(
        id="6463f1a2b3c4d2e2f2a2b2c",
        model=MODEL_ID,
        graph_revision=2,
        k=10,
        format="csv",
        created_at="2027-01-04T09:30:00Z",
    )
    id: str
    model: str
    surface: str | None = None
    """The one that its request named."""
    graph_revision: int
    k: int
    format: Format
    created_at: datetime
    expires_at: datetime | None = None
    """When it will be deleted."""

    @classmethod
    def of(cls, record: ExportRecord) -> "ExportSummary":
        return cls.model_validate(record.fields())
