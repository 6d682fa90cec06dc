"""The account of how a file was read."""

from typing import Literal

from pydantic import BaseModel, Field

from evenlink.readers.options import FileFormat

Skipped = Literal[
    "blank", "comment", "title", "footer", "repeated_header", "repeated_node", "incomplete"
]


class Reading(BaseModel):
    """How a file was read. It holds counts and column names, never a node id or a group."""

    format: FileFormat = "csv"
    compression: str | None = Field(None, description="Such as `gzip`, `zip` or `tar+bzip2`.")
    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    header: bool | None = Field(None, description="Null in formats that always name their columns.")
    matrix: bool = Field(False, description="Whether it was read as an adjacency matrix.")
    columns: dict[str, str] = Field(
        default_factory=dict, description="The column taken for each role, such as `source`."
    )
    attributes: list[str] = Field(default_factory=list, description="The attributes taken.")
    unused: list[str] = Field(default_factory=list, description="The columns that were not read.")
    unused_types: str | None = Field(
        None, description="A column of event types among them, which `weights` would read."
    )
    skipped: dict[Skipped, int] = Field(default_factory=dict, description="Rows, by reason.")
    directed: bool | None = Field(None, description="What the file says of itself, if anything.")
    merged_pairs: int = Field(
        0, description="Pairs that a directed file links both ways, and that became one edge."
    )
    note: str | None = Field(None, description="What became of the direction that it declares.")

    def lose_direction(self, merged_pairs: int) -> None:
        """Record that a file which declares itself directed became a unipartite graph."""
        self.merged_pairs = merged_pairs
        self.note = (
            "The file declares itself directed, and its direction was dropped. Pairs that were "
            f"linked both ways, and were merged: {merged_pairs:,}. `kind=directed` keeps it."
        )

    def skip(self, reason: Skipped, rows: int = 1) -> None:
        if rows:
            self.skipped[reason] = self.skipped.get(reason, 0) + rows
