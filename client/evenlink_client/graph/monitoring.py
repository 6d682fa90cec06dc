"""What was really shown, and the monitor that audits it."""

# mypy: no-warn-return-any

from collections.abc import Sequence
from typing import Unpack

from evenlink_client import types
from evenlink_client.flavours import operation
from evenlink_client.frames import Table
from evenlink_client.graph.handle import Handle


class MonitoringOperations(Handle):
    @operation
    async def add_impressions(
        self,
        shown: Table | Sequence[types.ImpressionInput],
        **options: Unpack[types.AddImpressionsOptions],
    ) -> types.ImpressionTally:
        """Store a row for each place of each list: `request`, `node`, `target`, `rank` and `time`.

        They come as a file, a frame or a list of records. What is already stored is skipped. The
        option `surface`, or a table's column of that name, says where they were shown.
        """
        if isinstance(shown, Sequence) and not isinstance(shown, str):
            return await self._repeatable("POST", "impressions", {"rows": shown, **options})
        path = self._path("impressions")
        return await self._session.upload("POST", path, shown, options, repeatable=True)

    @operation
    async def impressions(self) -> types.StoredImpressions:
        """How many are stored, and from when."""
        return await self._session.get(self._path("impressions"))

    @operation
    async def delete_impressions(self, upload: str | None = None) -> None:
        """Delete all of them, or take back one `upload`. Audits and the monitor's series stay."""
        await self._delete("impressions", upload=upload)

    @operation
    async def set_monitor(self, **options: Unpack[types.SetMonitorOptions]) -> types.MonitorState:
        """Audit the latest impressions at an interval, each surface apart."""
        return await self._repeatable("PUT", "monitor", options)

    @operation
    async def monitor(self) -> types.MonitorState:
        """The monitor's settings, and its last verdict."""
        return await self._session.get(self._path("monitor"))

    @operation
    async def delete_monitor(self) -> None:
        """Stop monitoring."""
        await self._delete("monitor")

    @operation
    async def monitor_windows(self, limit: int | None = None) -> list[types.AuditedWindow]:
        """The monitor's series, newest first."""
        return await self._session.pages(self._path("monitor", "windows"), limit)

    @operation
    async def alerts(self, limit: int | None = None) -> list[types.Alert]:
        """Changed verdicts, failed gates and failed jobs, newest first."""
        return await self._session.pages(self._path("alerts"), limit)
