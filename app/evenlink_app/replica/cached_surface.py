"""One surface in an API process's memory."""

from evenlink.graph.live import LiveGraph
from evenlink.model.policy import Policy
from evenlink.serving import Ledger, Recommender, Surface, SurfaceOptions
from evenlink.serving.live_prices.ledger import Book
from evenlink_app.replica.cached_showings import CachedShowings
from evenlink_app.tables.base import Json
from evenlink_app.tables.surfaces import SurfaceRecord


class CachedSurface:
    """Its ledger and showings outlast new options, promotions and reloads of the graph."""

    def __init__(
        self, record: SurfaceRecord, policy: Policy | None, before: "CachedSurface | None" = None
    ) -> None:
        self.name = record.name
        self.id = record.id
        self.policy = policy
        self.model = record.model
        self.stored_options = record.options
        self.options = SurfaceOptions.model_validate(record.options)
        self.ledger: Ledger = (
            before.ledger if before else Ledger.following(Book.from_state(record.book))
        )
        self.showings: CachedShowings | None = None
        if self.options.cap:
            self.showings = (before and before.showings) or CachedShowings(record)
        self._surface: Surface | None = None

    def following(
        self, record: SurfaceRecord, policy: Policy | None, served: Recommender | LiveGraph
    ) -> "CachedSurface":
        """As the row has it now, and with no hold on another model or graph than `served`."""
        if record.id != self.id:
            return CachedSurface(record, policy)
        if (record.model, record.options) != (self.model, self.stored_options) or _targets(
            policy
        ) != _targets(self.policy):
            return CachedSurface(record, policy, self)
        if self._surface and not self._surface.is_over(served):
            self._surface = None
        return self

    def over(self, served: Recommender | LiveGraph) -> Surface:
        """For its model or the live one, or for the graph if there is none."""
        surface = self._surface
        if not (surface and surface.is_over(served)):
            surface = self._surface = Surface(
                served, self.options, self.ledger, self.showings, self.policy
            )
        return surface

    @property
    def in_use(self) -> Surface | None:
        """What `over` last gave, unless that is out of date."""
        return self._surface


def _targets(policy: Policy | None) -> Json | None:
    """All of a policy that a surface goes by."""
    return policy.model_dump(include={"targets", "attributes"}) if policy else None
