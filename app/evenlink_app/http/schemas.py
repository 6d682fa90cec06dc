"""What several routes take or give."""

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Generic, TypeVar

import orjson
import pyarrow as pa
from fastapi import Query, Response
from fastapi.responses import HTMLResponse, StreamingResponse
from pydantic import BaseModel, Field
from sqlalchemy import Select
from sqlalchemy.orm import InstrumentedAttribute, Session

from evenlink import writers
from evenlink.errors import InvalidInput
from evenlink.options import Options
from evenlink_app.schemas import NAME

Item = TypeVar("Item")
Row = TypeVar("Row")
REPORT: dict[int | str, dict[str, Any]] = {
    200: {"content": {"text/html": {"example": "<!doctype html>…"}}}
}
"""The `responses` of a route that gives a report."""
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; sandbox"


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next: str | None = Field(description="Pass it as `cursor` for more. Null on the last page.")


class PageQuery(Options):
    limit: int = Field(100, ge=1, le=1000)
    cursor: str | None = Field(None, pattern=NAME)
    """The `next` of the page before."""


Paging = Annotated[PageQuery, Query()]


def page(
    session: Session,
    query: Select[Row],
    by: InstrumentedAttribute[Any],
    paging: PageQuery,
    show: Callable[[Row], Item],
) -> Page[Item]:
    """One page of the query's rows, newest first."""
    if paging.cursor:
        is_number = by.type.python_type is int
        if is_number and not (paging.cursor.isdigit() and len(paging.cursor) < 19):
            raise InvalidInput("`cursor` is not the `next` of a page of this list", "cursor")
        query = query.where(by < (int(paging.cursor) if is_number else paging.cursor))
    rows = session.scalars(query.order_by(by.desc()).limit(paging.limit + 1)).all()
    following = str(getattr(rows[-2], by.key)) if len(rows) > paging.limit else None
    return Page(items=list(map(show, rows[: paging.limit])), next=following)


def json_response(content: object) -> Response:
    """For answers that are too frequent or too large to pass through a response model."""
    body = orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
    return Response(body, media_type="application/json")


def report_response(page: str) -> HTMLResponse:
    return HTMLResponse(page, headers={"Content-Security-Policy": _REPORT_POLICY})


def download(
    name: str, batches: Iterable[pa.RecordBatch], schema: pa.Schema, format: writers.Format
) -> StreamingResponse:
    return StreamingResponse(
        writers.write(batches, schema, format),
        media_type=writers.MEDIA_TYPES[format],
        headers={"Content-Disposition": f'attachment; filename="{name}.{format}"'},
    )


def rows(**first: Any) -> dict[int | str, dict[str, Any]]:
    """A download's `responses`, with an example of a row."""
    content: dict[str, Any] = {kind: {} for kind in writers.MEDIA_TYPES.values()}
    content[writers.MEDIA_TYPES["jsonl"]] = {"example": orjson.dumps(first).decode()}
    return {200: {"description": f"Rows of {', '.join(first)}.", "content": content}}
