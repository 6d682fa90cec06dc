"""Show how a file begins, so that someone can say what its columns hold."""

from itertools import islice

from pydantic import BaseModel

from evenlink.errors import InvalidInput
from evenlink.readers.formats import MAX_BYTES, Source, open_table
from evenlink.readers.options import Options
from evenlink.readers.table import MAX_NOTED_COLUMNS

# Both are what a page can show.
_ROWS = 5
_LONGEST_CELL = 200


class FirstRows(BaseModel):
    names: list[str]
    """Of the columns. One without a name has an empty one."""
    rows: list[list[str]]
    """Up to five, with long cells cut short."""


def read_first_rows(
    source: Source, options: Options, *, filename: str | None = None, max_bytes: int = MAX_BYTES
) -> FirstRows:
    """The first rows as text, whether or not their columns can be told apart.

    Args:
        source: A file's path or a frame.
        options: Those of the reader that it is meant for. A first line that may or may not be a
            header is given as a row.
        filename: The file's own name, where its path has another.
        max_bytes: The most that a file may hold, counted unpacked.

    >>> from evenlink.readers import EdgeOptions, read_first_rows
    >>> read_first_rows([("ana", "bo"), ("bo", "cy")], EdgeOptions()).rows
    [['ana', 'bo'], ['bo', 'cy']]
    """
    try:
        with open_table(source, options, filename, max_bytes) as table:
            rows = islice(zip(*table.sample[:MAX_NOTED_COLUMNS], strict=True), _ROWS)
            return FirstRows(
                names=[name[:_LONGEST_CELL] for name in table.names[:MAX_NOTED_COLUMNS]],
                rows=[[cell[:_LONGEST_CELL] for cell in row] for row in rows],
            )
    except InvalidInput as error:
        if error.field != "header" or options.header is not None:
            raise
    as_data = options.model_copy(update={"header": False})
    return read_first_rows(source, as_data, filename=filename, max_bytes=max_bytes)
