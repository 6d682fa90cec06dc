"""Gather records, whose fields may differ from one to the next, into a table."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np
import pyarrow as pa

from evenlink.arrays import Ints
from evenlink.errors import InvalidInput, TooLarge
from evenlink.readers.convert import value_text
from evenlink.readers.table import Batch, Table
from evenlink.readers.upload import Upload

MAX_FIELDS = 500


class Records:
    def __init__(self, upload: Upload, unit: str = "line") -> None:
        self.upload = upload
        self.unit = unit
        self.names: dict[str, None] = {}
        self.parts: list[tuple[dict[str, pa.Array], Ints]] = []
        self.size = 0

    def extend(self, records: Sequence[Mapping[str, object]], lines: Sequence[int]) -> None:
        for name in self.upload.options.nested_fields():
            records = [_with_nested(record, name) for record in records]
        self.names |= dict.fromkeys(chain.from_iterable(records))
        if len(self.names) > MAX_FIELDS:
            raise TooLarge(f"the records have over {MAX_FIELDS} different fields: export fewer")
        columns = {}
        has_lists = self.upload.options.takes_lists
        try:
            for name in self.names:
                values = [record.get(name) for record in records]
                cells = [v if type(v) is str else value_text(v, has_lists) for v in values]
                # Empty cells take room too, and a default may be repeated in every record.
                self.size += len(cells) + sum(map(len, filter(None, cells)))
                self.upload.check_size(self.size)
                columns[name.encode().decode()] = pa.array(cells, pa.string())
        except UnicodeEncodeError as error:
            raise InvalidInput("the file has half of an escaped character: correct it") from error
        self.parts.append((columns, np.array(lines, np.int64)))

    def batches(self) -> Iterator[Batch]:
        for columns, lines in self.parts if self.names else ():
            empty = pa.repeat("", len(lines))
            yield Batch([columns.get(name, empty) for name in self.names], lines)

    def table(self) -> Table:
        return Table(list(self.names), self.batches(), self.upload.reading, self.unit)


def _with_nested(record: Mapping[str, object], name: str) -> Mapping[str, object]:
    """The record with a field for a dotted name, if that reaches a value inside it."""
    value: object = record
    for key in name.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return record if value is None else {**record, name: value}
