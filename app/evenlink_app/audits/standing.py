"""What an audit was of, and whether it still speaks for that."""

import json
import zlib
from collections.abc import Iterable
from typing import Literal

from sqlalchemy.orm import Session

from evenlink.audit import AuditOptions
from evenlink.metrics import Segregation
from evenlink.model.policy import Policy, layered_shares
from evenlink_app.records.surfaces import surfaces_of
from evenlink_app.tables.audits import AuditRecord
from evenlink_app.tables.base import Json
from evenlink_app.tables.graphs import GraphRecord

Subject = Literal["live", "trial", "shown", "given"]
Staleness = Literal["groups", "live", "policy"]

_SUBJECTS: dict[Subject, str] = {
    "live": "This is of the model and settings that were live.",
    "trial": "This is a trial: its model, settings or prices were not the live ones.",
    "shown": "This is of what was really shown.",
    "given": "This is of lists that were given to the audit.",
}
_CHANGES: dict[Staleness, str] = {
    "groups": "the groups have changed",
    "live": "the live model or its settings have changed",
    "policy": "the policy has changed",
}


def own_limits(options: AuditOptions, policy: Policy) -> list[str]:
    """The options that were given, and that could pass what the graph's own limits would not."""
    usual = policy.limits
    shares = policy.shares or "members"
    # The default limit on segregation depends on the graph, and is never under this.
    segregation = usual.max_segregation
    segregation = Segregation.usual_limit if segregation is None else segregation
    is_looser = {
        "threshold": options.threshold < usual.threshold,
        "max_segregation": options.max_segregation != usual.max_segregation
        and (options.max_segregation is None or options.max_segregation > segregation),
        "max_list_gap": options.max_list_gap > usual.max_list_gap,
        "min_impact_ratio": (options.min_impact_ratio or 0) < (usual.min_impact_ratio or 0),
        "shares": layered_shares([shares, options.shares]) != shares,
        "confidence": options.confidence < AuditOptions.model_fields["confidence"].default,
    }
    return [
        name for name, looser in is_looser.items() if looser and name in options.model_fields_set
    ]


class Standing:
    """How a graph's surfaces are set now, to hold audits against."""

    def __init__(self, session: Session, graph: GraphRecord) -> None:
        self._graph = graph
        self.surfaces = {row.name: row for row in surfaces_of(session, graph)}

    def model_on(self, surface: str) -> str | None:
        """The id of the model that it serves."""
        return self.surfaces[surface].model or self._graph.live_model

    def served_on(self, surfaces: Iterable[str]) -> Json:
        """What an audit's row keeps, to tell later whether the same is still served there."""
        return {name: self._checksum(name) for name in surfaces if name in self.surfaces}

    def stale(self, audit: AuditRecord) -> list[Staleness]:
        """What has changed since, of all that it rests on."""
        changed: list[Staleness] = []
        if self._graph.groups_revision > audit.graph_revision:
            changed.append("groups")
        if (served := audit.facts.get("served", {})) != self.served_on(served):
            changed.append("live")
        if audit.facts.get("policy_changes", 0) != self._graph.policy_changes:
            changed.append("policy")
        return changed

    def in_words(self, audit: AuditRecord) -> str:
        """For a report. It is empty for a current audit that did not record its subject."""
        sentences = [_SUBJECTS[subject]] if (subject := audit.facts.get("subject")) else []
        if changes := [_CHANGES[each] for each in self.stale(audit)]:
            sentences.append(f"It is out of date: {', and '.join(changes)} since.")
        if audit.facts.get("own_limits"):
            sentences.append("Its limits are its own, and may be looser than the graph's.")
        return " ".join(sentences)

    def _checksum(self, surface: str) -> int:
        """The options themselves are not kept, since they name nodes and groups."""
        served = self.model_on(surface), self._graph.live_scoring, self.surfaces[surface].options
        return zlib.crc32(json.dumps(served, sort_keys=True).encode())
