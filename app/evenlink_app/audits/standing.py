"""What an audit was of, and whether it still speaks for that."""

from typing import Literal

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


def live_now(graph: GraphRecord) -> Json:
    """What an audit's row keeps, to tell later whether the same is live."""
    return {"model": graph.live_model, "scoring": graph.live_scoring}


def staleness(graph: GraphRecord, audit: AuditRecord) -> list[Staleness]:
    """What has changed since, of all that it rests on."""
    changed: list[Staleness] = []
    if graph.groups_revision > audit.graph_revision:
        changed.append("groups")
    if audit.facts.get("live") not in (None, live_now(graph)):
        changed.append("live")
    if audit.facts.get("policy_changes", 0) != graph.policy_changes:
        changed.append("policy")
    return changed


def in_words(graph: GraphRecord, audit: AuditRecord) -> str:
    """For a report. It is empty for a current audit that did not record its subject."""
    sentences = [_SUBJECTS[subject]] if (subject := audit.facts.get("subject")) else []
    if changes := [_CHANGES[each] for each in staleness(graph, audit)]:
        sentences.append(f"It is out of date: {', and '.join(changes)} since.")
    return " ".join(sentences)
