"""What the schedule routes take and give."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, Field

from evenlink.options import Options
from evenlink_app.models.schemas import TrainRequest
from evenlink_app.schemas import example

_SCHEDULE = {"every_seconds": 86_400, "model": {"method": "debayes", "promote": True}, "keep": 5}


class Schedule(Options):
    model_config = example(**_SCHEDULE)
    every_seconds: float = Field(ge=1, le=366 * 86_400)
    model: TrainRequest
    keep: int = Field(5, ge=1, le=1000)
    """How many of the schedule's newest models stay, besides the live one and the one before."""


class SkippedTraining(BaseModel):
    at: datetime
    cause: Literal["unchanged", "still_training"]
    """Nothing had changed since the last training, or that had yet to end."""


class ScheduleState(Schedule):
    model_config = example(**_SCHEDULE, due_at="2027-01-05T03:00:00Z")
    due_at: datetime
    last_job: str | None = None
    """The id of the last training that it started."""
    skipped: SkippedTraining | None = None
    """Why it started none when it was last due."""
