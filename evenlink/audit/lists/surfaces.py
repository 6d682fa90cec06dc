"""Divide a log by the surfaces on which its lists were shown."""

from collections.abc import Iterator
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from evenlink.audit.lists.impressions import NoImpressions
from evenlink.errors import InvalidInput

UNNAMED = "(unnamed)"
"""Stands for the surface of the lists that name none."""
_MOST_SURFACES = 250
"""Each costs a pass over the log and the graph. A service holds up to 103 at one time."""


class SurfaceLog(NamedTuple):
    """The lists that get one verdict."""

    title: str
    surface: str | None
    table: pa.Table

    @property
    def is_reranked(self) -> bool:
        """Whether another system chose the items and scores of all of its lists."""
        has_column = "reranked" in self.table.column_names
        return has_column and bool(pc.all(self.table["reranked"].fill_null(False)).as_py())


def logs_by_surface(table: pa.Table, only: str | None) -> Iterator[SurfaceLog]:
    """By the columns `surface` and `reranked`, if it has them. With `only`, just that surface's.

    A caller chooses the items and scores of a reranking. So on a surface that also has other
    lists, reranked ones are set apart, where they cannot dilute the verdict on those.
    """
    columns = [name for name in ("surface", "reranked") if name in table.column_names]
    if "surface" not in columns or not len(table):
        if only is not None:
            raise _none_on(only)
        yield SurfaceLog(UNNAMED, None, table)
        return
    keys = table.select(columns).unify_dictionaries().group_by(columns).aggregate([]).to_pylist()
    kinds = {(key["surface"], bool(key.get("reranked"))) for key in keys}
    wanted = [kind for kind in kinds if only in (None, kind[0])]
    if not wanted:
        raise _none_on(only)
    if len(wanted) > _MOST_SURFACES:
        raise InvalidInput(
            f"the log names over {_MOST_SURFACES} surfaces: judge one with `surface`, or read a "
            "file with `surface_column=none`",
            "surface",
        )
    for surface, is_rerank in sorted(wanted, key=lambda kind: (kind[0] or "", kind[1])):
        rows = table
        if len(kinds) > 1:
            is_own = pc.is_in(table["surface"], pa.array([surface], pa.string()))
            if "reranked" in columns:
                is_own = pc.and_(is_own, pc.equal(table["reranked"].fill_null(False), is_rerank))
            rows = table.filter(is_own)
        is_apart = is_rerank and (surface, False) in kinds
        yield SurfaceLog((surface or UNNAMED) + " (reranked)" * is_apart, surface, rows)


def _none_on(surface: str | None) -> NoImpressions:
    return NoImpressions(
        f"no impression in that window is of the surface {surface!r}: send some, or widen it",
        "surface",
    )
