"""Files with a row for each node, as attributes and catalogues are."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa

from evenlink.arrays import Mask
from evenlink.errors import InvalidInput, TooLarge
from evenlink.readers.columns import default_columns, find_column, id_column
from evenlink.readers.names import clean_name, side_of, untyped
from evenlink.readers.options import AttributeOptions, CatalogOptions, EdgeOptions
from evenlink.readers.table import Table, first_rows

MAX_COLUMNS = 100
ID = ""  # The key of the ids among the columns, which no name can be.
FOOTER = re.compile(r"\s*((grand )?totals?:?|```)\s*", re.IGNORECASE)

Rule = TypeVar("Rule")
AnyOptions = AttributeOptions | CatalogOptions | EdgeOptions


class NodeRows:
    """The distinct `ids` of a table, and every cell of the `columns` that were picked, by name."""

    def __init__(self, table: Table, options: AnyOptions) -> None:
        if not table.names:
            raise InvalidInput("the file lists no nodes: add a row for each")
        if not isinstance(options, EdgeOptions) and options.names:
            _rename(table, options.names)
        key = id_column(table, options.id)
        self.table = table
        self.side = side_of(table.names[key])
        self._picked = _pick(table, key, options)
        if not isinstance(options, EdgeOptions):
            table.note_columns({"id": key}, self._picked.values())
        columns = table.read_all({ID: key} | self._picked, [ID] * options.skip_incomplete)
        if len(columns[ID].cells) > 1 and FOOTER.fullmatch(columns[ID].cells[-1].as_py()):
            table.reading.skip("footer")
            columns = {name: replace(c, cells=c.cells[:-1]) for name, c in columns.items()}
        self.key = columns.pop(ID)
        self.columns = columns
        encoded = self.key.ids().dictionary_encode()
        self.ids = encoded.dictionary
        self._node_of_row = encoded.indices.to_numpy()
        self._first_rows = first_rows(self._node_of_row)
        table.reading.skip("repeated_node", len(self.key.cells) - len(self.ids))

    def by_name(self, rules: Mapping[str, Rule] | None, option: str) -> dict[str, Rule]:
        """An option's rules, each under the name of the column that it is for."""
        name_of = {column: name for name, column in self._picked.items()}
        found = {}
        for wanted, rule in (rules or {}).items():
            column = self._picked.get(wanted) or find_column(self.table.names, wanted, option)
            if column not in name_of:
                raise InvalidInput(f"`{option}` has '{wanted}', which is not in `columns`", option)
            found[name_of[column]] = rule
        return found

    def per_node(self, name: str, values: pa.Array, is_blank: Mask | None = None) -> pa.Array:
        """Each node's value, from each row's. Refuses a node whose rows differ.

        A row that `is_blank` yields to the node's other rows.
        """
        if len(values) == len(self.ids):
            return values
        counted = np.arange(len(values)) if is_blank is None else np.flatnonzero(~is_blank)
        row_of_node = self._first_rows.copy()
        nodes, firsts = np.unique(self._node_of_row[counted], return_index=True)
        row_of_node[nodes] = counted[firsts]
        codes = values.dictionary_encode(null_encoding="encode").indices.to_numpy()
        deciding = row_of_node[self._node_of_row[counted]]
        if (differs := codes[counted] != codes[deciding]).any():
            rows = deciding[differs.argmax()], counted[differs.argmax()]
            places = (f"{self.key.unit} {self.key.lines[row]}" for row in rows)
            raise InvalidInput(
                f"{' and '.join(places)} give one node different values of '{name}': keep one, "
                f"leave it out of `columns`, or set `id` if '{self.key.title}' is not the id",
                field="columns",
            )
        return values.take(row_of_node)


def _rename(table: Table, names: list[str]) -> None:
    if len(names) > len(table.names):
        raise InvalidInput(
            f"`names` has {len(names)} names for the file's {len(table.names)} columns: give "
            "fewer, or set `separator` if the cells were not split",
            field="names",
        )
    table.names = [name.strip() for name in names] + table.names[len(names) :]


def _pick(table: Table, key: int, options: AnyOptions) -> dict[str, int]:
    """Each picked column, by its canonical name."""
    columns = [find_column(table.names, name, "columns") for name in options.columns or []]
    columns = columns or [i for i in default_columns(table.names) if i != key]
    if key in columns or not columns:
        raise InvalidInput(
            f"'{table.title(key)}' is taken as the id, so other columns must hold the values: set "
            "`id` to the column of ids, or `separator` if the cells were not split",
            field="id",
        )
    if len(columns) > MAX_COLUMNS:
        raise TooLarge(f"there are over {MAX_COLUMNS} columns: pick `columns`", "columns")
    picked: dict[str, int] = {}
    renamed_by = "columns" if isinstance(options, EdgeOptions) else "names"
    for column in columns:
        name = clean_name(untyped(table.title(column)), renamed_by)
        if picked.setdefault(name, column) != column:
            raise InvalidInput(f"two columns are called '{name}': pick one by number", "columns")
    return picked
