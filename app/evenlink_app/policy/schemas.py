"""What the policy's routes take and give."""

from evenlink.model.policy import Policy
from evenlink_app.schemas import example

_POLICY = {
    "targets": {"exposure_ratio": 0.95},
    "attributes": {"gender": {"segregation": 0.2}},
    "limits": {"threshold": 0.85},
}


class PolicyRequest(Policy):
    """What even means for the graph. Whatever it leaves out keeps its default."""

    model_config = example(**_POLICY)


class PolicyState(Policy):
    """The policy, and how far what is live follows it."""

    model_config = example(**_POLICY, sides=None, public=[], live_model_fitted=True, notes=[])
    live_model_fitted: bool
    """Whether the live model was fitted to these very targets and shares, with no override."""
    notes: list[str]
    """If it was not: what holds until one that was goes live."""
