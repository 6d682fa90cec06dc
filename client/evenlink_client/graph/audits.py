"""Audits and their reports."""

# mypy: no-warn-return-any

from html import escape
from typing import Unpack

from evenlink_client import types
from evenlink_client.flavours import operation
from evenlink_client.frames import Frame, with_pairs
from evenlink_client.graph.handle import Handle


class Report(str):
    """An audit's or an experiment's report: one page of HTML, which a notebook shows."""

    def _repr_html_(self) -> str:
        # In a frame, so that its styles do not restyle the notebook.
        return f'<iframe sandbox srcdoc="{escape(self)}" width="100%" height="800"></iframe>'


class AuditOperations(Handle):
    @operation
    async def audit(self, **options: Unpack[types.StartAuditOptions]) -> types.StoredAudit:
        """Audit what is served, and wait. The answer has the `verdict` and the `findings`.

        Args:
            options: Such as `attributes` and `threshold`. With `lists` or `impressions`, those are
                judged in place of the live model. With `surface`, a model's lists get that
                surface's options and prices, and only its impressions are judged.

        Example:
            shop.audit(impressions={"since": "2027-01-01"})["verdict"]
        """
        job = await self._run("audits", with_pairs(options, "test_edges"))
        return await self._session.get(self._path("audits", job["result"]))

    @operation
    async def start_audit(self, **options: Unpack[types.StartAuditOptions]) -> types.Job:
        """`audit`, without waiting. The job's `result` will be the audit's id."""
        return await self._start("audits", with_pairs(options, "test_edges"))

    @operation
    async def audits(self, limit: int | None = None) -> list[types.AuditSummary]:
        """Each audit's verdict and main measures, newest first."""
        return await self._session.pages(self._path("audits"), limit)

    @operation
    async def read_audit(self, id: str) -> types.StoredAudit:
        """A stored audit, whole."""
        return await self._session.get(self._path("audits", id))

    @operation
    async def apply_remedy(self, audit: types.StoredAudit, number: int = 0) -> types.Job | None:
        """Make the change that one of an audit's `remedies` names.

        Args:
            audit: What `audit` or `read_audit` gave.
            number: The remedy's place in `remedies`. The first is the one to try first.

        Returns:
            For a training, its finished job, whose `promoted` says if the model went live.

        Example:
            shop.apply_remedy(shop.audit())
        """
        remedy = audit["remedies"][number]
        if change := remedy["surface_change"]:
            path = self._path("surfaces", change["name"])
            await self._session.call("PATCH", path, change["options"], repeatable=True)
        elif setting := remedy["setting"]:
            # A surface may keep to the audited model while another is the graph's live one.
            is_served = audit["subject"] != "trial" and "live" not in audit["stale"]
            model = "live" if is_served else audit["model"] or "live"
            await self._repeatable("PUT", "live", {"model": model, **setting})
        else:
            return await self._run("models", {**(remedy["train"] or {}), "promote": True})
        return None

    @operation
    async def audit_groups(self, id: str) -> Frame:
        """An audit's table of groups, with a row for each."""
        return await self._session.frame(self._path("audits", id, "groups"))

    @operation
    async def report(self, id: str) -> Report:
        """An audit's report, as the text of one page of HTML."""
        return Report(await self._session.get(self._path("audits", id, "report")))
