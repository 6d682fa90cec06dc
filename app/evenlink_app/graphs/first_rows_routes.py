"""The route that shows how a file begins."""

from typing import Annotated, Literal

from fastapi import Form, UploadFile
from pydantic import Field

from evenlink.readers import (
    AttributeOptions,
    CatalogOptions,
    EdgeOptions,
    FirstRows,
    ImpressionOptions,
    read_first_rows,
)
from evenlink.readers.options import FileOptions, Options
from evenlink.unnamed_files import path_to
from evenlink_app.http.access import Call
from evenlink_app.http.routing import needs, router
from evenlink_app.schemas import example

routes = router("Graphs")
_OPTIONS: dict[str, type[Options]] = {
    "edges": EdgeOptions,
    "attributes": AttributeOptions,
    "catalog": CatalogOptions,
    "impressions": ImpressionOptions,
}


class FirstRowsForm(FileOptions):
    file: UploadFile
    holding: Literal["edges", "attributes", "catalog", "impressions"] = Field(
        "edges", description="What the file is meant for, which decides the sheet and the header."
    )


class FileStart(FirstRows):
    model_config = example(names=["user", "item"], rows=[["ana", "tea"], ["bo", "rye"]])


@routes.post("/v1/first-rows", openapi_extra=needs("write"))
def first_rows(
    call: Call, form: Annotated[FirstRowsForm, Form(media_type="multipart/form-data")]
) -> FileStart:
    """A file's columns and first rows, even if an upload would be refused. It stores nothing."""
    options = _OPTIONS[form.holding](**form.model_dump(exclude={"file", "holding"}))
    limit = call.backends.settings.max_upload_bytes
    with path_to(form.file.file) as path:
        found = read_first_rows(path, options, filename=form.file.filename, max_bytes=limit)
    return FileStart(**dict(found))
