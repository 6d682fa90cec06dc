"""Keep the changes that were acknowledged while an upload arrived, whatever columns it has.

They are what is left of a part's log once the upload has dropped the earlier ones.
"""

import json
from collections import defaultdict
from typing import Any

from sqlalchemy.orm import Session

from evenlink.errors import Conflict, InvalidInput
from evenlink.graph.catalog import Catalog
from evenlink.graph.live import Change, ChangeKind
from evenlink.graph.properties import canonical_value, type_of_column, type_of_values
from evenlink_app.graphs.revisions import Revision
from evenlink_app.records.contents import read_log
from evenlink_app.tables.changes import ChangeRecord
from evenlink_app.tables.graphs import GraphRecord


def keep_late_changes(
    session: Session, graph: GraphRecord, revision: Revision, began_at: int
) -> None:
    """A property that the file lacks stays, with its late values alone.

    Raises `Conflict` for a late change that could not have been made after the upload.
    """
    for side, node_table in revision.node_tables.items():
        for change in _with_values(session, graph, "label", side):
            if change.other not in node_table.attributes:
                raise _refusal(change.other, "the file lacks that attribute")
    for side, catalog in revision.catalogs.items():
        declared = {change.other for change in _with_values(session, graph, "property_type", side)}
        late: defaultdict[str, list[Any]] = defaultdict(list)
        for change in _with_values(session, graph, "property", side):
            late[change.other].append(json.loads(change.value or "null"))
        for name, values in late.items():
            if name in catalog.properties.column_names:
                _require_fitting(catalog, name, values)
            elif name not in declared:
                # Its place in the log is before all of its values.
                change = Change("property_type", side, "", name, type_of_values(values))
                session.add(ChangeRecord(graph_id=graph.id, sequence=began_at, **change._asdict()))


def _with_values(session: Session, graph: GraphRecord, kind: ChangeKind, side: int) -> list[Change]:
    of_part = ChangeRecord.kind == kind, ChangeRecord.side == side
    return read_log(session, graph, *of_part, ChangeRecord.value.is_not(None))


def _require_fitting(catalog: Catalog, name: str, values: list[Any]) -> None:
    kind = type_of_column(name, catalog.properties[name].type)
    try:
        for value in values:
            canonical_value(name, kind, value)
    except InvalidInput:
        raise _refusal(name, f"the file's column has the type {kind}") from None


def _refusal(name: str, cause: str) -> Conflict:
    return Conflict(
        f"a change to {name!r} was made while the file arrived, and would be lost, since {cause}. "
        "Nothing was stored: stop such changes, and send the file again",
        "columns",
    )
