"""What the routes for uploads take."""

from typing import Annotated

from fastapi import Header, UploadFile
from pydantic import BaseModel, Field

from evenlink.graph.graph import Kind, SideName
from evenlink.readers import AttributeOptions, CatalogOptions, EdgeOptions
from evenlink_app.schemas import NAME

IfMatch = Annotated[str | None, Header(description="Refuse unless the graph is at this revision.")]


class UploadForm(BaseModel):
    file: UploadFile
    dry_run: bool = Field(False, description="Say how the file would be read, and store nothing.")


class SideForm(UploadForm):
    side: SideName | None = Field(
        None,
        description="In a bipartite graph. By default, the side that the id column's name speaks "
        "of, and otherwise `user` for attributes and `item` for a catalogue.",
    )
    confirm: bool = Field(
        False,
        description="Take the file even if it matches few nodes, or lacks an attribute that the "
        "live model was trained on.",
    )


class EdgesForm(EdgeOptions, UploadForm):
    pass


class GraphForm(EdgesForm):
    name: str = Field(
        pattern=NAME,
        description="Up to 64 letters, digits, dots, dashes and underscores.",
        examples=["friends"],
    )
    kind: Kind = Field(
        description="`bipartite` if the sources are users and the targets items, and `directed` if "
        "the sources follow the targets."
    )


class AttributesForm(AttributeOptions, SideForm):
    pass


class CatalogForm(CatalogOptions, SideForm):
    pass
