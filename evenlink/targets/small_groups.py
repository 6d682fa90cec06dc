"""Keep the groups that are too small for a target from paying for the others' targets."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from evenlink import metrics
from evenlink.arrays import Floats, Ints
from evenlink.metrics.exposure import small_group_allowance
from evenlink.model.prices import Prices
from evenlink.options import Scoring
from evenlink.serving import Recommender
from evenlink.targets.constraints import Constraint
from evenlink.targets.shortlists import PLACES

_MARGIN = 1.05
"""A price swings about the point where it is just enough, so it aims this far over the floor."""


@dataclass(frozen=True, eq=False)
class SmallGroupFloors(Constraint):
    """A price for each small listed group, which only ever lifts it.

    Its value is the share of the floors that is reached. It is no target, and no report has it.
    """

    measure = metrics.ExposureRatio
    name = "exposure_ratio"

    floors: Floats = field(kw_only=True)
    """The least share of all places for each listed group, and 0 for one that has no floor."""

    @property
    def aim(self) -> float:
        return self.limit

    def price_count(self, head: Ints) -> int:
        return len(self.floors)

    def steer(self, owners: Ints, lists: Ints) -> tuple[float | None, Floats]:
        given = self.groups.place_table(owners, lists).sum(axis=0)
        least = self.floors * given.sum()
        reached = np.minimum(given, least).sum() / least.sum() if least.any() else None
        return reached, np.asarray(given < _MARGIN * least, float)

    def add_to(self, total: Prices, prices: Floats) -> None:
        total.listed[self.groups.listed_columns] += prices


def small_group_floors(
    recommender: Recommender, asked: Iterable[Constraint], owners: Ints
) -> Iterator[SmallGroupFloors]:
    """For each attribute with a target for exposure, a large listed group and some small ones.

    A floor is a group's exposure under the biased prior, which stands in for the plain model, and
    an allowance for the difference between those. It is never more than the group's due.
    """
    unpriced = None
    for groups in (each.groups for each in asked if each.name == "exposure_ratio"):
        small = groups.listed.named(~groups.large_listed & (groups.due > 0))
        if not small.any() or not groups.large_listed.any():
            continue
        floors = small * groups.due
        if (allowance := small_group_allowance(floors.sum())) < 1:
            if unpriced is None:
                unpriced = recommender.lists(groups.side, owners, PLACES, Scoring(prior="biased"))
            given = groups.place_table(owners, unpriced.nodes).sum(axis=0)
            floors = np.minimum(floors, given / max(given.sum(), 1) + allowance * floors)
        elif groups.is_sample:
            # Two deviations of a count are added, so that the other lists reach the due as well.
            floors += 2 * np.sqrt(floors / (len(owners) * metrics.place_weights(PLACES).sum()))
        yield SmallGroupFloors(groups, 1.0, floors=floors)
