"""What the routes for access and erasure take and give."""

from datetime import datetime
from typing import Annotated

from pydantic import BaseModel, Field, ValidationInfo, field_validator

from evenlink.graph.ids import NodeId
from evenlink_app.schemas import OnSide, QueryId, example

Reference = Annotated[str, Field(pattern=r"^[^\x00-\x1f]{1,200}$")]
# A shorter id, such as 14, is often part of a reference by chance.
_SHORTEST_TELLING_ID = 5


class ErasureRequest(OnSide):
    model_config = example(node="eli", reference="DSR-2027-14")
    node: NodeId
    reference: Reference | None = None
    """Your name for the request, such as a ticket's number. By default the job's id."""

    @field_validator("reference")
    @classmethod
    def _names_no_node(cls, reference: str | None, info: ValidationInfo) -> str | None:
        node = info.data.get("node", "")
        is_telling = len(node) >= _SHORTEST_TELLING_ID
        if reference and (reference == node or (is_telling and node in reference)):
            raise ValueError("the receipt keeps it, so it may not hold the id: use another")
        return reference


class NodeQuery(OnSide):
    node: QueryId


class Receipt(BaseModel):
    """What one erasure removed, and what it could not. It names no node."""

    model_config = example(
        reference="DSR-2027-14",
        finished_at="2027-01-04T09:30:00Z",
        removed={"edges": 2, "attributes": 1, "models": ["6463f1a2b3c4d9e8f7a6b5c"]},
        models_still_influenced=["6463f1a2b3c4d9e8f7a6b5c"],
        out_of_reach=["Backups, old versions of objects in a versioned bucket, …"],
    )
    reference: str
    finished_at: datetime
    removed: dict[str, int | list[str]]
    """The number of facts of each kind, and the ids of the stored things that were rewritten."""
    models_still_influenced: list[str]
    out_of_reach: list[str]
