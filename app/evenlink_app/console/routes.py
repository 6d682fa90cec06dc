"""Open routes for the console's files. They hold no data: that comes from the API, with a key."""

from pathlib import Path

from fastapi import APIRouter, Response
from starlette.exceptions import HTTPException

from evenlink_app.console.definitions import definitions_script

open_routes = APIRouter(include_in_schema=False)

_FOLDER = Path(__file__).with_name("static")
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
# A request only ever picks from this table, so no path can lead out of the folder.
_FILES = {
    path.relative_to(_FOLDER).as_posix(): path
    for path in _FOLDER.rglob("*")
    if path.suffix in _MEDIA_TYPES
}
_NOTHING = "default-src 'none'; base-uri 'none'; form-action 'none'"
_POLICY = (
    f"{_NOTHING}; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "frame-src 'self'; frame-ancestors 'none'; "
    # The browser then refuses to parse any string as markup.
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
# A report has inline styles. It gets an empty page of its own, where those work and scripts don't.
_REPORT_FRAME = "report-frame.html"
_REPORT_FRAME_POLICY = (
    f"{_NOTHING}; style-src 'unsafe-inline'; img-src data:; frame-ancestors 'self'; "
    "sandbox allow-same-origin allow-modals"
)


@open_routes.get("/")
def console_page() -> Response:
    return console_file("index.html")


@open_routes.get("/console/definitions.js")
def measure_definitions() -> Response:
    return _response(definitions_script().encode(), ".js", _POLICY)


@open_routes.get("/console/{file:path}")
def console_file(file: str) -> Response:
    if not (path := _FILES.get(file)):
        raise HTTPException(404)
    policy = _REPORT_FRAME_POLICY if file == _REPORT_FRAME else _POLICY
    return _response(path.read_bytes(), path.suffix, policy)


def _response(content: bytes, suffix: str, policy: str) -> Response:
    headers = {
        "Content-Security-Policy": policy,
        "Cross-Origin-Opener-Policy": "same-origin",
        "Referrer-Policy": "no-referrer",
    }
    return Response(content, headers=headers, media_type=_MEDIA_TYPES[suffix])
