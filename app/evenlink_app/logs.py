"""One JSON object a line, on standard error. No line holds a node id, a group or a key."""

import logging
import sys
import traceback
from datetime import UTC, datetime

import orjson

from evenlink_app.errors import Corrupt, DiskFull, Unavailable

_logger = logging.getLogger("evenlink")


def log(event: str, error: BaseException | None = None, **fields: object) -> None:
    """Writes a line. An `error` makes it one of that level, with the error's type and place."""
    level = logging.ERROR if error else logging.INFO
    if _logger.isEnabledFor(level):
        # `Logger.log` would search the stack for its caller on every request, which no line shows.
        exc_info = (type(error), error, error.__traceback__) if error else None
        record = logging.LogRecord(_logger.name, level, "", 0, event, None, exc_info)
        record.fields = fields
        _logger.handle(record)


def configure() -> None:
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    _logger.setLevel(logging.INFO)
    # No line uses these, and every request would pay for finding them.
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False


def quieten() -> None:
    """Log errors alone."""
    _logger.setLevel(logging.WARNING)


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC),
            "level": record.levelname.lower(),
            "event": record.getMessage(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = type(error).__name__
            if isinstance(error, Unavailable | DiskFull | Corrupt):
                # These are about servers and paths, and the first line has no statement in it.
                line["cause"] = str(error.__cause__ or error).partition("\n")[0]
            else:
                # Any other message may quote the data, so only its place is kept.
                frames = traceback.extract_tb(error.__traceback__)
                line["stack"] = [f"{f.filename}:{f.lineno} {f.name}" for f in frames]
        return orjson.dumps(line).decode()
