"""Audits of what a model serves. `docs/audits.md` defines the measures, intervals and verdicts.

`run.py` takes an audit through its steps, each of which is a folder: `lists`, `measures`,
`verdicts`, `remedies` and `report`.
"""

from evenlink.audit.lists.impressions import Impressions, NoImpressions
from evenlink.audit.lists.surfaces import UNNAMED
from evenlink.audit.measures import VerdictMeasure
from evenlink.audit.options import AuditOptions, Limits, Window, confidence_for
from evenlink.audit.remedies.surfaces import LiveSetup
from evenlink.audit.report.erasure import without_group
from evenlink.audit.results import Evenness, Fairness, Measure, SurfaceVerdict, System, Verdict
from evenlink.audit.run import Audit, audit
from evenlink.audit.validation import check, check_limits, narrow_limits
from evenlink.audit.verdicts.gate import Gate, GateResult, bounded_measures, check_gate, judge
from evenlink.audit.verdicts.list_check import ListCheck, check_lists
from evenlink.metrics import Better

__all__ = [
    "UNNAMED",
    "Audit",
    "AuditOptions",
    "Better",
    "Evenness",
    "Fairness",
    "Gate",
    "GateResult",
    "Impressions",
    "Limits",
    "ListCheck",
    "LiveSetup",
    "Measure",
    "NoImpressions",
    "SurfaceVerdict",
    "System",
    "Verdict",
    "VerdictMeasure",
    "Window",
    "audit",
    "bounded_measures",
    "check",
    "check_gate",
    "check_limits",
    "check_lists",
    "confidence_for",
    "judge",
    "narrow_limits",
    "without_group",
]
