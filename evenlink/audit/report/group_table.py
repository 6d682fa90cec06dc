"""An audit's groups as one flat table, for a spreadsheet."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from evenlink.audit.results import AuditData, Fairness, GroupRow, Measure

_TYPES = {name: field.annotation for name, field in GroupRow.model_fields.items()}
_MEASURES = [name for name in _TYPES if _TYPES[name] == Measure | None]
_NUMBERS = [name for name in _TYPES if _TYPES[name] == float | None]
_SCHEMA = pa.schema(
    [
        *((name, pa.string()) for name in ("attribute", "side", "group")),
        ("covered", pa.bool_()),
        *((name, pa.int64()) for name in ("nodes", "unknown_nodes", "lists", "places")),
        *((name, pa.float64()) for name in _NUMBERS),
        *((name + end, pa.float64()) for name in _MEASURES for end in ("", "_low", "_high")),
    ]
)


def group_table(audit: AuditData) -> pa.Table:
    """A row for each group of the judged system. `group` is null for the nodes without a value.

    Impressions that name surfaces give rows for each, and a last column `surface`.
    """
    surfaces = {name: each.attributes for name, each in audit.surfaces.items()}
    rows = [
        {"surface": surface, "attribute": name} | row
        for surface, attributes in (surfaces or {"": audit.judged.attributes}).items()
        for name, each in attributes.items()
        for row in _rows(each)
    ]
    schema = _SCHEMA.append(pa.field("surface", pa.string())) if surfaces else _SCHEMA
    return pa.Table.from_pylist(rows, schema)


def _rows(fairness: Fairness) -> Iterator[dict[str, Any]]:
    unknown = {row.side: row.nodes for row in fairness.groups if row.label is None}
    for row in fairness.groups:
        cells: dict[str, Any] = dict(row) | {
            "group": row.label,
            "covered": not row.small,
            "unknown_nodes": unknown.get(row.side, 0),
        }
        for name in _MEASURES:
            if found := cells[name]:
                cells |= {name: found.value, f"{name}_low": found.low, f"{name}_high": found.high}
        yield cells
