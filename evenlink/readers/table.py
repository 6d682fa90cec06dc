"""The table that every file and frame ends in."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evenlink.arrays import Ints, Mask
from evenlink.errors import InvalidInput, TooLarge
from evenlink.readers.cells import as_mask, clean_ids, is_blank, refuse, rows_equal
from evenlink.readers.convert import column_text
from evenlink.readers.names import MAX_NAME_LENGTH, TYPES, stem
from evenlink.readers.reading import Reading

# A layout is told from the first rows, and from fewer if they are wide. Neither was tuned.
SAMPLE_ROWS = 1000
SAMPLE_CELLS = 200_000
MAX_NOTED_COLUMNS = 500  # A reading is stored with its graph, so it must stay small.


class Batch(NamedTuple):
    """Some rows as columns of text, with null for a value that cannot be a cell.

    A frame's numbers, timestamps and categories keep their types, and among them null is missing.
    """

    columns: list[pa.Array]
    lines: Ints  # Each row's place in the file.
    is_cut: bool = False  # Whether the last row lacks its line end.

    def keep(self, kept: Mask) -> "Batch":
        if kept.all():
            return self
        columns = [column.filter(kept) for column in self.columns]
        return Batch(columns, self.lines[kept], self.is_cut and bool(kept[-1]))

    def select(self, columns: Iterable[int]) -> "Batch":
        return Batch([self.columns[i] for i in columns], self.lines)


@dataclass(frozen=True)
class Column:
    """Some cells of one column, which can say where in the file each is."""

    cells: pa.Array
    lines: Ints
    unit: str
    title: str

    @cached_property
    def text(self) -> pa.Array:
        return self.cells if self.cells.type == pa.string() else column_text(self.cells)

    def place(self, row: int) -> str:
        return f"{self.unit} {self.lines[row]}, column '{self.title}',"

    def refuse(self, faulty: Mask, fault: str, field: str | None = None) -> None:
        refuse(faulty, self.place, fault, field)

    def ids(self, may_be_empty: bool = False) -> pa.Array:
        return clean_ids(self.text, self.place, may_be_empty)

    def distinct(self) -> tuple["Column", Ints]:
        """Each value once, with the line where it first is, and each row's index among those."""
        encoded = self.text.dictionary_encode()
        codes = encoded.indices.to_numpy()
        return replace(self, cells=encoded.dictionary, lines=self.lines[first_rows(codes)]), codes


@dataclass
class Table:
    """A file's rows, less the blank ones. They can be read once."""

    names: list[str]  # Empty where a column has no name.
    batches: Iterable[Batch]
    reading: Reading
    unit: str = "line"  # What `Batch.lines` counts.
    nodes: "Table | None" = None  # What a graph file lists beside its edges.
    is_two_sided: bool = False  # Whether the file says that it joins two kinds of node.
    may_be_empty: bool = False

    def __post_init__(self) -> None:
        self.batches = map(self._without_blank_rows, self.batches)

    @cached_property
    def sample(self) -> list[list[str]]:
        """Each column's first cells, trimmed. It must be asked for before the rows are read."""
        head, self.batches = peek(iter(self.batches))
        return [
            [
                (cell or "").strip()
                for batch in head
                for cell in self.column(batch, i).text.to_pylist()
            ]
            for i in range(len(self.names))
        ]

    def title(self, column: int) -> str:
        return self.names[column] or f"column_{column + 1}"

    def note_columns(self, roles: dict[str, int], others: Container[int] = ()) -> None:
        """Tell the reading which column has each role, and which are not read at all."""
        self.reading.columns |= {role: self.title(column) for role, column in roles.items()}
        unused = [i for i in range(len(self.names)) if i not in roles.values() and i not in others]
        titles = [self.title(i)[:MAX_NAME_LENGTH] for i in unused[:MAX_NOTED_COLUMNS]]
        self.reading.unused += titles
        if "source" in roles:
            self.reading.unused_types = next((name for name in titles if stem(name) in TYPES), None)

    def column(self, batch: Batch, index: int) -> Column:
        return Column(batch.columns[index], batch.lines, self.unit, self.title(index))

    def read(
        self, columns: dict[str, int], needed: Container[str] = ()
    ) -> Iterator[dict[str, Column]]:
        """Stream these columns. A row is skipped and counted if one that is `needed` is blank."""
        is_empty = True
        for batch in self.batches:
            if blanks := [is_blank(batch.columns[i]) for k, i in columns.items() if k in needed]:
                incomplete = np.any(blanks, axis=0)
                self.reading.skip("incomplete", int(incomplete.sum()))
                batch = batch.keep(~incomplete)
            found = {key: self.column(batch, index) for key, index in columns.items()}
            for column in found.values():
                if column.cells.null_count:
                    fault = (
                        "has a list, a record or bytes: give one value, pick other columns, or "
                        f"pick a field inside it, as in '{column.title}.id'"
                    )
                    column.refuse(as_mask(column.text.is_null()), fault)
            if len(batch.lines):
                is_empty = False
                yield found
        if is_empty and not self.may_be_empty:
            raise InvalidInput(
                "the file has no rows under its header, so no edges or nodes: add some"
            )

    def read_all(self, columns: dict[str, int], needed: Container[str]) -> dict[str, Column]:
        """These columns whole, as text."""
        parts = list(self.read(columns, needed))
        lines = np.concatenate([np.zeros(0, int), *(part[min(part)].lines for part in parts)])

        def whole(key: str) -> Column:
            cells = pa.chunked_array([part[key].text for part in parts], pa.string())
            return Column(cells.combine_chunks(), lines, self.unit, self.title(columns[key]))

        return {key: whole(key) for key in columns}

    def _without_blank_rows(self, batch: Batch) -> Batch:
        blank = rows_equal(batch.columns, [""] * len(batch.columns))
        self.reading.skip("blank", int(np.count_nonzero(blank)))
        return batch.keep(~blank)


def require_within(size: int, max_bytes: int) -> None:
    """Refuse a file that has come to this many bytes, if they are too many."""
    if size > max_bytes:
        raise TooLarge(
            f"the file holds over {max_bytes:,} bytes, counted unpacked: "
            "send fewer rows or columns, or have the limit raised"
        )


def joined(batches: Iterable[Batch]) -> list[Batch]:
    """All the rows as one batch, or as none if there are no batches."""
    if not (parts := list(batches)):
        return []
    columns = [pa.concat_arrays(cells) for cells in zip(*(p.columns for p in parts), strict=True)]
    return [Batch(columns, np.concatenate([part.lines for part in parts]))]


def peek(batches: Iterator[Batch]) -> tuple[list[Batch], Iterator[Batch]]:
    """The first rows, from which a layout is told, and all the batches again."""
    taken, head = [], []
    rows = 0
    for batch in batches:
        taken.append(batch)
        wanted = slice(SAMPLE_ROWS - rows)
        head.append(Batch([cells[wanted] for cells in batch.columns], batch.lines[wanted]))
        rows += len(batch.lines)
        if rows >= SAMPLE_ROWS or rows * len(batch.columns) > SAMPLE_CELLS:
            break
    return head, chain(taken, batches)


def first_rows(codes: Ints) -> Ints:
    """Values are numbered as they appear, so a first row is one that raises the highest code."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
