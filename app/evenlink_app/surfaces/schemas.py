"""What the routes for surfaces take and give."""

from pydantic import BaseModel, Field

from evenlink.model.targets import TargetName, Targets
from evenlink.serving.live_prices.pricing import Reached
from evenlink.serving.surface_options import SurfaceOptions, SurfaceRules
from evenlink_app.schemas import NAME, example

_OPTIONS = {"k": 6, "filter": {"stock": {"gt": 0}}, "pins": [{"node": "eli", "rank": 2}]}
_REACHED = {
    "gender": {"exposure_ratio": {"asked": 0.9, "reached": 0.92, "met": True, "lists": 52_000}}
}


class SurfaceRequest(SurfaceOptions):
    model_config = example(**_OPTIONS)
    model: str | None = Field(None, pattern=NAME)
    """A model to keep to, whichever is live. By default it follows the live one."""


class SurfaceSummary(SurfaceRules):
    model_config = example(name="home", lists=52_000, targets=_REACHED, **_OPTIONS)
    name: str
    lists: int
    """How many it has served, with those of experiments' arms."""
    model: str | None = None
    """The one that it keeps to. Null if it follows the live one."""
    experiment: str | None = None
    """The id of the one that runs on it."""
    named_targets: Targets | None = None
    """The `targets` that it was given. It needs `sensitive`."""
    targets: dict[str, dict[TargetName, Reached]] | None = None
    """By attribute, what its last few thousand lists reached. It needs `sensitive`."""
    overrides: list[str] | None = None
    """What the policy states, and its own targets or its model's replace. It needs `sensitive`."""
    notes: list[str] | None = None
    """Each target that was asked for and is not held here, and why. It needs `sensitive`."""


class Surfaces(BaseModel):
    model_config = example(items=[{"name": "home", "lists": 52_000, **_OPTIONS}], next=None)
    items: list[SurfaceSummary]
    """All of them by name, with the three that are built in."""
    next: None = None
