"""Adjacency matrices and adjacency lists, as tables of edges."""

import re
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evenlink.errors import InvalidInput
from evenlink.readers.cells import clean_ids, is_blank, matches, trim
from evenlink.readers.header import Expected
from evenlink.readers.names import is_unnamed
from evenlink.readers.numbers import is_number, parse_signs
from evenlink.readers.options import EdgeOptions
from evenlink.readers.table import Batch, Table
from evenlink.readers.upload import Upload

EDGE_NAMES = ["source", "target", "weight"]
NO_EDGE = r"(?i)^\s*(|[-–—]|nan?|-?0+([.,]0*)?(e[+-]\d+)?)\s*$"


def read_adjacency_list(upload: Upload) -> Table:
    """Each line is a node and its neighbours, as networkx and LightGCN write them."""
    separator = upload.options.separator
    pattern = f"(?:{re.escape(separator)})+" if separator else _gap_pattern(upload)
    skipped = upload.options.skip_lines or int(bool(upload.options.header))

    def batches() -> Iterator[Batch]:
        for texts, span in upload.lines():
            lines, numbers = trim(pa.array(texts)), np.array(span)
            comments = matches(lines, r"^(#\s|#$|#/|#-|%)") | (numbers <= skipped)
            upload.reading.skip("comment", int(comments.sum()))
            cells = pc.split_pattern_regex(lines.filter(~comments), pattern)
            neighbours = pc.list_slice(cells, 1)
            rows = pc.list_parent_indices(neighbours).to_numpy()
            # A colon may follow the node: "ana: bo cy".
            sources = pc.utf8_rtrim(pc.list_element(cells, 0), ":").take(rows)
            targets = neighbours.flatten()
            yield Batch([sources, targets], numbers[~comments][rows]).keep(~is_blank(targets))

    return Table(EDGE_NAMES[:2], batches(), upload.reading)


def _gap_pattern(upload: Upload) -> str:
    """Where a line has several commas or such marks, a space is part of a name."""
    lines = next(upload.blocks(1 << 16), "").split("\n")
    rows = [line for line in lines if not line.startswith(("#", "%"))]
    has_marks = any(re.search(r"[\t,;|].*[\t,;|]", row) for row in rows)
    has_words = any(re.search(r"[^\W\d]", row) for row in rows)
    return r"(?:\s*[\t,;|]|: )[\s,;|]*" if has_marks and has_words else r"[\s,;|]+"


def is_matrix(table: Table, options: EdgeOptions) -> bool:
    """Refuses a table that resembles a matrix without being plainly one."""
    expected = Expected(options)
    if table.reading.header is None:
        if options.matrix:
            raise InvalidInput("`matrix` needs text or a workbook: leave it out", "matrix")
        return False
    if options.matrix or table.reading.matrix:
        return True
    if expected.matrix is None and _resembles_matrix(table, expected):
        raise InvalidInput(
            "the table could be an adjacency matrix or a pivot table: set `matrix` to true if "
            "each cell is a pair's weight, or to false if each row is an edge",
            field="matrix",
            choices=[True, False],
        )
    return False


def matrix_edges(table: Table, square: bool) -> Table:
    """An edge for each cell that is neither empty nor 0. Without labels, ids count from 1."""
    labelled = bool(table.reading.header)
    corner = next((i for i, cells in enumerate(table.sample) if any(cells)), 0) if labelled else -1
    columns = [i for i, name in enumerate(table.names) if i > corner and (name or not labelled)]
    if not columns:
        raise InvalidInput("a matrix needs an id above each column: add them", "matrix")
    labels = pa.array([table.names[i] or str(i + 1) for i in columns], pa.string())
    labels = clean_ids(labels, lambda i: f"column {columns[i] + 1} of the header")

    def batches() -> Iterator[Batch]:
        row_labels: list[str] = []
        for batch in table.batches:
            count = len(batch.lines)
            numbers = pa.array(np.arange(count) + len(row_labels) + 1).cast(pa.string())
            sources = table.column(batch, corner).ids() if labelled else numbers
            row_labels += sources.to_pylist()
            weights = pa.concat_arrays(batch.select(columns).columns)
            found = np.flatnonzero(~matches(weights, NO_EDGE))
            found = found[np.argsort(found % max(count, 1), kind="stable")]
            column, row = np.divmod(found, max(count, 1))
            weights = weights.take(found)
            if (is_word := np.isnan(parse_signs(weights))).any():
                at = is_word.argmax()
                raise InvalidInput(
                    f"{table.unit} {batch.lines[row[at]]}, column {columns[column[at]] + 1} of the "
                    "matrix is not a number: write 1 for an edge and 0 for none"
                )
            yield Batch([sources.take(row), labels.take(column), weights], batch.lines[row])
        if len(set(row_labels)) < len(row_labels):
            raise InvalidInput(
                "two rows of the matrix have one label: give each an id of its own, or delete "
                "the header to number the rows and columns"
            )
        if square and sorted(row_labels) != sorted(labels.to_pylist()):
            raise InvalidInput(
                "the matrix does not have one row for each column: send the file again if it was "
                "cut short, or upload it with `kind=bipartite` and `matrix=true`",
                field="matrix",
            )

    table.reading.matrix = True
    return Table(EDGE_NAMES, batches(), table.reading, table.unit)


def _resembles_matrix(table: Table, expected: Expected) -> bool:
    used = [i for i, cells in enumerate(table.sample) if any(cells)]
    if len(used) < 3 or len(table.sample[0]) < 2 or expected.names_ids(table.names):
        return False
    labels, *columns = (table.sample[i] for i in used)
    if not all(is_number(cell) or re.match(NO_EDGE, cell) for cells in columns for cell in cells):
        return False
    if table.reading.header:
        # A pivot table has one row for each id, under names that say nothing.
        if len(set(labels)) < len(labels) or any(expected.knows(table.names[i]) for i in used[1:]):
            return False
        if not is_unnamed(table.names[used[0]]):
            return len(columns) > 2 or len(set(labels) & set(table.names)) > 1
        return len(columns) > 3 or not all(map(is_number, labels))
    # Edges would have ids where a matrix has zeros.
    zeros = [[not cell.strip("0.,") for cell in table.sample[i]] for i in used]
    is_square = len(labels) == len(used)
    has_empty_diagonal = is_square and all(zeros[i][i] for i in range(len(used)))
    is_sparse = all(sum(column) >= len(column) / 3 for column in zeros[1:3])
    return (
        has_empty_diagonal
        or (is_sparse and len(used) > 3)
        or set().union(labels, *columns) == {"0", "1"}
    )
