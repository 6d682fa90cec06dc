"""Read attributes that give each node a chance of each group, in a column for each."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa

from evenlink.arrays import Floats
from evenlink.errors import InvalidInput
from evenlink.readers.labelling import Labelling
from evenlink.readers.names import clean_name
from evenlink.readers.nodes import NodeRows
from evenlink.readers.numbers import parse_numbers
from evenlink.readers.table import Column

_OPTION = "probabilities"
_ROUNDING = 0.0051
"""How far a chance that was rounded to two decimals can be off."""


def chances_of(
    nodes: NodeRows, asked: Mapping[str, list[str]], rules: Labelling
) -> tuple[dict[str, pa.StructArray], dict[str, Column]]:
    """Each attribute's chances, and the columns that hold none. A column's name is its label."""
    found = {}
    others = dict(nodes.columns)
    for attribute, wanted in asked.items():
        labels = sorted(nodes.by_name(dict.fromkeys(wanted), _OPTION))
        if len(labels) < len(wanted) or not others.keys() >= set(labels):
            raise InvalidInput(f"`{_OPTION}` names a column twice: name each once", _OPTION)
        rows = _rows([others.pop(label) for label in labels], rules, nodes.table.reading.separator)
        columns = map(nodes.per_node, labels, map(pa.array, rows.T))
        found[clean_name(attribute, _OPTION)] = pa.StructArray.from_arrays([*columns], labels)
    if len(found) < len(asked) or found.keys() & others.keys():
        raise InvalidInput(
            f"two attributes would have one name: choose another in `{_OPTION}`, or leave the "
            "column of that name out of `columns`",
            _OPTION,
        )
    return found, others


def _rows(columns: list[Column], rules: Labelling, separator: str | None) -> Floats:
    """Shape (rows, columns). A row adds up to 1, or to 0 if all its cells are missing."""
    rows = np.column_stack([_numbers(each, rules, separator) for each in columns])
    is_missing = np.isnan(rows).all(axis=1)
    rows = np.nan_to_num(rows)
    totals = rows.sum(axis=1)
    columns[0].refuse(
        ~is_missing & (np.abs(totals - 1) > _ROUNDING * len(columns)),
        f"starts chances that do not add up to 1: name every group's column in `{_OPTION}`, or "
        "leave all of the row's chances empty",
        _OPTION,
    )
    return np.asarray(rows / np.where(is_missing, 1, totals)[:, None])


def _numbers(column: Column, rules: Labelling, separator: str | None) -> Floats:
    """NaN where a cell is missing."""
    values, codes = column.distinct()
    numbers = parse_numbers(values.cells, rules.decimal, values.place, separator)
    is_faulty = (numbers < 0) | (numbers > 1 + _ROUNDING)
    for i in np.flatnonzero(np.isnan(numbers)).tolist():
        is_faulty[i] = rules.plain_label(values.cells[i].as_py(), values.place, i) is not None
    values.refuse(is_faulty, "is no chance: give a number from 0 to 1, and no percentage", _OPTION)
    return np.asarray(numbers[codes])
