"""Matrix Market. SciPy's reader can crash the process, so the entries are read as text."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.arrays import Ints
from evenlink.errors import InvalidInput
from evenlink.readers.adjacency import EDGE_NAMES
from evenlink.readers.cells import as_mask, is_blank, matches, refuse
from evenlink.readers.delimited import parse_text
from evenlink.readers.grid import fit_width
from evenlink.readers.numbers import parse_signs
from evenlink.readers.options import EdgeOptions
from evenlink.readers.table import Batch, Table
from evenlink.readers.upload import Upload

HEAD = re.compile(
    r"\s*%%?matrixmarket\s+matrix\s+(coordinate|array)\s+(pattern|(?:unsigned-)?integer|real|double)"
    r"\s+(general|symmetric)\b.*(?:\s|%.*)*+"
    r"(\d{1,18})[ \t]+(\d{1,18})(?:[ \t]+(\d{1,18}))?[ \t]*\n",
    re.IGNORECASE,
)


def read_matrix_market(upload: Upload) -> Table:
    if not isinstance(upload.options, EdgeOptions):
        raise InvalidInput("a Matrix Market file holds nothing but edges: send a table")
    head = HEAD.match(next(upload.blocks(1 << 20), "").lower())
    if not head or (head[1] == "array") != (head[6] is None):
        raise InvalidInput(
            "the file must begin like '%%MatrixMarket matrix coordinate real general', with "
            "pattern, integer or real entries, and then give its sizes: correct it, or set "
            "`format=csv` for a list of edges",
            field="format",
        )
    dense = head[1] == "array"
    symmetric = head[3] == "symmetric"
    if symmetric:
        upload.reading.directed = False
    rows, columns = int(head[4]), int(head[5])
    if rows != columns and (symmetric or not upload.bipartite):
        raise InvalidInput(
            f"the matrix is {rows} by {columns}, so its rows and columns are different nodes: "
            "upload it as a bipartite graph, with a general matrix"
        )
    entries = int(head[6] or (rows * (rows + 1) // 2 if symmetric else rows * columns))
    miscounted = InvalidInput(
        f"the matrix does not have the {entries:,} entries that it declares: correct the count, "
        "or send the file again if it was cut short"
    )
    if entries > upload.path.stat().st_size:
        raise miscounted
    names = EDGE_NAMES if dense or head[2] != "pattern" else EDGE_NAMES[:2]

    def batches() -> Iterator[Batch]:
        count = 0
        for batch in parse_text(upload, " ", skip=head[0].count("\n")):
            batch = fit_width(batch, 1 if dense else len(names), False, "line")
            batch = batch.keep(~is_blank(batch.columns[0]))
            places = np.arange(len(batch.lines)) + count
            count += len(places)
            if count > entries:
                break
            if dense:
                batch = _located(batch, places, rows, symmetric)
            _check_entries(batch, rows, columns)
            yield batch
            if symmetric and upload.bipartite:
                source, target, *weight = batch.columns
                mirrored = Batch([target, source, *weight], batch.lines)
                yield mirrored.keep(as_mask(pc.not_equal(source, target)))
        if count != entries:
            raise miscounted

    return Table(names, batches(), upload.reading)


def _located(batch: Batch, places: Ints, rows: int, symmetric: bool) -> Batch:
    """The entries that are not 0, of a dense matrix that is listed column by column."""
    if symmetric:
        # Only the lower triangle is listed.
        starts = np.cumsum(np.arange(rows + 1, 1, -1)) - (rows + 1)
        column = np.searchsorted(starts, places, "right") - 1
        row = places - starts[column] + column
    else:
        column, row = np.divmod(places, max(rows, 1))
    ends = [pa.array(end + 1).cast(pa.string()) for end in (row, column)]
    return Batch(ends + batch.columns, batch.lines).keep(parse_signs(batch.columns[0]) != 0)


def _check_entries(batch: Batch, rows: int, columns: int) -> None:
    fault = f"is no entry of a {rows} by {columns} matrix that is numbered from 1: correct it"
    faulty = np.isnan(parse_signs(batch.columns[-1]))
    for end, size in zip(batch.columns[:2], (rows, columns), strict=True):
        numbers = pc.if_else(matches(end, r"^[1-9]\d{0,17}$"), end, str(size + 1)).cast(pa.int64())
        faulty |= numbers.to_numpy() > size
    refuse(faulty, lambda row: f"line {batch.lines[row]}", fault)
