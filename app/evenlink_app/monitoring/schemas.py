"""What the monitor's routes take and give."""

from datetime import datetime
from typing import Literal, Self

from pydantic import BaseModel, Field

from evenlink.audit import Limits, Verdict
from evenlink_app.audits.schemas import AttributeHeadline, SurfaceHeadline
from evenlink_app.impressions.storing import KEEP_SECONDS
from evenlink_app.schemas import example
from evenlink_app.tables.monitoring import WindowRecord

WindowVerdict = Literal[Verdict, "failed"]

_YEAR = 366 * 86_400
_AUDIT = "6463f1a2b3c4d3a3b3c3d3e"
_SETTINGS = {"every_seconds": 86_400, "record": 0.1, "threshold": 0.8}


class Monitor(Limits):
    model_config = example(**_SETTINGS)
    every_seconds: float = Field(86_400, ge=1, le=_YEAR)
    window_seconds: float | None = Field(None, ge=1, le=_YEAR)
    """How far back each audit looks. By default `every_seconds`."""
    delay_seconds: float = Field(0, ge=0, le=_YEAR)
    """How long after its end a window is audited, so that late logs can arrive."""
    record: float = Field(0, ge=0, le=1)
    """The share of evenlink's own lists that is stored as impressions."""
    keep_seconds: float = Field(KEEP_SECONDS, ge=1, le=10 * _YEAR)
    """How long after their arrival impressions are deleted: at least the window and its delay. If
    it is given, it also applies to those that are already stored."""
    webhook: str | None = Field(None, max_length=2000)
    """Where alerts are posted. It needs `admin`. Left out, it stays; null removes it."""


class Alarm(BaseModel, frozen=True):
    """A disparity that was found, and that no later window has cleared."""

    surface: str
    attribute: str
    measure: str


class MonitorState(Monitor):
    model_config = example(
        **_SETTINGS,
        due_at="2027-01-05T09:30:00Z",
        verdict="disparity",
        audit=_AUDIT,
        disparity=True,
        alarms=[{"surface": "home", "attribute": "gender", "measure": "exposure_ratio"}],
    )
    webhook_secret: str | None = None
    """What verifies the webhook's signature. It and `webhook` are shown only to `admin`."""
    webhook_stopped: bool = False
    """Whether the key that set the webhook was revoked. Nothing is sent until it is set again."""
    overrides: list[str] = Field(default_factory=list)
    """Its settings that replace what the policy states. The other limits are the policy's."""
    due_at: datetime
    verdict: WindowVerdict | None
    audit: str | None
    """Of the last window."""
    disparity: bool
    """Whether an alarm is open."""
    alarms: list[Alarm]


class AuditedWindow(BaseModel):
    model_config = example(
        id="6463f1a2b3c4d0a1b2c3d4e",
        since="2027-01-03T09:30:00Z",
        until="2027-01-04T09:30:00Z",
        lists=1200,
        verdict="disparity",
        audit=_AUDIT,
        attributes={"gender": {"exposure_ratio": {"value": 0.61, "low": 0.57, "high": 0.66}}},
        surfaces={},
        notes=[],
    )
    id: str
    since: datetime
    until: datetime
    lists: int
    verdict: WindowVerdict
    audit: str | None
    """Null if nothing could be judged."""
    attributes: dict[str, AttributeHeadline]
    """Of the surface that decides the verdict."""
    surfaces: dict[str, SurfaceHeadline]
    """Each surface apart, if the impressions name any."""
    notes: list[str]
    """What was left out, and why."""
    error: str | None = None
    """Why its latest audit failed. The figures of an earlier one stay."""

    @classmethod
    def of(cls, window: WindowRecord) -> Self:
        fields = {name: getattr(window, name) for name in cls.model_fields}
        if window.error:
            fields["verdict"] = "failed"
        return cls(**fields)
