"""What the routes for experiments take and give."""

import math
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from evenlink.experiments import Analysis, AnalysisOptions, summary
from evenlink.experiments.results import MetricName
from evenlink.options import Options
from evenlink.serving import SurfaceOptions
from evenlink_app.records.keys import Key
from evenlink_app.records.surfaces import BUILT_IN
from evenlink_app.schemas import NAME, example
from evenlink_app.tables.base import Json
from evenlink_app.tables.experiments import ExperimentRecord

_MOST_ARMS = 10
_ROUNDING = 0.011
"""Shares may miss 1 by this much, as three of 0.33 do."""
_ARMS = [{"name": "ours", "outside": True, "share": 0.5}, {"name": "even", "share": 0.5}]


class Arm(SurfaceOptions):
    """It has the surface's model and options, but for those that it names."""

    name: str = Field(pattern=NAME)
    share: float | None = Field(None, gt=0, lt=1)
    """Of the people. Arms without one split what is left."""
    model: str | None = Field(None, pattern=NAME)
    """A model's id, or `live` for whichever is live at the time."""
    outside: bool = False
    """Your own recommender. Its lists are empty: show yours, and send them as impressions."""

    @property
    def changes(self) -> Json:
        """The surface's options that it replaces."""
        return self.model_dump(
            mode="json", exclude_unset=True, include={*SurfaceOptions.model_fields}
        )

    @model_validator(mode="after")
    def _can_be_served(self) -> Self:
        if self.outside and (self.model or self.changes):
            raise ValueError("an `outside` arm is not served here: give it no model and no options")
        if "side" in self.changes:
            raise ValueError("all arms serve the same people: set `side` on the surface")
        return self


class ExperimentRequest(AnalysisOptions):
    model_config = example(surface="home", arms=_ARMS, metric="value", margin=0.02)
    surface: str = Field(BUILT_IN["lists"], pattern=NAME)
    arms: list[Arm] = Field(min_length=2, max_length=_MOST_ARMS)
    """The first is the control."""
    keep_seconds: float = Field(30 * 86_400, ge=1, le=366 * 86_400)
    """How long after it stops it keeps who was in which arm. Its last analysis stays."""

    @property
    def shares(self) -> list[float]:
        """Each arm's. They add up to 1."""
        stated = [arm.share for arm in self.arms if arm.share]
        rest = (1 - sum(stated)) / max(len(self.arms) - len(stated), 1)
        shares = [arm.share or rest for arm in self.arms]
        return [share / math.fsum(shares) for share in shares]

    @field_validator("arms")
    @classmethod
    def _can_be_dealt_out(cls, arms: list[Arm]) -> list[Arm]:
        if len({arm.name for arm in arms}) < len(arms):
            raise ValueError("two have the same name: give each its own")
        stated = [arm.share for arm in arms if arm.share]
        left = 1 - math.fsum(stated)
        leaves_room = abs(left) <= _ROUNDING if len(stated) == len(arms) else left > 1e-9
        if not leaves_room:
            raise ValueError("their shares must add up to the whole, with some for each")
        return arms

    @field_validator("surface")
    @classmethod
    def _has_people(cls, surface: str) -> str:
        if surface == BUILT_IN["similar"]:
            raise ValueError("a request for similar nodes names no person: choose another surface")
        return surface


class Stop(Options):
    model_config = example(ship="even")
    ship: str | None = Field(None, pattern=NAME)
    """The arm whose settings the surface takes. Without it, the surface goes back to its own."""


class ArmSummary(BaseModel):
    name: str
    share: float
    outside: bool
    model: str | None
    """Null for an outside arm, and for one that follows the live model."""
    options: dict[str, Any]
    """Those of the surface that it replaces. Its `targets` need `sensitive`."""


class ExperimentSummary(BaseModel):
    model_config = example(
        id="6463f1a2b3c4d5e6f7a8b9c",
        surface="home",
        arms=[{"outside": False, "model": None, "options": {}} | arm for arm in _ARMS],
        metric="value",
        margin=0.02,
        status="running",
        created_at="2027-01-04T09:30:00Z",
        keep_seconds=2_592_000,
    )
    id: str
    surface: str
    arms: list[ArmSummary]
    metric: MetricName
    margin: float
    status: Literal["running", "stopped", "shipped", "rolled_back"]
    shipped: str | None = None
    created_at: datetime
    stopped_at: datetime | None = None
    keep_seconds: float
    expires_at: datetime | None = None
    """When all that names its people is deleted."""
    expired: bool = False
    analysed_at: datetime | None = None

    @classmethod
    def of(cls, record: ExperimentRecord, key: Key, **more: Any) -> Self:
        own = ExperimentSummary.model_fields.keys() & ExperimentRecord.__table__.c.keys()
        fields = {name: getattr(record, name) for name in own} | record.settings
        if not key.has("sensitive"):
            fields["arms"] = [arm | {"options": _public(arm["options"])} for arm in record.arms]
        return cls(**fields, **more, status=_status(record))


class Experiment(ExperimentSummary):
    analysis: Analysis | None = None
    """The latest. Its `groups` and `evenness` need `sensitive`."""
    summary: str | None = None
    """The analysis in one paragraph."""

    @classmethod
    def with_analysis(cls, record: ExperimentRecord, key: Key) -> Self:
        if not record.analysis:
            return cls.of(record, key)
        analysis = Analysis.model_validate(record.analysis)
        if not key.has("sensitive"):
            for arm in analysis.arms.values():
                arm.groups = arm.evenness = None
        return cls.of(record, key, analysis=analysis, summary=summary(analysis))


def _public(options: Json) -> Json:
    return {name: value for name, value in options.items() if name != "targets"}


def _status(record: ExperimentRecord) -> str:
    if record.shipped:
        return "shipped" if record.replaced else "rolled_back"
    return "stopped" if record.stopped_at else "running"
