"""From rows of cells, as text and workbooks hold them, to a table."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from evenlink.arrays import Ints
from evenlink.errors import InvalidInput
from evenlink.readers.cells import as_mask, refuse, rows_equal
from evenlink.readers.header import Expected, Row, split_header, usual_width
from evenlink.readers.options import EdgeOptions
from evenlink.readers.table import Batch, Table, peek
from evenlink.readers.upload import Upload


def grid_table(batches: Iterator[Batch], upload: Upload, unit: str, start: str = "") -> Table:
    """The table below any comments and titles. `start` is how a file of text begins."""
    options, reading = upload.options, upload.reading
    expected = Expected(options)
    head, batches = peek(batch.keep(batch.lines > (options.skip_lines or 0)) for batch in batches)
    rows = [row for batch in head for row in _rows(batch) if row.filled]
    if not rows:
        raise InvalidInput("the file is empty, or begins with a great many empty rows: fill it")
    # R's write.table quotes a number before each row, and gives it no cell in the header.
    one_longer = all(len(row.cells) == len(rows[0].cells) + 1 for row in rows[1:])
    if one_longer and re.match(r'".*"\n"1"', start) and rows[-1].cells[-1]:
        rows[0].cells.insert(0, "")
    header, data = split_header(rows, expected, reading, unit)
    above = {row.line for row in rows[: len(rows) - len(data)]}
    names = header.cells if header else [""] * usual_width(data)
    if isinstance(options, EdgeOptions) and not (header or options.format or options.matrix):
        _refuse_adjacency_list(data)
    # A row that equals a header such as "a,b" may well be an edge.
    may_repeat = expected.names_ids(names) or (header and any(map(expected.knows, names)))
    # Spaces cannot show an empty cell, so the attributes after one would shift unseen.
    may_be_short = reading.separator != " " or isinstance(options, EdgeOptions)

    def body() -> Iterator[Batch]:
        for batch in batches:
            if above and len(batch.lines) and batch.lines[0] <= max(above):
                batch = batch.keep(~np.isin(batch.lines, list(above)))
            batch = fit_width(batch, len(names), may_be_short, unit)
            if may_repeat:
                repeated = rows_equal(batch.columns, names)
                reading.skip("repeated_header", int(np.count_nonzero(repeated)))
                batch = batch.keep(~repeated)
            yield batch

    # KONECT gives the kind of graph in its first comment.
    if declared := re.match(r"% *(a?sym)\b", start):
        reading.directed = declared[1] == "asym"
    return Table(names, body(), reading, unit, is_two_sided=bool(re.match(r"% *bip\b", start)))


def fit_width(batch: Batch, width: int, may_be_short: bool, unit: str) -> Batch:
    """The batch with this many columns. Refuses a row with more cells, or that was cut."""
    if len(batch.columns) == width and not batch.columns[-1].null_count:
        return batch
    widths = row_widths(batch.columns)
    columns = [cells.fill_null("") for cells in batch.columns]
    columns += [pa.repeat("", len(widths))] * (width - len(columns))

    def place(row: int) -> str:
        return f"{unit} {batch.lines[row]} has {widths[row]} cells for {width} columns:"

    if extra := columns[width:]:
        remedy = "quote any cell that holds the separator, name each column, or set `separator`"
        refuse(~rows_equal(extra, [""] * len(extra)), place, remedy)
    short = (widths < width) & ~rows_equal(columns, [""] * len(columns))
    if may_be_short:
        short[: len(short) - batch.is_cut] = False
    refuse(short, place, "fill in its cells, or send the file again if it was cut short")
    return Batch(columns[:width], batch.lines)


def row_widths(columns: list[pa.Array]) -> Ints:
    """How many cells each row has. Null stands for those that a short row lacks."""
    return np.asarray(np.sum([as_mask(cells.is_valid()) for cells in columns], axis=0))


def _rows(batch: Batch) -> Iterator[Row]:
    columns = (cells.to_pylist() for cells in batch.columns)
    for line, *cells in zip(batch.lines.tolist(), *columns, strict=True):
        yield Row(line, [cell.strip() for cell in cells if cell is not None])


def _refuse_adjacency_list(rows: list[Row]) -> None:
    """Edges would lose all but the first neighbour in each row."""
    sizes = {row.filled for row in rows}
    is_ragged = len(sizes) > 2 or (len(sizes) > 1 and max(sizes) > 3)
    has_gaps = any("" in row.cells[: row.filled] for row in rows)
    if is_ragged and not has_gaps and len({row.cells[0] for row in rows}) == len(rows):
        raise InvalidInput(
            "the rows differ in length: set `format` to adjlist if each is a node and its "
            "neighbours, or to csv if each is one edge",
            field="format",
        )
